#include "daemon/run/sources/world_source.hpp"

#include "core/check.hpp"
#include "daemon/run/sources/saved_schema.hpp"
#include "daemon/run/sources/scene_level.hpp"
#include "daemon/telemetry/metric_values.hpp"
#include "plugin_host/game/game.hpp"
#include "sim/simulation.hpp"
#include "store/folder.hpp"
#include "store/recorder.hpp"
#include "store/records/archive.hpp"
#include "store/records/levels.hpp"
#include "store/recovery/recovery.hpp"
#include "store/world_store.hpp"
#include "tick/frame_builder.hpp"
#include "tick/live_driver.hpp"

#include <malloc.h>

namespace lpl {
namespace {

/// Lets `check` rehearse the creation of a world without writing anything.
class DiscardingStore final : public Store {
public:
    Result<> write(std::span<const Record>, std::span<const RecordId>) override { return {}; }
    Result<std::vector<Listed>> list(const Listing&) override { return {}; }
    Result<Bytes> read(const RecordId&) override { return fail("nothing is kept"); }
    Result<uint64_t> size_bytes() override { return 0; }
};

/// A world that this daemon runs alone, and saves in storage.dir if that is set.
class LiveWorld final : public WorldSource {
public:
    LiveWorld(LoadedSettings& loaded, Host host) : loaded_(loaded), host_(std::move(host)) {}

    Result<> open() {
        const StorageSettings& storage = loaded_.settings.storage;
        description_ = "scene " + loaded_.settings.simulation.scene.name;
        if (storage.folder.empty()) {
            return then(take_scene(loaded_),
                        [&](Scene scene) { return make_engine(loaded_, std::move(scene)); });
        }
        Result<WorldFolder> folder = WorldFolder::claim(storage.folder);
        const Result<bool> has_world = folder ? folder->has_world() : std::unexpected(folder.error());
        if (!has_world) {
            return std::unexpected(has_world.error());
        }
        folder_ = std::move(*folder);
        warn_of_loss_window();
        Rules rules = rules_of(loaded_);
        const StoreLog log = host_.store_log();
        Result<> done = *has_world ? Result<>() : create(rules);
        done = then(done, [&] {
            return then(WorldStore::open(*folder_, storage.accept_loss, log),
                        [&](std::unique_ptr<WorldStore> store) { store_ = std::move(store); });
        });
        if (done && *has_world) {
            if (const Result<> adopted = adopt_schema(loaded_, *store_, log); !adopted) {
                return fail("cannot open the world in '{}': {}", storage.folder, adopted.error().message);
            }
            rules.keys = loaded_.settings.simulation.game.keys;
        }
        if (done && !engine_) {
            done = load(rules, log, *has_world);
        }
        // What loading took is several times what a world that is mostly paged out needs.
        malloc_trim(0);
        return then(done, [&] {
            description_ = *has_world
                               ? fmt::format("the world in '{}' from tick {}", storage.folder,
                                             engine_->simulation->tick())
                               : fmt::format("a new world in '{}' from {}", storage.folder, description_);
            return then(Recorder::start(*store_, *engine_->simulation, rules, storage, host_.clock, log),
                        [&](std::unique_ptr<Recorder> recorder) { recorder_ = std::move(recorder); });
        });
    }

    Engine& engine() override { return *engine_; }
    [[nodiscard]] std::string describe() const override { return description_; }
    [[nodiscard]] const Recorder* recorder() const override { return recorder_.get(); }

    std::unique_ptr<TickDriver> make_driver(const TickContext& context) override {
        auto driver = std::make_unique<LiveDriver>(context);
        if (recorder_) {
            driver->set_storage(recorder_->hooks());
        }
        context.frames.frame().level_change = std::move(level_change_);
        context.frames.frame().scene_edit = std::move(scene_edit_);
        return driver;
    }

    void add_metric_values(MetricValues& metric_values) const override {
        if (recorder_) {
            metric_values.storage = recorder_->counters();
        }
    }

    AdminCommands commands() override {
        return {{"save", "", 0, 0, [this](AdminRequest& request) { return save(request); }}};
    }

