#include "store/recovery/recovery.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "store/paging/pager.hpp"
#include "store/records/batch_writer.hpp"
#include "store/records/levels.hpp"
#include "store/records/player_records.hpp"
#include "store/recovery/rebuild.hpp"
#include "store/recovery/salvage.hpp"
#include "store/writing/checkpoint_encoder.hpp"

#include <set>

namespace lpl {
namespace {

/// The outer error refuses the start. The inner one is a checkpoint's, and an older one may do.
using Attempt = Result<Result<>>;

/// One run of recover().
class Recovery {
public:
    Recovery(Store& store, const RecoveryPlan& plan, Extent extent)
        : store_(store), plan_(plan), extent_(std::move(extent)) {}

    Result<std::shared_ptr<Simulation>> run() {
        const Result<Rules> latest = read_latest_rules();
        if (Result<> allowed = latest ? check_change(*latest, plan_.rules, plan_.log)
                                      : lose(latest.error(), "restore a backup");
            !allowed) {
            return std::unexpected(allowed.error());
        }
        if (extent_.torn_tail) {
            plan_.log.warning(
                fmt::format("dropped the torn end of the journal: {}", extent_.torn_tail->message));
        }
        if (Result<> reached = reach_end(); !reached) {
            return std::unexpected(reached.error());
        }
        const Tick tick = simulation_->tick();
        // Records are about to be erased, and only an accepted loss may leave ticks behind.
        LPL_CHECK(has_lost_ || tick == extent_.last);
        LPL_ASSERT(checkpoint_ <= tick && tick <= extent_.last);
        Result<> done = gives_up_anything(latest) ? plan_.keep_original() : Result<>();
        done = then(done, [&] { return erase_the_rest(); });
        done = then(done, [&] { return forget_lost_pages(); });
        done = then(done, [&] { return save_recovered(); });
        if (done && !rules_.same_step(plan_.rules)) {
            done = then(load(tick), [](const Result<>& loaded) { return loaded; });
        }
        if (done && (!latest || *latest != plan_.rules || extent_.rules.back() > tick)) {
            done = store_.write({{to_record(tick, plan_.rules)}}, {});
        }
        return then(done, [&] { return simulation_; });
    }

private:
    Result<> lose(const Error& cause, std::string_view remedy) {
        if (!plan_.accept_loss) {
            return fail("{} ({}, {})", cause.message, remedy, or_salvage);
        }
        has_lost_ = true;
        plan_.log.warning(fmt::format("{}; going on, since loss is accepted", cause.message));
        return {};
    }

    [[nodiscard]] bool gives_up_anything(const Result<Rules>& latest) const {
        return plan_.accept_loss && (has_lost_ || latest->schema != plan_.rules.schema ||
                                     !Pager::find_unreadable(store_, *simulation_, {}).empty());
    }

    // The rules have one copy. But each checkpoint has their digest, which shows whether they are this
    // start's.
    Result<Rules> read_latest_rules() {
        const Tick since = extent_.rules.back();
        Result<Rules> latest = read_rules(store_, since);
        for (size_t index = extent_.checkpoints.size();
             !latest && index-- > 0 && extent_.checkpoints[index] >= since;) {
            if (const Result<Checkpoint> header = read_checkpoint(store_, extent_.checkpoints[index])) {
                if (header->rules_digest != plan_.rules.digest()) {
                    break;
                }
                plan_.log.warning(
                    fmt::format("{}; it is written again from the settings", latest.error().message));
                return then(store_.write({{to_record(since, plan_.rules)}}, {}), [&] { return plan_.rules; });
            }
        }
        return latest;
    }

    // With nothing left to replay, any build of the game can open the world, also after the next tick has
    // crashed this one.
    Result<> save_recovered() {
        if (salvaged_) {
            return replace_checkpoint(store_, *simulation_, rules_, plan_.unix_seconds);
        }
        const Tick tick = simulation_->tick();
        const Result<> saved = tick == checkpoint_
                                   ? Result<>()
                                   : save_checkpoint(store_, *simulation_, rules_, plan_.unix_seconds);
        // The next start could not go the same way again, and new rules begin at a checkpoint.
        if (saved || damaged_ || tick != extent_.last || !rules_.same_step(plan_.rules)) {
            return saved;
        }
        plan_.log.warning(fmt::format("{}; the world goes on, and the next start replays the journal again",
                                      saved.error().message));
        return {};
    }

