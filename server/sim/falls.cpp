#include "sim/falls.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

// Physics may stop a body up to this far over the bottom of the world.
constexpr int32_t bottom_range = metres(1);

// Without a branch, and in granules, so that even a cautious compiler makes vector code of it.
bool any_below(const int32_t* heights, uint32_t count, int32_t limit) {
    int32_t below = 0;
    const int32_t* const end = heights + count;
    for (; end - heights >= Chunk::row_granule; heights += Chunk::row_granule) {
        for (size_t lane = 0; lane < Chunk::row_granule; ++lane) {
            below |= heights[lane] < limit ? -1 : 0;
        }
    }
    return below != 0 || std::any_of(heights, end, [&](int32_t height) { return height < limit; });
}

} // namespace

bool Falls::has_fallen(const Level& level, EntityView body) {
    const int32_t height = body[column::position[axis_y]];
    return height < level.layout().fall_limit.raw ||
           (!level.layout().ground && height - body.half_size().y.raw < LPL_LEVEL_BOTTOM + bottom_range);
}

void Falls::find_in(const World& world, const Chunk& chunk, Partition part,
                    FunctionRef<bool(EntityView)> is_due) {
    const int32_t limit = std::max(world.level().layout().fall_limit.raw,
                                   LPL_LEVEL_BOTTOM + bottom_range + limits::max_half_size);
    const uint32_t first = chunk.begin(part);
    if (!any_below(chunk[column::position[axis_y]] + first, chunk.end(part) - first, limit)) [[likely]] {
        return;
    }
    for (uint32_t row = first; row < chunk.end(part); ++row) {
        const EntityView body{&chunk, row};
        if (has_fallen(world.level(), body) && is_due(body) &&
            !world.registry().is_ghost(body[column::slot])) {
            fallen_.push_back(body[column::id]);
            ++((body[column::traits] & trait::character) != 0 ? counts_.avatars : counts_.bodies);
        }
    }
}

void Falls::find(World& world, const Tiers* tiers, Tick tick) {
    fallen_.clear();
    if (!can_happen(world.level())) {
        return;
    }
    for (const Chunk* chunk : world.awake_chunks()) {
        find_in(world, *chunk, Partition::active, [](EntityView) { return true; });
    }
    if (tiers != nullptr) {
        background_.clear();
        for (const TierMap::Tile& tile : tiers->map().tiles()) {
            if (tiers->background().is_due(tile.coord, tick)) {
                background_.add(world, tile.coord, tile.background());
            }
        }
        // Those chunks also hold rows of other cells. Which ones depends on the chunk size, so none of them
        // may count.
        const auto is_due = [&](EntityView body) {
            return tiers->background().is_due(TierMap::tile_at(body.position()), tick) &&
                   tiers->map().at(body.position()) == Tier::background;
        };
        for (const Chunk* chunk : background_.all()) {
            find_in(world, *chunk, Partition::background, is_due);
        }
    }
    std::ranges::sort(fallen_);
    LPL_ASSERT(std::ranges::adjacent_find(fallen_) == fallen_.end());
}

} // namespace lpl
