#include "sim/tier_background.hpp"

namespace lpl {
namespace {

// Only x and z count: with no contacts, nothing would hold a falling body up.
Vec3 ground_velocity(EntityView body) {
    const uint32_t traits = body[column::traits];
    if ((traits & trait::driven) != 0) {
        return {{body[column::drive_x]}, {}, {body[column::drive_z]}};
    }
    // Friction would have stopped it within a few metres.
    const bool sliding = (body[column::motion] & motion::supported) != 0 && trait::friction(traits) != 0;
    return sliding ? Vec3{} : body.velocity();
}

} // namespace

// Neighbouring tiles get different ticks, and a row of tiles gets each tick equally often.
bool BackgroundMotion::is_due(TierMap::TileCoord tile, Tick tick) const {
    return (static_cast<int64_t>(tick % period_ticks_) + tile.x + int64_t{2} * tile.z) % period_ticks_ == 0;
}

void BackgroundMotion::run(World& world, const TierMap& map, Tick tick) {
    due_.clear();
    for (const TierMap::Tile& tile : map.tiles()) {
        if (is_due(tile.coord, tick)) {
            due_.add(world, tile.coord, tile.background());
        }
    }
    const std::span<Chunk* const> chunks = due_.all();
    world.pool().parallel_for(chunks.size(), [&](size_t index, unsigned worker) {
        move_rows(world, map, *chunks[index], tick, worker);
    });
}

void BackgroundMotion::move_rows(World& world, const TierMap& map, Chunk& chunk, Tick tick,
                                 unsigned worker) const {
    TierMap::Tile tile = map.tile(TierMap::tile_at(chunk.origin()));
    bool moved = false;
    for (uint32_t row = chunk.begin(Partition::background); row < chunk.end(Partition::background); ++row) {
        const EntityRow body{&chunk, row};
        const Vec3 velocity = ground_velocity(body);
        if (const TierMap::TileCoord coord = TierMap::tile_at(body.position()); coord != tile.coord) {
            tile = map.tile(coord);
        }
        // One that a game has just teleported may be in a cell of another tier. Whether its chunk is looked
        // at then depends on the chunk size.
        if ((velocity.x.raw | velocity.z.raw) == 0 || !is_due(tile.coord, tick) ||
            tile.at(body.position()) != Tier::background) {
            continue;
        }
        bool changed_cell = false;
        for (const int axis : {axis_x, axis_z}) {
            const Column<int32_t> position = column::position[static_cast<size_t>(axis)];
            const int32_t from = body[position];
            const int32_t to = from + lpl_per_tick(velocity[axis].raw, world.tick_length()) *
                                          static_cast<int32_t>(period_ticks_);
            body[position] = chunk.next(position)[row] = to;
            changed_cell |= from >> TierMap::cell_shift != to >> TierMap::cell_shift;
        }
        moved = true;
        if (changed_cell || (body[column::traits] & trait::watched) != 0) {
            world.revisit(worker, body[column::slot]);
        }
    }
    if (moved) {
        world.mark_changed(worker, chunk);
    }
}

} // namespace lpl
