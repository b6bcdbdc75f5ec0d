// How a trial's daemons end and start, and what must hold from one to the next.

#include "system/trial.hpp"

#include "daemon/run/preflight/preflight.hpp"
#include "daemon/run/sources/history.hpp"
#include "store/recorder.hpp"
#include "store/replay/audit.hpp"

namespace lpl::test {

std::string Trial::world_folder() const {
    return scratch_.path(fmt::format("world-{}", deaths_));
}

SettingsSource Trial::write_settings() const {
    return {scratch_.write("server.toml",
                           settings_.to_toml() + fmt::format("storage.dir = '{}'\n", world_folder()))};
}

Result<> Trial::try_start() {
    const SettingsSource source = write_settings();
    SettingsResult loaded = preflight(source);
    if (!loaded) {
        return std::unexpected(loaded.error().front());
    }
    StorageSettings& storage = loaded->settings.storage;
    storage.threads = false;
    storage.is_stuck = [this] { return disk_stuck_; };
    storage.page_after_seconds = settings_.page_after_seconds;
    storage.max_backlog_bytes = settings_.max_backlog_bytes;
    // What was sent to the old socket is gone.
    network_.server_endpoint.reset();
    network_.server_endpoint = network_.network.open(loaded->settings.listen).value();
    daemon_ = std::make_unique<SimulatedDaemon>(source, std::move(*loaded), network_.clock,
                                                *network_.server_endpoint, *log_);
    return daemon_->start({.name = "watcher",
                           .order = stage::record + 1,
                           .writes = {"world", "players", "events", "tiers"},
                           .run = [this](SystemId) { note_tick(); }});
}

void Trial::start() {
    const bool is_first = history_.empty();
    Random chance(history_.size(), deaths_, 1);
    if (!is_first) {
        if (chance.below(2) == 0) {
            damage_a_copy(chance);
        }
        for (uint32_t turns = one_of(random_, {0U, 5U, venue_.tick_rate}); turns != 0; --turns) {
            network_.clock.advance(period_ns_);
            update_visitors();
        }
        if (random_.below(2) == 0) {
            settings_.draw_for_start(random_);
        }
        if (!tiers_toggled_ && random_.below(8) == 0) {
            hash_before_toggle_ = verify_replay(false);
            settings_.toggle_tiers();
            tiers_toggled_ = true;
            ++findings_.exercised["changes of rules"];
        }
        if (Random designer(history_.size()); designer.below(3) == 0) {
            tell("edit the scene and its level");
            scratch_.write("villages.toml", village_scene(1 + designer.below(6)));
            ++findings_.exercised["edits of the level"];
        }
        if (Random programmer(history_.size() + 1);
            programmer.below(4) == 0 && settings_.values.emplace("plugins.tally.renamed", "true").second) {
            ++findings_.exercised["renamed fields"];
        }
        fuse_ = random_.below(4) == 0 ? std::optional(random_.below(12)) : std::nullopt;
    }
    tell("start with\n" + settings_.to_toml());
    Result<> started = try_start();
    while (dead_ || (!started && disk_.full)) {
        if (!dead_) {
            tell("the start is refused, and the disk is freed: " + started.error().message);
            disk_.full = false;
        }
        bury();
        started = try_start();
    }
    if (!findings_.expect(started, "the start is refused")) {
        return;
    }
    serving_ = true;
    flooder_.reset_budget();
    disk_trusted_ns_ = disk_.full ? UINT64_MAX : 0;
    if (is_first) {
        history_.push_back({.hash = daemon_->simulation().hash()});
    }
    check_recovery();
    // A full disk takes no checkpoint.
    if (!is_first && sound() && !disk_.full && chance.below(4) == 0) {
        crash_and_change_build();
        start();
    }
}

void Trial::check_recovery() {
    Simulation& simulation = daemon_->simulation();
    const Tick tick = simulation.tick();
    if (!findings_.expect(ending_.least <= tick && tick <= ending_.most,
                          "the world goes on from tick {}, and not from one of {} to {}", tick, ending_.least,
                          ending_.most)) {
        return;
    }
    findings_.exercised["ticks lost in the window"] += ending_.most - tick;
    history_.resize(tick + 1);
    const auto expect_hash = [&](uint64_t hash, uint64_t earlier) {
        findings_.expect(hash == earlier, "tick {} comes back with the hash {:016x}, and had {:016x}", tick,
                         hash, earlier);
    };
    if (const std::optional<uint64_t> stored = std::exchange(hash_before_toggle_, std::nullopt)) {
        expect_hash(*stored, history_.back().hash);
        toggle_ = {tick, *stored};
    } else if (toggle_ && toggle_->tick == tick && simulation.tiers() != nullptr) {
        // The store has no tick with tiers yet, so each start builds them anew with the radii of its
        // settings.
        expect_hash(verify_replay(false).value_or(0), toggle_->stored_hash);
    } else {
        expect_hash(simulation.hash(), history_.back().hash);
    }
    history_.back().hash = simulation.hash();
    count_entities();
    for (size_t connection = 0; connection < venue_.conversations.size(); ++connection) {
        const Conversation& own = venue_.conversations[connection];
        const int64_t heard = tally_entry(simulation, "heard", connection);
        // Whatever the disk did, no message that was answered is undone.
        findings_.expect(own.answered <= heard && heard <= own.sent,
                         "the world has had {} messages of connection {}, which sent {} and was told of {}",
                         heard, connection, own.sent, own.answered);
    }
}

void Trial::stop() {
    tell("stop");
    const Result<> stopped = daemon_->stop([this] { update_visitors(); });
    if (!dead_) {
        const Tick tick = daemon_->simulation().tick();
        ending_ = {stopped ? tick : daemon_->world().recorder()->counters().durable_tick, tick};
        ++findings_.exercised[stopped ? "clean stops" : "stops on a full disk"];
        if (!disk_.full) {
            findings_.expect(stopped, "the stop failed");
        }
    }
    bury();
}

// By docs/storage.md: a tick is saved at most storage.sync_ms after it is final, in the first turn that finds
// so much time gone by.
Tick Trial::oldest_tick_allowed() const {
    const Settings& settings = daemon_->loaded().settings;
    const Tick durable = daemon_->world().recorder()->counters().durable_tick;
    const Tick window = settings.server.rollback.enabled ? settings.server.rollback.window_ticks : 0;
    if (!disk_works() || history_.size() <= window + 2) {
        return durable;
    }
    // The turn in which it died has not had its sync.
    const uint64_t last_turn_ns = history_[history_.size() - 2].made_ns;
    Tick oldest = durable;
    while (oldest + window + 2 < history_.size() &&
           history_[oldest + 1 + window].made_ns + settings.storage.sync_ms * ns_per_ms < last_turn_ns) {
        ++oldest;
    }
    return oldest;
}

void Trial::die(Death death) {
    tell(death == Death::crash ? "crash" : "power cut");
    ++findings_.exercised[death == Death::crash ? "crashes" : "power cuts"];
    fuse_.reset();
    dead_ = true;
    if (serving_) {
        ending_ = {oldest_tick_allowed(), history_.size() - 1};
    }
    const std::string from = world_folder();
    ++deaths_;
    if (death == Death::power_cut) {
        SimulatedDisk::cut_power(from, world_folder(), random_);
    } else {
        std::filesystem::copy(from, world_folder());
    }
}

void Trial::bury() {
    if (std::exchange(serving_, false)) {
        const MetricValues& metric_values = daemon_->metric_values();
        const StorageCounters storage = daemon_->world().recorder()->counters();
        for (const auto& [what, count] : std::initializer_list<std::pair<const char*, uint64_t>>{
                 {"ticks", metric_values.ticks},
                 {"rollbacks", metric_values.server.timeline.rollbacks},
                 {"joins", metric_values.server.session.joins},
                 {"leaves", metric_values.server.session.leaves},
                 {"timeouts", metric_values.server.session.timeouts},
                 {"replaced connections", metric_values.server.session.replacements},
                 {"spawns refused by a full world", metric_values.simulation.world.refused_world_full},
                 {"records that failed to load", storage.player_errors},
                 {"ticks that waited for a player", daemon_->stalled_fetches()},
                 {"checkpoints", storage.checkpoints},
                 {"pages out", storage.pages_out},
                 {"pages in", storage.pages_in},
                 {"ticks that waited for a page", storage.waiting_ticks},
                 {"refused writes", storage.write_errors},
                 {"effects dropped in a burst", metric_values.simulation.dropped_effects},
                 {"uploads over a budget", metric_values.server.session.over_budget},
                 {"holds for messages",
                  metric_values.server.holds[std::to_underlying(Hold::reliable_messages)]},
                 {"holds for the journal", metric_values.server.holds[std::to_underlying(Hold::journal)]}}) {
            findings_.exercised[what] += count;
        }
    }
    // Closing the database writes too, and the daemon is past dying.
    fuse_.reset();
    daemon_.reset();
    dead_ = false;
    disk_stuck_ = false;
    mend_player_records();
}

std::optional<uint64_t> Trial::verify_replay(bool whole) {
    // None of these is what any daemon of the trial had.
    const SettingsResult host = read_settings(
        {write_settings().file, {"world.chunk_size=64", "sim.threads=2", "physics.backend=auto"}});
    WorkerPool workers(host->settings.threads);
    const auto verified = then(open_history(world_folder(), {}), [&](const History& history) {
        return verify(*history.store, history.extent, recorded_simulations(*host, workers),
                      whole ? history.first : history.last, history.last);
    });
    if (!findings_.expect(verified, "the replay does not verify")) {
        return std::nullopt;
    }
    findings_.exercised["ticks replayed"] += verified->ticks;
    findings_.exercised["hashes verified"] += verified->hashes;
    findings_.exercised["gaps replayed across"] += verified->gaps;
    return verified->hash;
}

} // namespace lpl::test
