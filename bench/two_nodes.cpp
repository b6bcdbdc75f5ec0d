#include "two_nodes.hpp"

#include "mesh/memory_node.hpp"
#include "transport/simulated_network.hpp"

namespace lpl::bench {
namespace {

constexpr uint64_t round_timeout_ns = 120 * ns_per_second;
// More than cross a border by themselves in one tick.
constexpr uint64_t bulk_entities = 200;

struct RoundCost {
    uint64_t exchange_ns;
    uint64_t sent_bytes;
    uint64_t handed;
};

/// A node that nobody connects to.
struct MeshSide {
    MeshSide(const MeshSettings& mesh, const SimulationSettings& settings, LinuxClock& clock,
             MemoryServices& services, std::unique_ptr<Links> opened)
        : network(clock, 1), endpoint(network.open(*parse_address("192.0.2.1:7777")).value()),
          links(std::move(opened)), simulation(Simulation::create(settings, {}, pool).value()),
          parts(mesh, {}, {simulation_version, settings.world.tick_rate_hz},
                {clock, services, *endpoint, *links, *simulation, Background::Kind::prompt}) {
        parts.membership_client.start_thread();
    }

    void turn() {
        const MeshMetricValues before = parts.node.metric_values();
        parts.server->tick();
        if (const MeshMetricValues now = parts.node.metric_values(); now.state == NodeState::running) {
            costs.push_back({parts.server->counters().last_exchange_ns, now.sent_bytes - before.sent_bytes,
                             now.handed_in + now.handed_out - before.handed_in - before.handed_out});
        } else if (now.state == NodeState::outside || now.state == NodeState::loading) {
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    }

    Result<> turn_until(FunctionRef<bool()> done) {
        for (const uint64_t end_ns = stopwatch_ns() + round_timeout_ns; !done(); turn()) {
            if (parts.node.ended() || stopwatch_ns() > end_ns) {
                return then(parts.node.ended().value_or(Result<>()),
                            []() -> Result<> { return fail("the mesh has stopped"); });
            }
        }
        return {};
    }

    /// The median over the first rounds.
    [[nodiscard]] double usual(uint64_t RoundCost::* part, size_t rounds) const {
        std::vector<uint64_t> values(std::min(rounds, costs.size()));
        std::ranges::transform(std::span(costs).first(values.size()), values.begin(), part);
        std::ranges::sort(values);
        return static_cast<double>(values[values.size() / 2]);
    }

    /// What the later rounds took beyond that, for each entity that they handed over.
    [[nodiscard]] double extra(uint64_t RoundCost::* part, size_t usual_rounds) const {
        double sum = 0;
        double handed = 0;
        for (const RoundCost& cost : std::span(costs).subspan(std::min(usual_rounds, costs.size()))) {
            if (cost.handed >= bulk_entities) {
                sum += static_cast<double>(cost.*part) - usual(part, usual_rounds);
                handed += static_cast<double>(cost.handed);
            }
        }
        return handed != 0 ? sum / handed : 0;
    }

    WorkerPool pool{1};
    SimulatedNetwork network;
    std::unique_ptr<SimulatedEndpoint> endpoint;
    std::unique_ptr<Links> links;
    std::unique_ptr<Simulation> simulation;
    MemoryNode parts;
    std::vector<RoundCost> costs;
};

Result<Measurement> compare(const PhysicsOptions& options, bool saves) {
    SimulationSettings settings = settings_for(options);
    settings.world.max_entities = std::min(2 * options.bodies + 1024, WorldSettings::most_entities);
    WorkerPool pool(1);
    LinuxClock clock;
    MemoryServices services(clock);
    const auto whole = Simulation::create(settings, pool);
    if (const Result<> founded =
            whole ? found_in_memory(services, **whole, {simulation_version, settings.world.tick_rate_hz})
                  : std::unexpected(whole.error());
        !founded) {
        return std::unexpected(founded.error());
    }
    const Schedule schedule = schedule_for(options);
    MeshSettings mesh{.start_nodes = 2, .lease_seconds = 60, .imbalance = 100};
    mesh.checkpoint_ms = saves ? mesh.checkpoint_ms : UINT32_MAX;
    std::vector<std::unique_ptr<MeshSide>> sides;
    for (const char* name : {"first", "second"}) {
        auto links = open_tcp_links(*parse_address("127.0.0.1:0"), mesh.key, clock);
        if (!links) {
            return std::unexpected(links.error());
        }
        mesh.node = name;
        sides.push_back(std::make_unique<MeshSide>(mesh, settings, clock, services, std::move(*links)));
    }
    MeshSide& first = *sides[0];
    MeshSide& second = *sides[1];
    std::jthread other([&](const std::stop_token& stop) {
        while (!stop.stop_requested()) {
            second.turn();
        }
    });

    const Contender both{
        .before = {},
        .step =
            [&](uint64_t tick) { return first.turn_until([&] { return first.simulation->tick() > tick; }); },
        .after_timed = {}};
    const auto timings = measure(std::array{both, stepping(**whole)}, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }
    const MeshMetricValues steady = first.parts.node.metric_values();
    const size_t rounds = first.costs.size();
    first.parts.server->set_paused(true);
    first.parts.node.ask_census();
    Result<> done = first.turn_until([&] { return first.parts.node.census().has_value(); });
    if (done && first.parts.node.census()->hash != (*whole)->hash()) {
        return fail("two nodes and one simulation reached different states");
    }
    if (done && !saves) {
        first.parts.server->set_paused(false);
        first.parts.server->sessions().set_admission_mode(Sessions::AdmissionMode::draining);
        done = first.turn_until(
            [&] { return first.parts.node.metric_values().entities <= steady.entities / 2; });
    }
    other = {};
    if (!done) {
        return std::unexpected(done.error());
    }

    const Timing& two = (*timings)[0];
    const Timing& one = (*timings)[1];
    const double speedup = saves ? one.mean_ms / two.mean_ms : one.median_ms / two.median_ms;
    Measurement measurement;
    measurement.benchmark = "mesh";
    measurement.variant =
        fmt::format("{}, {} bodies, 2 nodes{}", options.scene, options.bodies, saves ? ", saving" : "");
    measurement.settings = {{"scene", options.scene},
                            {"bodies", uint64_t{options.bodies}},
                            {"border_m", uint64_t{mesh.border_m}}};
    measurement.timing = two;
    measurement.hash = (*whole)->hash();
    measurement.figures = {{"one_node_ms_per_tick", saves ? one.mean_ms : one.median_ms},
                           {"speedup", speedup}};
    measurement.summary = fmt::format("{:.2f} times as fast as one", speedup);
    if (saves) {
        const uint64_t bytes = first.parts.store->size_bytes().value_or(0);
        measurement.figures.push_back({"store_bytes", bytes});
        measurement.summary += " that saves nothing, by the means, and with the encoders on the same cores";
        return measurement;
    }
    const double bytes = first.usual(&RoundCost::sent_bytes, rounds);
    const double exchange_ms = first.usual(&RoundCost::exchange_ns, rounds) / ns_per_ms;
    const double give_ns = first.extra(&RoundCost::exchange_ns, rounds);
    const double take_ns = second.extra(&RoundCost::exchange_ns, rounds);
    measurement.figures.insert(measurement.figures.end(),
                               {{"ghosts", uint64_t{steady.ghosts}},
                                {"border_bytes_per_tick", bytes},
                                {"exchange_ms", exchange_ms},
                                {"hand_over_give_ns", give_ns},
                                {"hand_over_take_ns", take_ns},
                                {"hand_over_bytes", first.extra(&RoundCost::sent_bytes, rounds)}});
    measurement.summary +=
        fmt::format("; {} ghosts take {:.0f} kB and {:.2f} ms a tick; a hand-over takes {:.0f} + {:.0f} ns",
                    steady.ghosts, bytes / 1000, exchange_ms, give_ns, take_ns);
    return measurement;
}

} // namespace

Result<std::vector<Measurement>> run_two_nodes(const PhysicsOptions& options) {
    return then(compare(options, false), [&](const Measurement& plain) {
        return then(compare(options, true),
                    [&](const Measurement& saving) { return std::vector{plain, saving}; });
    });
}

} // namespace lpl::bench
