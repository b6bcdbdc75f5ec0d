#pragma once

#include "store/folder.hpp"
#include "store/recorder.hpp"
#include "store/recovery/recovery.hpp"
#include "store/replay/audit.hpp"
#include "store/sqlite/sqlite_store.hpp"
#include "store/world_store.hpp"
#include "support/mischief.hpp"
#include "support/scratch_folder.hpp"
#include "tick/timeline.hpp"

#include <mutex>

namespace lpl::test {

template <class T>
std::string error_of(const Result<T>& result) {
    return result ? "" : result.error().message;
}

/// A world in a real store, run as the daemon does but in virtual time.
struct KeptWorld {
    explicit KeptWorld(std::string own_folder, unsigned threads = 1) : pool(threads) {
        storage.folder = std::move(own_folder);
        storage.checkpoint_seconds = 1;
        storage.hash_ticks = 10;
        storage.threads = false;
    }
    KeptWorld(const KeptWorld&) = delete;
    ~KeptWorld() { crash(); }

    /// The rules name the game by its seed. Zero is none.
    static Rules rules_for(uint64_t game) { return {simulation_version, 60, "test", {std::to_string(game)}}; }

    Result<std::shared_ptr<Simulation>> make(const Rules& asked, Scene bodies = {},
                                             uint32_t max_entities = 0) {
        if (asked.simulation_version != rules.simulation_version) {
            return fail("it is of simulation version {}", asked.simulation_version);
        }
        SimulationSettings own = settings;
        own.world.max_entities = std::max(own.world.max_entities, max_entities);
        std::shared_ptr<Simulation> made = Simulation::create(own, std::move(bodies), pool).value();
        if (const uint64_t game = std::stoull(asked.settings.front()); game != 0) {
            add_mischief(*made, game + flaw);
        }
        return made;
    }
    SimulationMaker maker() {
        return [this](const Rules& asked) { return make(asked); };
    }

    Result<> start() {
        const StoreLog lines{[this](const std::string& line) { note(line); },
                             [this](const std::string& line) { note(line); }};
        const Result<> opened = then(WorldFolder::claim(storage.folder), [&](WorldFolder claimed) {
            folder = std::move(claimed);
            return then(folder->has_world(), [&](bool has_world) {
                return has_world ? Result<>() : create_store(folder->file(), [&](Store& empty) {
                    const auto first = make(rules, scene, static_cast<uint32_t>(scene.bodies.size())).value();
                    return found(empty, *first, rules, settings.world.max_entities, 0);
                });
            });
        });
        const auto recovered =
            then(then(opened, [&] { return WorldStore::open(*folder, storage.accept_loss, lines); }),
                 [&](std::unique_ptr<WorldStore> own) {
                     const auto keep_original = [kept = own.get()] { return kept->keep_original(); };
                     store = wrap ? wrap(std::move(own)) : std::unique_ptr<Store>(std::move(own));
                     return recover(*store, {rules, settings.world.max_entities, maker(), storage.accept_loss,
                                             0, lines, no_progress, keep_original});
                 });
        if (!recovered) {
            crash();
            return std::unexpected(recovered.error());
        }
        simulation = *recovered;
        recorder = Recorder::start(*store, *simulation, rules, storage, clock, lines).value();
        timeline.emplace(*simulation, rollback, clock);
        StorageHooks hooks = recorder->hooks();
        hooks.stepped = [this, inner = hooks.stepped](TickRecord& record) {
            inner(record);
            if (notes_hashes) {
                hashes[record.tick] = simulation->hash();
            }
        };
        timeline->set_storage(std::move(hooks));
        return {};
    }

    void step(Frame frame) {
        timeline->step(frame);
        released = timeline->between_ticks(false);
        simulation->effects().release(released, [](const Effect&, ByteView) {});
        clock.advance(ns_per_second / 60);
    }
    void run(Tick ticks) {
        for (; ticks != 0; --ticks) {
            step(busy_frame(frames_seed, tick() + 1));
        }
    }
    [[nodiscard]] Tick tick() const { return simulation->tick(); }
    /// Whether the state is the one that this tick had.
    [[nodiscard]] bool is_true() {
        return hashes.contains(tick()) && simulation->hash() == hashes.at(tick());
    }

    /// What has not been written is lost.
    void crash() {
        timeline.reset();
        recorder.reset();
        simulation.reset();
        store.reset();
        folder.reset();
    }
    Result<> stop() {
        timeline->settle();
        const Result<> finished = recorder->finish();
        crash();
        return finished;
    }

    /// These two are for while it is not running.
    [[nodiscard]] std::unique_ptr<Store> open() const {
        return open_sqlite(storage.folder + "/world.db", Access::write).value();
    }
    void damage(const RecordId& id) const {
        const auto own = open();
        Bytes blob = own->read(id).value();
        blob[blob.size() / 2] ^= 4;
        LPL_CHECK(own->write({{{id, blob}}}, {}));
    }

    [[nodiscard]] std::vector<Listed> list(RecordKind kind, Tick first = 0) const {
        return open_to_read(storage.folder).value()->list({kind, first}).value();
    }
    Result<Verification> verify(const std::string& path = "") {
        const auto own = open_to_read(path.empty() ? storage.folder : path).value();
        const Extent extent = read_extent(*own).value();
        return lpl::verify(*own, extent, maker(), extent.first, extent.last);
    }

    void note(const std::string& line) {
        const std::lock_guard lock(log_mutex);
        log += line + "\n";
    }

    SimulationSettings settings = busy_settings();
    Scene scene = busy_scene(1);
    Rules rules = rules_for(1);
    /// Makes the game another, though its rules are the same.
    uint64_t flaw = 0;
    uint64_t frames_seed = 1;
    StorageSettings storage;
    RollbackSettings rollback;
    std::function<std::unique_ptr<Store>(std::unique_ptr<Store>)> wrap;
    bool notes_hashes = true;

    WorkerPool pool;
    SimulatedClock clock;
    std::optional<WorldFolder> folder;
    std::unique_ptr<Store> store;
    std::shared_ptr<Simulation> simulation;
    std::unique_ptr<Recorder> recorder;
    std::optional<Timeline> timeline;

    std::map<Tick, uint64_t> hashes;
    Tick released = 0;
    std::mutex log_mutex;
    std::string log;
};

} // namespace lpl::test
