#include "sim/tier_background.hpp"

#include "proto/walk.h"
#include "world/placement.hpp"

namespace lpl {
namespace {

// A driven body that has nothing under it comes down at this speed.
constexpr int32_t background_fall_speed = metres(10);

// Only x and z count: with no contacts, nothing would stop a falling body on another.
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
    boxes_.resize(world.pool().worker_count());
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

lpl_path BackgroundMotion::path_of(const World& world, EntityView body, Vec3 velocity, unsigned worker) {
    const auto in_period = [&](int32_t speed) {
        return lpl_per_tick(speed, world.tick_length()) * static_cast<int32_t>(period_ticks_);
    };
    const uint32_t state = body[column::motion];
    const bool walks = (body[column::traits] & (trait::driven | trait::weightless)) == trait::driven &&
                       (state & motion::on_body) == 0;
    const int32_t by[3] = {in_period(velocity.x.raw), walks ? -in_period(background_fall_speed) : 0,
                           in_period(velocity.z.raw)};
    const lpl_scenery scenery =
        scenery_near(world, body, lpl_saturate(lpl_taxicab(by) + LPL_FIXED_ONE), boxes_[worker]);
    const WideVec3 position = body.position();
    const Vec3 half = body.half_size();
    const lpl_mover mover{{position.x, position.y, position.z},
                          {half.x.raw, half.y.raw, half.z.raw},
                          static_cast<int32_t>(scenery.ground + half.y.raw - position.y),
                          scenery.level,
                          scenery.boxes,
                          scenery.box_count};
    if (world.level().empty() && scenery.box_count == 0) {
        const int32_t end[3] = {by[axis_x], std::max(by[axis_y], mover.ground), by[axis_z]};
        return lpl_path_from(end);
    }
    // In the solver's tier a driven body climbs steps of the level, but none of upright boxes.
    const lpl_gait gait{walks && (state & motion::on_level) != 0 ? int32_t{LPL_DEFAULT_STEP_HEIGHT} : 0,
                        LPL_DEFAULT_MAX_SLOPE};
    int32_t from[3] = {};
    lpl_path path = lpl_walk(&mover, &gait, from, by, walks ? LPL_STANDS : LPL_AIRBORNE);
    if (path.inside) {
        lpl_push_out(&mover, from);
        path = lpl_walk(&mover, &gait, from, by, walks ? LPL_STANDS : LPL_AIRBORNE);
    }
    // Only the level and rotated boxes count as a floor here.
    if (path.floor == LPL_MET_GROUND ||
        (path.floor >= 0 && scenery.boxes[path.floor].kind == LPL_SOLID_BOX)) {
        path.floor = LPL_MET_NOTHING;
    }
    return path;
}

void BackgroundMotion::move_rows(World& world, const TierMap& map, Chunk& chunk, Tick tick, unsigned worker) {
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
        const lpl_path path = path_of(world, body, velocity, worker);
        bool changed_cell = false;
        for (size_t axis = 0; axis < 3; ++axis) {
            const int32_t from = body[column::position[axis]];
            const int32_t to = from + path.at[axis];
            body[column::position[axis]] = chunk.next(column::position[axis])[row] = to;
            changed_cell |= axis != axis_y && from >> TierMap::cell_shift != to >> TierMap::cell_shift;
        }
        if ((body[column::traits] & trait::driven) != 0) {
            body[column::motion] = chunk.next(column::motion)[row] =
                (body[column::motion] & ~motion::on_level) |
                (path.floor != LPL_MET_NOTHING ? motion::on_level | motion::supported : 0);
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
