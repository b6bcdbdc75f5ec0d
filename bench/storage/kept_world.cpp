#include "storage/kept_world.hpp"

#include "store/folder.hpp"
#include "store/recovery/recovery.hpp"
#include "store/sqlite/sqlite_store.hpp"

#include <filesystem>
#include <malloc.h>

namespace lpl::bench {

KeptWorld::KeptWorld(SimulationSettings settings, StorageSettings storage, WorkerPool& pool)
    : settings_(std::move(settings)), storage_(std::move(storage)), pool_(pool),
      rules_{simulation_version, settings_.world.tick_rate_hz} {}

KeptWorld::~KeptWorld() {
    close();
    if (std::error_code ignored; !storage_.folder.empty()) {
        std::filesystem::remove_all(storage_.folder, ignored);
    }
}

Result<> KeptWorld::create(Scene scene) {
    std::error_code ignored;
    std::string folder = std::filesystem::temp_directory_path(ignored) / "lpl-bench-XXXXXX";
    if (mkdtemp(folder.data()) == nullptr) {
        return fail("cannot make '{}': {}", folder, std::strerror(errno));
    }
    storage_.folder = folder;
    SimulationSettings roomy = settings_;
    roomy.world.max_entities = std::max(roomy.world.max_entities, static_cast<uint32_t>(scene.bodies.size()));
    return then(Simulation::create(roomy, std::move(scene), pool_),
                [&](const std::unique_ptr<Simulation>& first) {
                    return create_store(folder + "/world.db", [&](Store& store) {
                        return found(store, *first, rules_, settings_.world.max_entities, 0);
                    });
                });
}

Result<> KeptWorld::load() {
    const auto make = [&](const Rules&) {
        return then(Simulation::create(settings_, {}, pool_), [](std::unique_ptr<Simulation> made) {
            return std::shared_ptr<Simulation>(std::move(made));
        });
    };
    const auto recovered =
        then(open_sqlite(storage_.folder + "/world.db", Access::write), [&](std::unique_ptr<Store> store) {
            store_ = std::move(store);
            return recover(*store_, {rules_, settings_.world.max_entities, make});
        });
    malloc_trim(0);
    return then(recovered, [&](const std::shared_ptr<Simulation>& simulation) {
        simulation_ = simulation;
        return then(
            Recorder::start(*store_, *simulation_, rules_, storage_, clock_),
            [&](std::unique_ptr<Recorder> recorder) {
                recorder_ = std::move(recorder);
                timeline_.emplace(*simulation_, RollbackSettings(), clock_).set_storage(recorder_->hooks());
            });
    });
}

void KeptWorld::close() {
    timeline_.reset();
    recorder_.reset();
    simulation_.reset();
    store_.reset();
}

void KeptWorld::step(Frame& frame) {
    timeline_->step(frame);
    (void)timeline_->between_ticks(false);
    clock_.advance(ns_per_second / settings_.world.tick_rate_hz);
}

} // namespace lpl::bench
