#include "level/level.hpp"

#include "core/check.hpp"
#include "level/cooked.hpp"

#include <algorithm>

namespace lpl {

Level::Level(LevelLayout layout, lpl_level& tiles)
    : layout_(std::move(layout)), table_(std::exchange(tiles, {})) {
    LPL_CHECK(floor() >= LPL_LEVEL_BOTTOM && floor() <= LPL_LEVEL_TOP);
    LPL_CHECK(layout_.fall_limit.raw >= LPL_LEVEL_BOTTOM && layout_.fall_limit.raw <= LPL_LEVEL_TOP);
    LPL_CHECK(layout_.spawn_points.size() <= LPL_LEVEL_MAX_SPAWN_POINTS);
    if (floor() == LPL_LEVEL_BOTTOM) {
        layout_.ground.reset();
    }
    uint64_t hash_sum = 0;
    tiles_.reserve(table_.tile_count);
    for (const lpl_tile_slot& slot : std::span(table_.slots, table_.slot_count)) {
        if (const lpl_tile* tile = slot.tile) {
            const Box box{origin_of(*tile) + WideVec3{0, tile->min_y, 0},
                          origin_of(*tile) + WideVec3{LPL_TILE_SIDE, tile->max_y, LPL_TILE_SIDE}};
            bounds_ = tiles_.empty() ? box : bounds_.joined(box);
            hash_sum += tile->hash;
            tiles_.push_back(tile);
        }
    }
    std::ranges::sort(tiles_, {}, [](const lpl_tile* tile) { return std::pair(tile->z, tile->x); });
    const lpl_cooked_header header = cooked_header(*this);
    hash_ = lpl_cooked_hash(&header, hash_sum);
}

Level::~Level() {
    lpl_level_free(&table_);
}

const std::shared_ptr<const Level>& Level::flat() {
    static const std::shared_ptr<const Level> level = bare({});
    return level;
}

std::shared_ptr<const Level> Level::bare(LevelLayout layout) {
    lpl_level none{};
    return std::make_shared<const Level>(std::move(layout), none);
}

size_t Level::memory_bytes() const {
    size_t bytes = table_.slot_count * sizeof(lpl_tile_slot) + tiles_.capacity() * sizeof(void*);
    for (const lpl_tile* tile : tiles_) {
        bytes += tile->memory_bytes;
    }
    return bytes;
}

} // namespace lpl