    // A lost record of a page that the world does not have said only that the page had come back.
    Result<> forget_lost_pages() {
        return then(list_holding(store_, RecordKind::page, 0, simulation_->tick()),
                    [&](const std::vector<Listed>& pages) {
                        std::vector<Record> returns;
                        for (const auto& [id, bytes] : pages) {
                            const TierMap::TileCoord tile{static_cast<int32_t>(id.key >> 32),
                                                          static_cast<int32_t>(id.key)};
                            if (bytes == lost_record_bytes && simulation_->pages().find(tile) == nullptr) {
                                returns.push_back({id});
                            }
                        }
                        return returns.empty() ? Result<>() : store_.write(returns, {});
                    });
    }

    Result<> salvage() {
        simulation_.reset();
        rules_ = plan_.rules;
        return then(plan_.make(rules_), [&](std::shared_ptr<Simulation> made) -> Result<> {
            if (const Result<> loaded = then(salvage_checkpoint(store_, extent_, *made, rules_, plan_.log),
                                             [&] { return recount_players(store_, *made); });
                !loaded) {
                return fail("no checkpoint can be salvaged: {} (restore a backup)", loaded.error().message);
            }
            simulation_ = std::move(made);
            checkpoint_ = simulation_->tick();
            salvaged_ = true;
            if (checkpoint_ != extent_.last) {
                plan_.log.warning(fmt::format("ticks {} to {} are given up", checkpoint_ + 1, extent_.last));
            }
            return {};
        });
    }

    /// Loads a checkpoint under the plan's rules.
    Attempt load(Tick checkpoint) {
        simulation_.reset();
        rules_ = plan_.rules;
        return then(plan_.make(plan_.rules), [&](std::shared_ptr<Simulation> made) {
            return Attempt(std::in_place, then(load_checkpoint(store_, checkpoint, *made, rules_),
                                               [&] { simulation_ = std::move(made); }));
        });
    }

    // An older checkpoint helps only against damage to a newer one. Any other failure would happen with the
    // older one too.
    Result<> reach_end() {
        std::optional<Error> first_error;
        for (size_t index = extent_.checkpoints.size(); index-- > 0; damaged_ = true) {
            checkpoint_ = extent_.checkpoints[index];
            const Result<Checkpoint> header = read_checkpoint(store_, checkpoint_);
            if (const Result<> fits = header ? check_room(*header) : Result<>(); !fits) {
                return fits;
            }
            const Attempt outcome = checkpoint_ == extent_.last ? load(checkpoint_) : replay();
            if (!outcome) {
                return std::unexpected(outcome.error());
            }
            if (*outcome) {
                return {};
            }
            first_error = first_error.value_or(outcome->error());
            if (index != 0) {
                plan_.log.warning(fmt::format("{}; falling back to the one of tick {}",
                                              outcome->error().message, extent_.checkpoints[index - 1]));
            }
        }
        const Error cause{first_error->message + ", and no older one can be used"};
        return then(lose(cause, "restore a backup"), [&] { return salvage(); });
    }

    Result<> check_room(const Checkpoint& checkpoint) const {
        return checkpoint.entities <= plan_.max_entities
                   ? Result<>()
                   : fail("the world has {} entities in memory, and world.max_entities is {} (raise it)",
                          checkpoint.entities, plan_.max_entities);
    }

    Attempt replay() {
        std::optional<Error> unmakeable;
        Replayer replayer(store_, extent_, [&](const Rules& rules) {
            auto made = plan_.make(rules);
            unmakeable = made ? std::nullopt : std::optional(made.error());
            return made;
        });
        const auto give_up = [&](const Error& cause, std::string_view remedy) {
            const Error whole{fmt::format("the journal of ticks {} to {} cannot be replayed: {}",
                                          checkpoint_ + 1, extent_.last, cause.message)};
            return then(lose(whole, remedy), [&] { return load(checkpoint_); });
        };
        constexpr std::string_view use_old = "to lose nothing, start the version and plugins that wrote it "
                                             "and stop them cleanly: with --ticks 0 they save the world and "
                                             "run no new tick";
        if (const Result<Rules> recorded = read_rules(store_, extent_.rules_to_load(checkpoint_));
            !recorded) {
            return give_up(recorded.error(), "restore a backup");
        }
        if (const Result<> loaded = replayer.load(checkpoint_); !loaded) {
            return unmakeable ? give_up(*unmakeable, use_old) : Attempt(std::in_place, loaded);
        }
        Tick checked = checkpoint_;
        while (!replayer.at_end()) {
            const Tick before = replayer.simulation()->tick();
            if (Result<> go_on = plan_.progress(before - checkpoint_, extent_.last - checkpoint_); !go_on) {
                return std::unexpected(go_on.error());
            }
            const Result<Replayer::Step> made = replayer.step();
            if (!replayer.simulation()) {
                return give_up(made.error(), unmakeable ? use_old : "restore a backup");
            }
            if (!made) {
                const Error whole{fmt::format("ticks {} to {} cannot be replayed: {}", before + 1,
                                              extent_.last, made.error().message)};
                if (Result<> allowed = lose(whole, "restore a backup"); !allowed) {
                    return std::unexpected(allowed.error());
                }
                break;
            }
            if (const uint64_t hash = made->recorded_hash ? replayer.simulation()->hash() : 0;
                made->recorded_hash && hash != *made->recorded_hash) {
                return give_up(hash_differs(before + 1, hash, *made->recorded_hash), use_old);
            }
            checked = made->recorded_hash ? before + 1 : checked;
        }
        simulation_ = replayer.simulation();
        rules_ = replayer.rules();
        if (rules_.plugins != plan_.rules.plugins) {
            plan_.log.warning(
                fmt::format("the plugins are not those that wrote the journal; its hashes agree, and it has "
                            "none for its last {} ticks",
                            simulation_->tick() - checked));
        }
        plan_.log.info(fmt::format("replayed {} ticks of the journal from the checkpoint of tick {}",
                                   simulation_->tick() - checkpoint_, checkpoint_));
        return Attempt(std::in_place);
    }

