#include "system/trial.hpp"

#include "core/parsing/text_file.hpp"
#include "store/folder.hpp"

#include <sodium.h>

namespace lpl::test {
namespace {

constexpr uint32_t spells = 3;
constexpr uint32_t trouble_seconds = 8;
// A client may need a timeout and the longest pause between tries, and shedding a second for each step.
constexpr uint32_t longest_calm_seconds = 15;
constexpr uint64_t visitor_count = 6;

Random secrets(0);

// Keys, connection ids and the pauses between a client's tries then follow from the seed too.
void seed_secrets(uint64_t seed) {
    static randombytes_implementation seeded{.implementation_name = [] { return "seeded"; },
                                             .random = [] { return static_cast<uint32_t>(secrets.next()); },
                                             .stir = nullptr,
                                             .uniform = nullptr,
                                             .buf =
                                                 [](void* bytes, size_t count) {
                                                     std::generate_n(static_cast<uint8_t*>(bytes), count,
                                                                     [] { return secrets.next(); });
                                                 },
                                             .close = nullptr};
    LPL_CHECK(randombytes_set_implementation(&seeded) == 0 && sodium_init() >= 0);
    secrets = Random(seed, 0, 1);
}

} // namespace

Trial::Trial(uint64_t seed)
    : random_(seed), settings_(random_), network_(seed), venue_{network_, random_, findings_},
      log_(Log::open({.file = scratch_.path("log")}).value()) {
    seed_secrets(seed);
    scratch_.write("mound.r16", mound_heights());
    scratch_.write("villages.toml", village_scene(1));
    venue_.tick_rate = std::stoul(settings_.values["sim.tick_rate"]);
    period_ns_ = ns_per_second / venue_.tick_rate;
    for (uint64_t player = 1; player <= visitor_count; ++player) {
        visitors_.emplace_back(venue_, player, player == visitor_count);
    }
    network_.network.set_tap([this](const NetworkPacket&) { return !dead_; });
    disk_.before_each = [this] {
        if (fuse_ && (*fuse_)-- == 0) {
            ++findings_.exercised[serving_ ? "deaths in a write" : "deaths in a start"];
            die(one_of(random_, {Death::crash, Death::power_cut}));
        }
    };
}

Trial::~Trial() {
    fuse_.reset();
}

Findings Trial::run() {
    start();
    for (Visitor& visitor : visitors_) {
        if (random_.below(3) != 0) {
            visitor.arrive();
        }
    }
    for (uint32_t spell = 0; spell < spells && sound(); ++spell) {
        make_trouble(trouble_seconds);
        calm_down();
    }
    if (sound()) {
        stop();
        const std::optional<uint64_t> hash = verify_replay(true);
        findings_.expect(!hash || hash == history_.back().hash, "the replay ends with another hash");
    }
    if (!sound()) {
        tell("the fault is found");
        daemon_.reset();
        log_.reset();
        findings_.story += "The daemons' log:\n" + read_text_file(scratch_.path("log"), 1 << 20).value_or("");
    }
    return findings_;
}

void Trial::tell(const std::string& event) {
    findings_.story += fmt::format("{} ms, tick {}: {}\n", network_.clock.now_ns() / ns_per_ms,
                                   std::max<size_t>(history_.size(), 1) - 1, event);
}

void Trial::update_visitors() {
    for (Visitor& visitor : visitors_) {
        visitor.update();
    }
    flooder_.update();
}

void Trial::turn() {
    daemon_->turn();
    if (const std::optional<Result<>> ended = daemon_->world().ended()) {
        findings_.expect(*ended, "the daemon gave up");
    }
    findings_.exercised["ticks with load shed"] +=
        daemon_->metric_values().shedding != Shedding::nothing ? 1 : 0;
    if (dead_) {
        bury();
        start();
    }
    update_visitors();
}

// The last system of each step, also of one that a rollback resimulates.
void Trial::note_tick() {
    network_.clock.advance(work_ns_);
    Simulation& simulation = daemon_->simulation();
    if (simulation.tick() == history_.size()) {
        history_.push_back({.made_ns = network_.clock.now_ns()});
        flooder_.check_budget(simulation.frame());
    }
    NotedTick& noted = history_.at(simulation.tick());
    noted.hash = simulation.hash();
    noted.despawned = simulation.frame().despawns;
    noted.spawned.assign(simulation.new_bodies().begin(), simulation.new_bodies().end());
    std::erase(noted.spawned, EntityId::none);
    if (const SceneEdit* edited = simulation.frame().scene_edit.get()) {
        findings_.exercised["fixtures edited"] += edited->changes.size();
        for (const FixtureChange& change : edited->changes) {
            if (change.action != FixtureChange::Action::change) {
                (change.action == FixtureChange::Action::add ? noted.spawned : noted.despawned)
                    .push_back(change.fixture.id);
            }
        }
    }
    check_pen();
}

void Trial::check_pen() {
    const World& world = daemon_->simulation().world();
    const Box pen = Box{}.grown(metres(Pen::half_width_m));
    for (uint64_t id = scene_bodies() - Pen::inmates + 1; id <= scene_bodies(); ++id) {
        if (const EntityView inmate = world.find(EntityId{id})) {
            const WideVec3 place{inmate.position().x - metres(Pen::x_m), 0,
                                 inmate.position().z - metres(Pen::z_m)};
            findings_.expect(pen.meets({place, place}), "entity {} has left its pen", id);
            findings_.exercised["looks at a pen in the background"] +=
                tier_of(inmate[column::traits]) == Tier::background ? 1 : 0;
        }
    }
}

void Trial::make_trouble(uint32_t seconds) {
    venue_.calm = false;
    disturb_network();
    for (uint32_t turns = seconds * venue_.tick_rate; turns != 0 && sound(); --turns) {
        if (random_.below(venue_.tick_rate / 3) == 0) {
            cause_event();
        }
        if (sound()) {
            turn();
        }
    }
}

// What is not yet right for this visitor. Between two snapshots it cannot be told whether a view is.
std::optional<std::string> Trial::unrest(Visitor& visitor, bool& has_converged) {
    const testing::VirtualClient* client = visitor.client();
    if (client == nullptr) {
        return "";
    }
    if (!client->connected()) {
        has_converged = false;
        const lpl_reason reason = client->reason();
        // One that reconnects by itself does not say why its tries fail, and a new one does.
        const bool may_be_refused =
            !settings_.roomy && lpl_client_reconnect_reason(client->handle) != LPL_REASON_NONE;
        if (reason == LPL_REASON_WORLD_FULL && !settings_.roomy) {
            visitor.leave();
        } else if (may_be_refused || lpl_client_state(client->handle) == LPL_STATE_DISCONNECTED) {
            visitor.arrive();
        }
        return fmt::format("is not connected, for the reason {}", std::to_underlying(reason));
    }
    if (!visitor.has_all_answers()) {
        return "lacks answers";
    }
    const Simulation& simulation = daemon_->simulation();
    if (has_converged) {
        return "";
    }
    if (client->stats().server_tick != simulation.tick()) {
        return std::nullopt;
    }
    std::string fault = visitor.view_fault(simulation, daemon_->loaded().settings.server.replication);
    has_converged = fault.empty();
    findings_.exercised["views that converged"] += has_converged ? 1 : 0;
    return fault;
}

void Trial::calm_down() {
    if (!sound()) {
        return;
    }
    tell("calm");
    venue_.calm = true;
    fuse_.reset();
    work_ns_ = 0;
    set_disk_full(false);
    flooder_.leave();
    daemon_->stall_fetches(0);
    mend_player_records();
    network_.network.set_conditions({});
    for (const Visitor& visitor : visitors_) {
        if (testing::VirtualClient* client = visitor.client()) {
            client->endpoint->set_conditions({});
            client->frozen = false;
        }
    }
    settings_.relax();
    reload(true);
    daemon_->ctl({"resume"});
    daemon_->ctl({"drain", "off"});

    std::map<uint64_t, bool> converged;
    std::map<uint64_t, std::string> latest;
    std::string fault;
    for (uint32_t turns = 0; turns < longest_calm_seconds * venue_.tick_rate && sound(); ++turns) {
        turn();
        // What was on its way has come by then.
        if (turns < venue_.tick_rate) {
            continue;
        }
        fault.clear();
        for (Visitor& visitor : visitors_) {
            std::string& told = latest.try_emplace(visitor.player(), "gets no snapshot").first->second;
            if (const std::optional<std::string> now = unrest(visitor, converged[visitor.player()]);
                now != "") {
                told = now.value_or(told);
                fault = fmt::format("player {} {}", visitor.player(), told);
            }
        }
        const Simulation& simulation = daemon_->simulation();
        if (const Tiers* tiers = simulation.tiers();
            tiers != nullptr && settings_.roomy && !tiers->awaited().empty()) {
            fault = "a player waits for a page";
        }
        if (daemon_->metric_values().storage->failing ||
            daemon_->metric_values().shedding != Shedding::nothing) {
            fault = "the store is failing, or load is shed";
        }
        if (daemon_->metric_values().server.hold != Hold::none) {
            fault = "the world holds";
        }
        if (fault.empty()) {
            break;
        }
    }
    if (sound() && findings_.expect(fault.empty(), "after a calm spell {}", fault)) {
        // A pause makes every tick final, and has it written.
        daemon_->ctl({"pause"});
        turn();
        findings_.expect(daemon_->metric_values().storage->durable_tick == daemon_->simulation().tick(),
                         "a pause after a calm spell leaves ticks unsaved");
        count_entities();
        daemon_->ctl({"resume"});
    }
}

void Trial::count_entities() {
    const auto store = open_to_read(world_folder());
    if (findings_.expect(store, "the store cannot be read")) {
        take_census(daemon_->simulation(), **store, history_, findings_);
    }
}

} // namespace lpl::test
