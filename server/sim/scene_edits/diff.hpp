#pragma once

// Compares a scene with a world's record of it. docs/storage.md has the rules.

#include "sim/scene_edits/edit.hpp"

namespace lpl {

class Simulation;

/// The parts of a scene that a saved world follows, besides the level.
struct SceneOffer {
    std::vector<SceneFixture> fixtures;
    std::vector<SpawnArea> spawn_areas;
    std::vector<Anchor> anchors;
    /// For a world whose ledger is not known. With neither a ledger nor this, nothing can be compared.
    std::optional<SceneInventory> inventory{};

    [[nodiscard]] static SceneOffer of(const Scene& scene, const SimulationSettings& settings) {
        return {list_fixtures(scene, settings), scene.spawn_areas, scene.anchors};
    }
};

struct SceneDiff {
    /// Null if the world has this scene already.
    std::shared_ptr<const SceneEdit> edit{};
    /// Lines for the log. There are none if only the world's record changes.
    std::vector<std::string> notes{};
};

/// Finds the edit that takes the world to the offered scene. It reads only state that all nodes of a mesh
/// have alike.
[[nodiscard]] SceneDiff diff_scene(const SceneOffer& offer, const Simulation& simulation);

} // namespace lpl
