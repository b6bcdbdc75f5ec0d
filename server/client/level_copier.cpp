#include "client/level_copier.hpp"

#include "core/check.hpp"
#include "lpl/level.h"
#include "sdk/src/level/held_level.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>

namespace lpl {
namespace {

// A tile is one block with no pointers.
std::shared_ptr<const lpl_tile> duplicate(const lpl_tile& tile) {
    void* block = std::malloc(tile.memory_bytes);
    LPL_CHECK(block != nullptr);
    return {static_cast<lpl_tile*>(std::memcpy(block, &tile, tile.memory_bytes)), std::free};
}

} // namespace

std::shared_ptr<const lpl_picture_level> LevelCopier::copy(const lpl_client* client) {
    lpl_level_info info = lpl_level_info_default();
    lpl_client_level(client, &info);
    if (level_ && info.revision == revision_) {
        return level_;
    }
    const auto copies = std::make_shared<Copies>();
    const lpl_level& held = *lpl_client_held_level(client);
    Box bounds{};
    uint64_t hash_sum = 0;
    for (const lpl_tile_slot& slot : std::span(held.slots, held.slot_count)) {
        if (const lpl_tile* tile = slot.tile) {
            const auto known = copies_->by_hash.find(tile->hash);
            const auto [entry, is_new] = copies->by_hash.emplace(
                tile->hash, known != copies_->by_hash.end() ? known->second : duplicate(*tile));
            if (!is_new) {
                continue;
            }
            const Box box{origin_of(*tile) + WideVec3{0, tile->min_y, 0},
                          origin_of(*tile) + WideVec3{LPL_TILE_SIDE, tile->max_y, LPL_TILE_SIDE}};
            bounds = copies->by_place.empty() ? box : bounds.joined(box);
            hash_sum += tile->hash;
            copies->by_place.push_back(entry->second.get());
        }
    }
    std::ranges::sort(copies->by_place, {}, [](const lpl_tile* tile) { return std::pair(tile->z, tile->x); });
    revision_ = info.revision;
    copies_ = copies;
    level_ = std::make_shared<const PictureLevel>(info.has_ground ? std::optional(info.ground) : std::nullopt,
                                                  hash_sum, copies->by_place, bounds, copies);
    return level_;
}

} // namespace lpl
