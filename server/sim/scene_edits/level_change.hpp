#pragma once

#include "scene/scene.hpp"
#include "sim/settings.hpp"

namespace lpl {

/// A frame's event: the world takes another level, and the spawn areas that were drawn for it.
struct LevelChange {
    /// The level's hash, which is all that an encoded frame holds of the level.
    uint64_t hash = 0;
    /// Null only after read_frame(), until the caller has fetched the level by its hash.
    std::shared_ptr<const Level> level{};
    std::vector<SpawnArea> spawn_areas{};

    [[nodiscard]] static std::shared_ptr<const LevelChange> to(std::shared_ptr<const Level> level,
                                                               std::vector<SpawnArea> spawn_areas = {}) {
        const uint64_t hash = level->hash();
        return std::make_shared<const LevelChange>(
            LevelChange{hash, std::move(level), std::move(spawn_areas)});
    }
};

} // namespace lpl