    void add_status(Report& report) const override {
        if (recorder_) {
            const StorageCounters counters = recorder_->counters();
            report.add("durable_tick", counters.durable_tick)
                .add("checkpoint_tick", counters.checkpoint_tick);
            report.add("storage_bytes", counters.size_bytes).add("storage_failing", counters.failing);
            report.add("retention_failing", counters.retention_failing);
        }
    }

    [[nodiscard]] std::optional<Result<>> ended() const override {
        const std::optional<Error>& fault = engine_->game->fault();
        return fault ? std::optional<Result<>>(std::unexpected(*fault)) : std::nullopt;
    }

    Result<> finish() override {
        if (!recorder_) {
            return {};
        }
        Simulation& simulation = *engine_->simulation;
        if (const Result<> saved = recorder_->finish(); !saved) {
            return fail("{}; the world is saved up to tick {} of {}", saved.error().message,
                        recorder_->counters().durable_tick, simulation.tick());
        }
        host_.log.info("saved the world at tick {}, with the hash {:016x}", simulation.tick(),
                       simulation.hash());
        return {};
    }

private:
    void warn_of_loss_window() const {
        const ServerSettings& server = loaded_.settings.server;
        const uint32_t ticks = 1 + (server.rollback.enabled ? server.rollback.window_ticks : 0);
        if (const uint32_t window_ms = loaded_.settings.storage.sync_ms + 1000 * ticks / server.tick_rate;
            window_ms > 1000) {
            host_.log.warning(
                "a crash can lose {} ms, since a tick is saved only once netcode.rollback_window has passed",
                window_ms);
        }
    }

    Result<> make_engine(const LoadedSettings& settings, Scene scene) {
        engine_.reset();
        return then(Engine::create(settings, std::move(scene), host_.pool),
                    [&](std::shared_ptr<Engine> made) { engine_ = std::move(made); });
    }

    // A scene that is larger than the limit is built in a larger world, which is then loaded like any other.
    Result<> create(const Rules& rules) {
        const uint32_t limit = loaded_.settings.simulation.world.max_entities;
        Result<> done = then(take_scene(loaded_), [&](Scene scene) {
            LoadedSettings roomy = loaded_;
            roomy.settings.simulation.world.max_entities =
                std::max(limit, static_cast<uint32_t>(scene.bodies.size()));
            return make_engine(roomy, std::move(scene));
        });
        done = then(done, [&] {
            return create_store(folder_->file(), [&](Store& store) {
                return found(store, *engine_->simulation, rules, limit, host_.clock.unix_seconds());
            });
        });
        if (done && engine_->simulation->settings().world.max_entities != limit) {
            engine_.reset();
        }
        return done;
    }

    Result<> load(const Rules& rules, const StoreLog& log, bool was_saved) {
        const OfferedScene file = was_saved ? read_offered_scene(loaded_, host_.log) : OfferedScene();
        const auto& offered = file.level;
        if (Result<> mended = offered ? mend_level(*store_, *offered->level, log) : Result<>(); !mended) {
            return mended;
        }
        const auto make = [&](const Rules& asked) -> Result<std::shared_ptr<Simulation>> {
            if (!asked.same_step(rules)) {
                return recorded_simulations(loaded_, host_.pool)(asked);
            }
            // If the checkpoint names this level, the store's copy need not be decoded.
            Scene empty;
            empty.level = offered ? offered->level : Level::flat();
            return then(make_engine(loaded_, std::move(empty)), [&] { return simulation_of(engine_); });
        };
        const auto recovered =
            recover(*store_, {rules, loaded_.settings.simulation.world.max_entities, make,
                              loaded_.settings.storage.accept_loss, host_.clock.unix_seconds(), log,
                              host_.progress, [&] { return store_->keep_original(); }});
        if (!recovered) {
            return fail("cannot open the world in '{}': {}", loaded_.settings.storage.folder,
                        recovered.error().message);
        }
        // Recovery may pass through older rules, but it ends in the simulation that will be served.
        LPL_ASSERT(engine_ && recovered->get() == engine_->simulation.get());
        host_.log.info("loaded tick {}, with the hash {:016x}", (*recovered)->tick(), (*recovered)->hash());
        if (!was_saved) {
            return {};
        }
        if (file.scene) {
            follow_scene(*file.scene, **recovered);
        }
        level_change_ = choose_level((*recovered)->world().level(), offered, loaded_, host_.log);
        return level_change_ ? prepare_level(*store_, **recovered, *level_change_->level)
                             : write_level(*store_, (*recovered)->world().level());
    }

