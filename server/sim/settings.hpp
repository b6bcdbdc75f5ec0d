#pragma once

#include "physics/backend.hpp"
#include "proto/messages/own_movement.h"
#include "scene/settings.hpp"
#include "sim/game/storage_keys.hpp"
#include "sim/game/table_info.hpp"
#include "sim/tiers/settings.hpp"

#include <optional>
#include <string>

namespace lpl {

/// How avatars are built and how they move.
struct AvatarSettings {
    Vec3 half_size{0.3_fx, 0.9_fx, 0.3_fx};
    Fixed32 mass = 80_fx;
    /// Those of every body that has none of its own. They must be in range.
    lpl_character_rules rules = lpl_usual_rules();
    /// Traits besides those that every avatar has.
    uint32_t traits = 0;
    uint16_t layers = 1;
    uint16_t collides_with = all_layers;

    /// What a client is told in its welcome.
    [[nodiscard]] lpl_usual_avatar as_told() const {
        return {rules, {half_size.x.raw, half_size.y.raw, half_size.z.raw}};
    }
};

/// One of a game's components, as a scene file sees it.
struct ComponentSpec {
    struct Field {
        /// How a file writes its value.
        enum class Form : uint8_t { integer, number, body_name, none, text, bytes };

        /// Without the component's name.
        std::string name;
        ColumnPlace place;
        Form form;
        /// The range of an integer field. For text, `most` is the longest value.
        int64_t least;
        int64_t most;
        int64_t initial;
    };

    std::string name;
    ColumnPlace presence;
    std::vector<Field> fields{};
};

/// What a game keeps in the simulation besides its columns.
struct GameSettings {
    std::vector<ComponentSpec> components;
    StorageKeys keys;
    /// The storage keys of the kinds of timer, and of the tables.
    std::vector<std::string> timers;
    std::vector<std::string> tables;
    /// In the order of `tables`.
    std::vector<TableInfo> table_infos;
    uint32_t max_timers = 1U << 20;
    uint32_t max_table_entries = 1U << 16;
    size_t max_effect_bytes = size_t{16} << 20;
    /// Of the text, bytes and arrays of all entities and tables. Equal values count once for each place.
    uint64_t max_value_bytes = uint64_t{1} << 30;
};

/// All that a simulation is created from, besides its scene.
struct SimulationSettings {
    WorldSettings world;
    /// With the game's own columns, if it has any.
    Schema schema;
    GameSettings game;
    PhysicsSettings physics;
    BackendKind backend = BackendKind::automatic;
    GpuSettings gpu;
    SceneSettings scene;
    AvatarSettings avatar;
    TierSettings tiers;
    /// Contacts and trigger overlaps that are tracked at once.
    uint32_t max_touches = 1U << 16;
    /// Entities whose past positions are kept at once, avatars included.
    uint32_t max_rewindable = 1U << 16;
    /// Offline players that a store leaves in memory. The step does not depend on the number. With none,
    /// which no setting of the daemon gives, an avatar ends when its player leaves.
    std::optional<uint32_t> max_absent_players = 1U << 16;
};

} // namespace lpl
