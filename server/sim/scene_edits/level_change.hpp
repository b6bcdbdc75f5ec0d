#pragma once

#include "scene/scene.hpp"
#include "sim/settings.hpp"

namespace lpl {

/// A frame's event: the world takes another level, and the spawn areas that were drawn for it.
struct LevelChange {
    /// The level's. It is all that a frame's bytes hold of it.
    uint64_t hash = 0;
    /// Null only between read_frame() and whoever fetches it.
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