    // Erases what a crash left unfinished, what is damaged, and what has been given up.
    Result<> erase_the_rest() {
        std::vector<RecordId> erased;
        for (const RecordKind kind :
             {RecordKind::checkpoint, RecordKind::chunk, RecordKind::section, RecordKind::journal,
              RecordKind::page, RecordKind::rules, RecordKind::level_use}) {
            const bool is_checkpoints =
                kind == RecordKind::checkpoint || kind == RecordKind::chunk || kind == RecordKind::section;
            const auto listed = store_.list({kind, (is_checkpoints ? checkpoint_ : simulation_->tick()) + 1});
            if (!listed) {
                return std::unexpected(listed.error());
            }
            std::ranges::transform(*listed, std::back_inserter(erased), &Listed::id);
        }
        return then(list_players_after(store_, simulation_->tick(), erased),
                    [&] { return erased.empty() ? Result<>() : store_.write({}, erased); });
    }

    Store& store_;
    const RecoveryPlan& plan_;
    Extent extent_;
    /// The checkpoint that the state comes from.
    Tick checkpoint_ = 0;
    /// A newer checkpoint could not be used.
    bool damaged_ = false;
    /// No checkpoint could be used, and the state is what could be read of one.
    bool salvaged_ = false;
    bool has_lost_ = false;
    std::shared_ptr<Simulation> simulation_;
    /// The rules that `simulation_` runs under.
    Rules rules_;
};

} // namespace

Result<> check_change(const Rules& before, const Rules& now, const StoreLog& log) {
    if (before.simulation_version > now.simulation_version) {
        return fail("the world was last run by lplserverd {}, whose simulation version {} is newer than "
                    "this one's {} "
                    "(upgrade lplserverd)",
                    before.release, before.simulation_version, now.simulation_version);
    }
    const std::set<std::string> old_settings(before.settings.begin(), before.settings.end());
    for (const std::string& setting : now.settings) {
        if (!old_settings.contains(setting)) {
            log.info(fmt::format("the world's rules change to {}", setting));
        }
    }
    return {};
}

Result<> found(Store& store, Simulation& simulation, const Rules& rules, uint32_t max_entities,
               uint64_t unix_seconds) {
    World& world = simulation.world();
    BatchWriter writer(store);
    if (world.entity_count() > max_entities) {
        simulation.paging().page_out_scene(
            max_entities, [&](const Page& page) { writer.add(to_record(page, world.schema())); });
    }
    if (world.entity_count() > max_entities) {
        return fail("{} of the scene's entities cannot be paged out, and world.max_entities is {}",
                    world.entity_count(), max_entities);
    }
    writer.add(to_record(0, rules));
    if (world.level().hash() != 0) {
        writer.add(level_use(simulation.tick(), world.level().hash()));
    }
    return then(then(writer.finish(), [&] { return write_level(store, world.level()); }),
                [&] { return save_checkpoint(store, simulation, rules, unix_seconds); });
}

Result<> prepare_level(Store& store, const Simulation& simulation, const Level& level) {
    return then(store.write({{level_use(simulation.tick() + 1, level.hash())}}, {}),
                [&] { return write_level(store, level); });
}

Result<std::shared_ptr<Simulation>> recover(Store& store, const RecoveryPlan& plan) {
    return then(read_extent(store),
                [&](Extent extent) { return Recovery(store, plan, std::move(extent)).run(); });
}

} // namespace lpl
