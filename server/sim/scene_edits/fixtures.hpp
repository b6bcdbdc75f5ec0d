#pragma once

// The bodies of a scene that an edit of its file reaches in a saved world: static boxes and triggers.

#include "scene/scene.hpp"
#include "sim/settings.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {

/// What a scene gives a fixture in one of a game's columns.
struct FixtureValue {
    /// The column's storage key.
    std::string column;
    int64_t value = 0;
    /// What the scene gave before. In a scene, what a column starts with.
    int64_t former = 0;
    /// The value is an entity: the one named `target`, unless `target` is empty.
    bool is_entity = false;
    /// The value says that the fixture has a component, whose fields follow.
    bool is_component = false;
    /// The entity's name, or the value of a text field, whose `former` is then the hash of the earlier text.
    std::string target{};
};

/// A static box or a trigger, as a scene gives it.
struct SceneFixture {
    /// The traits that a body keeps for life.
    static constexpr uint32_t kind_traits = trait::fixture | trait::trigger | trait::rewindable;
    static constexpr uint32_t scene_traits =
        trait::chosen | 0xffU << trait::friction_shift | 0xffU << trait::restitution_shift;

    EntityId id = EntityId::none;
    WideVec3 position{};
    Vec3 half_size{};
    PackedQuat rotation{};
    /// These two are as their columns have them.
    uint32_t traits = 0;
    uint32_t layers = 0;
    int32_t health = 0;
    std::string name{};
    /// The name of the body that the fixture is attached to, at `offset`.
    std::string parent{};
    Vec3 offset{};
    std::vector<FixtureValue> values{};

    [[nodiscard]] BodyDef body() const;
};

/// In the order of their ids.
[[nodiscard]] std::vector<SceneFixture> list_fixtures(const Scene& scene, const SimulationSettings& settings);

/// What is left of its scene in a world that has no record of that, as release 0.1 saved them.
struct SceneInventory {
    /// These have no `values`, and the scene's platforms are among them.
    std::vector<SceneFixture> fixtures;
    /// All of the scene's entities.
    std::vector<EntityId> ids;

    void add(const Chunk& chunk, const Relations& relations);
    void add(const EntityBundle& bundle);
};

} // namespace lpl
