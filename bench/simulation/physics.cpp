#include "simulation/physics.hpp"

#include "core/check.hpp"
#include "simulation/peer_scene.hpp"

#include <algorithm>
#include <cmath>

namespace lpl::bench {
namespace {

/// Adds figures that come out alike only if both sides simulated the same thing.
void add_motion(std::vector<Figure>& figures, uint32_t bodies, FunctionRef<BodyMotion(uint32_t)> motion_of) {
    double height = 0;
    double speed = 0;
    double awake = 0;
    for (uint32_t body = 0; body < bodies; ++body) {
        const BodyMotion state = motion_of(body);
        height += state.position.y;
        speed += std::hypot(state.velocity.x, state.velocity.y, state.velocity.z);
        awake += state.awake ? 1 : 0;
    }
    figures.push_back({"mean_height_m", height / bodies});
    figures.push_back({"mean_speed_m_s", speed / bodies});
    figures.push_back({"awake_share", awake / bodies});
}

class OurSide {
public:
    explicit OurSide(Simulation& simulation)
        : simulation_(simulation), stage_ns_(simulation.timings().size()) {}

    [[nodiscard]] Contender contender() {
        Contender ours = stepping(simulation_);
        ours.after_timed = [this] { record_stages(); };
        return ours;
    }

    void report(Measurement& measurement) {
        const uint32_t bodies = simulation_.settings().scene.bodies;
        measurement.hash = simulation_.hash();
        measurement.figures.push_back(
            {"bytes_per_body", static_cast<double>(simulation_.memory_bytes()) / bodies});
        add_motion(measurement.figures, bodies, [this](uint32_t body) {
            const EntityView entity = simulation_.world().find(World::id_for(0, body));
            LPL_CHECK(entity);
            return BodyMotion{to_floats(entity.position()), to_floats(widen(entity.velocity())),
                              (entity[column::motion] & motion::asleep) == 0};
        });
        for (size_t stage = 0; stage < stage_ns_.size(); ++stage) {
            measurement.stages.push_back(
                {simulation_.timings()[stage].name, summarise(stage_ns_[stage]).median_ms});
        }
    }

private:
    void record_stages() {
        for (size_t stage = 0; stage < stage_ns_.size(); ++stage) {
            stage_ns_[stage].push_back(simulation_.timings()[stage].last_ns);
        }
    }

    Simulation& simulation_;
    std::vector<std::vector<uint64_t>> stage_ns_;
};

struct PeerSide {
    [[nodiscard]] Contender contender() {
        // The first step makes tick 1.
        return {.before = [this](uint64_t steps_done) { steering.update(steps_done + 1); },
                .step = [this](uint64_t) { return engine->step(steering.current()); },
                .after_timed = {}};
    }

    [[nodiscard]] PeerResult report(const std::string& name, uint32_t bodies, const Timing& timing) const {
        PeerResult result{
            .name = name,
            .timing = timing,
            .figures = {{"threads", uint64_t{engine->threads()}}, {"version", engine->version()}},
            .caveat = "The peer is a general rigid-body solver and this is not: it moves boxes that do not "
                      "rotate."};
        add_motion(result.figures, bodies, [this](uint32_t body) { return engine->state(body); });
        return result;
    }

    std::unique_ptr<Peer> engine;
    SceneSteering steering;
};

/// The walkers of a scene that has no ground plane, on nothing but one.
Scene on_ground_plane(const Scene& scene) {
    Scene bare = scene;
    bare.level = Level::flat();
    bare.bodies.resize(scene.wanderers.size());
    for (PlacedBody& placed : bare.bodies) {
        placed.body.position.y = placed.body.half_size.y.raw;
    }
    return bare;
}

} // namespace

Result<Measurement> run_physics(const PhysicsOptions& options) {
    const SimulationSettings settings = settings_for(options);
    const Result<Scene> scene = make_scene(settings.scene);
    if (!scene) {
        return std::unexpected(scene.error());
    }
    WorkerPool pool(options.threads);
    const auto simulation = Simulation::create(settings, *scene, pool);
    if (!simulation) {
        return std::unexpected(simulation.error());
    }
    OurSide ours(**simulation);
    std::vector contenders{ours.contender()};

    std::unique_ptr<Simulation> on_plane;
    if (!scene->level->layout().ground) {
        auto created = Simulation::create(settings, on_ground_plane(*scene), pool);
        if (!created) {
            return std::unexpected(created.error());
        }
        on_plane = std::move(*created);
        contenders.push_back(stepping(*on_plane));
    }

    std::optional<PeerSide> peer;
    if (options.peer) {
        auto engine = make_peer(*options.peer, to_peer_scene(*scene, settings), pool.worker_count());
        if (!engine) {
            return std::unexpected(engine.error());
        }
        peer = PeerSide{std::move(*engine), SceneSteering(*scene, options.seed)};
        contenders.push_back(peer->contender());
    }

    const Schedule schedule = schedule_for(options);
    const auto timings = measure(contenders, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }

    Measurement measurement;
    measurement.benchmark = "physics";
    measurement.variant = fmt::format("{}, {} bodies, {} thread{}", options.scene, options.bodies,
                                      pool.worker_count(), pool.worker_count() == 1 ? "" : "s");
    measurement.settings = {{"scene", options.scene},
                            {"bodies", uint64_t{options.bodies}},
                            {"seed", options.seed},
                            {"threads", uint64_t{pool.worker_count()}},
                            {"backend", options.backend},
                            {"chunk_metres", uint64_t{settings.world.chunk_metres}},
                            {"warmup_ticks", uint64_t{schedule.warmup_ticks}},
                            {"timed_ticks", uint64_t{schedule.timed_ticks}}};
    measurement.timing = timings->front();
    ours.report(measurement);
    if (on_plane) {
        measurement.figures.push_back(
            {"over_ground_plane", measurement.timing.median_ms / (*timings)[1].median_ms});
    }
    if (peer) {
        measurement.peer = peer->report(*options.peer, options.bodies, timings->back());
    }
    return measurement;
}

} // namespace lpl::bench
