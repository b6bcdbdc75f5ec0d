#pragma once

#include "sim/body_placement.hpp"
#include "sim/edit_batch.hpp"

namespace lpl {

/// Makes a running world follow edits of its scene and its level. docs/storage.md has the rules.
class SceneEditor {
public:
    SceneEditor(SimulationState& state, BodyPlacement& placement)
        : state_(state), world_(*state.world), placement_(placement) {}

    /// Takes the frame's level, if it has one. No body moves until BodyPlacement::place_bodies().
    void change_level(const Frame& frame);
    /// Takes the spawn areas and anchors of the frame's scene edit, and enters the rest in the ledger.
    void take_scene_edit(const Frame& frame);
    /// Makes the ledger's pending changes, as far as their bodies are in memory and there is room.
    void change_fixtures(const Frame& frame, SystemId system);

private:
    void remove_fixture(EntityId id, EditBatch& edits);
    void add_fixtures(std::span<const FixtureChange> changes);
    void reshape_fixture(const FixtureChange& change, EditBatch& edits);
    void set_fixture_values(const SceneFixture& fixture, EditBatch& edits);

    SimulationState& state_;
    World& world_;
    BodyPlacement& placement_;
};

} // namespace lpl