    Result<SceneInventory> take_inventory(const Simulation& simulation) {
        SceneInventory found;
        const World& world = simulation.world();
        world.for_each_chunk([&](const Chunk& chunk) { found.add(chunk, world.relations()); });
        for (const Pages::Entry& page : simulation.pages().all()) {
            const auto bundle = read_page(*store_, {page.tile, page.tick}, simulation.row_configuration());
            if (!bundle) {
                return std::unexpected(bundle.error());
            }
            found.add(**bundle);
        }
        return found;
    }

    void follow_scene(SceneOffer& offer, const Simulation& simulation) {
        if (!simulation.scene_ledger().is_known()) {
            Result<SceneInventory> found = take_inventory(simulation);
            if (!found) {
                host_.log.warning("the saved world is not compared with its scene: {}",
                                  found.error().message);
                return;
            }
            offer.inventory = std::move(*found);
        }
        const SceneDiff diff = diff_scene(offer, simulation);
        for (const std::string& note : diff.notes) {
            host_.log.info("{}", note);
        }
        scene_edit_ = diff.edit;
        const World& world = simulation.world();
        if (scene_edit_ && scene_edit_->additions() > world.settings().max_entities - world.entity_count()) {
            host_.log.warning("the scene's new bodies may have to wait for room in the world (raise "
                              "world.max_entities)");
        }
    }

    AdminAnswer save(AdminRequest& request) {
        if (!recorder_) {
            return fail("there is nowhere to save to: storage.dir is not set");
        }
        request.later = [this, tick = recorder_->save()]() -> AdminAnswer {
            const StorageCounters counters = recorder_->counters();
            if (counters.checkpoint_tick >= tick) {
                return Report().add("checkpoint_tick", counters.checkpoint_tick);
            }
            if (counters.failing) {
                return fail("the store cannot be written, and the daemon keeps trying (see its log)");
            }
            return std::nullopt;
        };
        return request.later();
    }

    LoadedSettings& loaded_;
    Host host_;
    std::string description_;
    std::optional<WorldFolder> folder_;
    std::unique_ptr<WorldStore> store_;
    std::shared_ptr<Engine> engine_;
    std::unique_ptr<Recorder> recorder_;
    /// The edits that bring a saved world up to its scene file. They go into the first frame.
    std::shared_ptr<const LevelChange> level_change_;
    std::shared_ptr<const SceneEdit> scene_edit_;
};

} // namespace

Result<> rehearse_world(LoadedSettings& loaded) {
    const Settings& settings = loaded.settings;
    WorkerPool pool(1);
    if (settings.simulation.backend == BackendKind::cuda) {
        if (const auto engine = Engine::create(loaded, {}, pool); !engine) {
            return std::unexpected(engine.error());
        }
    }
    const uint32_t limit = settings.simulation.world.max_entities;
    const size_t bodies = loaded.scene ? loaded.scene->bodies.size() : settings.simulation.scene.bodies;
    if (bodies <= limit || settings.storage.folder.empty() ||
        WorldFolder::seems_to_have_world(settings.storage.folder)) {
        return {};
    }
    return then(take_scene(loaded), [&](Scene scene) {
        LoadedSettings roomy = loaded;
        roomy.settings.simulation.world.max_entities =
            std::max(limit, static_cast<uint32_t>(scene.bodies.size()));
        roomy.settings.simulation.backend = BackendKind::cpu;
        return then(Engine::create(roomy, std::move(scene), pool),
                    [&](const std::shared_ptr<Engine>& engine) {
                        DiscardingStore nowhere;
                        return found(nowhere, *engine->simulation, rules_of(loaded), limit, 0);
                    });
    });
}

OpenedSource open_live_world(LoadedSettings& loaded, const WorldSource::Host& host) {
    auto world = std::make_unique<LiveWorld>(loaded, host);
    return then(world->open(), [&] { return std::unique_ptr<WorldSource>(std::move(world)); });
}

} // namespace lpl
