#pragma once

#include "sim/simulation.hpp"
#include "support/bodies.hpp"

namespace lpl::test {

/// A simulation of a scene that a test has written out, with short ways to step it and look at it.
class Stage {
public:
    explicit Stage(Scene scene, const SimulationSettings& settings = {}, unsigned workers = 1)
        : pool_(workers),
          simulation_(std::move(Simulation::create(settings, std::move(scene), pool_).value())) {}

    Simulation* operator->() { return simulation_.get(); }

    /// The first tick takes whatever has been put in `frame`.
    void run(int ticks) {
        for (int tick = 0; tick < ticks; ++tick) {
            simulation_->step(frame);
            frame.clear();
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
    WorkerPool pool_;
    std::unique_ptr<Simulation> simulation_;
};

} // namespace lpl::test
