#pragma once

#include "sim/simulation.hpp"
#include "support/bodies.hpp"
#include "support/plain_settings.hpp"

#include <cstdio>
#include <cstdlib>

namespace lpl::test {

/// A simulation of a scene that a test has written out, with short ways to step it and look at it.
///
/// With LPL_TRACE_BACKEND set, that back end takes the place of `cpu`, and each stage prints a digest of the
/// hashes of all its ticks. Any test's scenes can then be compared between back ends.
class Stage {
public:
    explicit Stage(Scene scene, const SimulationSettings& settings = plain_settings(), unsigned workers = 1)
        : pool_(workers),
          simulation_(std::move(Simulation::create(traced(settings), std::move(scene), pool_).value())) {}

    ~Stage() {
        if (traced_backend_ != nullptr) {
            (void)std::printf("stage ran on %s: %llx\n",
                              std::string(to_string(simulation_->backend().running)).c_str(),
                              static_cast<unsigned long long>(digest_));
        }
    }

    Simulation* operator->() { return simulation_.get(); }
    Simulation& operator*() { return *simulation_; }

    /// The first tick takes whatever has been put in `frame`.
    void run(int ticks) {
        for (int tick = 0; tick < ticks; ++tick) {
            simulation_->step(frame);
            frame.clear();
            digest_ = traced_backend_ != nullptr ? mix64(digest_ + simulation_->hash()) : 0;
        }
    }

    /// Takes effect at the start of the next tick.
    void edit(EntityId target, const Edit& change) {
        simulation_->world().commands(0).push({SystemId{100}, 0}, target, change);
    }

    EntityId join(PlayerId player, WideVec3 position) {
        frame.joins.push_back(player);
        run(1);
        edit(simulation_->avatar_of(player), edit::Teleport{position});
        edit(simulation_->avatar_of(player), edit::SetVelocity{});
        run(1);
        return simulation_->avatar_of(player);
    }

    [[nodiscard]] EntityView operator[](EntityId id) const { return simulation_->world().find(id); }
    [[nodiscard]] double at(EntityId id, int axis) const { return to_double((*this)[id].position()[axis]); }
    [[nodiscard]] double speed(EntityId id, int axis) const {
        return to_double((*this)[id].velocity()[axis]);
    }
    [[nodiscard]] bool asleep(EntityId id) const {
        return ((*this)[id][column::motion] & motion::asleep) != 0;
    }

    Frame frame;

private:
    [[nodiscard]] SimulationSettings traced(SimulationSettings settings) const {
        if (traced_backend_ != nullptr && settings.backend == BackendKind::cpu) {
            settings.backend = static_cast<BackendKind>(std::ranges::find(backend_names, traced_backend_) -
                                                        backend_names.begin());
        }
        return settings;
    }

    const char* traced_backend_ = std::getenv("LPL_TRACE_BACKEND");
    uint64_t digest_ = 0;
    WorkerPool pool_;
    std::unique_ptr<Simulation> simulation_;
};

} // namespace lpl::test
