#include "sim/tiers/background.hpp"

#include <cstdlib>

namespace lpl {

// Neighbouring tiles get different ticks, and a row of tiles gets each tick equally often.
bool BackgroundMotion::is_due(TierMap::TileCoord tile, Tick tick) const {
    return (static_cast<int64_t>(tick % period_ticks_) + tile.x + int64_t{2} * tile.z) % period_ticks_ == 0;
}

void BackgroundMotion::run(World& world, const TierMap& map, Tick tick) {
    walks_.resize(world.pool().worker_count());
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

void BackgroundMotion::move_rows(World& world, const TierMap& map, Chunk& chunk, Tick tick, unsigned worker) {
    TierMap::Tile tile = map.tile(TierMap::tile_at(chunk.origin()));
    bool changed = false;
    for (uint32_t row = chunk.begin(Partition::background); row < chunk.end(Partition::background); ++row) {
        const EntityRow body{&chunk, row};
        if (const TierMap::TileCoord coord = TierMap::tile_at(body.position()); coord != tile.coord) {
            tile = map.tile(coord);
        }
        // A body that a game has just edited may be in a cell of another tier, or be due for the solver.
        // Whether its chunk is looked at then depends on the chunk size.
        if (!is_due(tile.coord, tick) || tile.at(body.position()) != Tier::background ||
            (body[column::traits] & trait::driven) == 0 ||
            flight_.needs_solver(body, Tier::background, tick)) {
            continue;
        }
        changed |= wander_.catch_up(world, body, tick, period_ticks_);
        changed |= move(world, map, body, worker);
    }
    if (changed) {
        world.mark_changed(worker, chunk);
    }
}

bool BackgroundMotion::move(World& world, const TierMap& map, EntityRow body, unsigned worker) {
    const int64_t along_x = int64_t{lpl_per_tick(body[column::drive_x], world.tick_length())} * period_ticks_;
    const int64_t along_z = int64_t{lpl_per_tick(body[column::drive_z], world.tick_length())} * period_ticks_;
    const Vec3 half_size = body.half_size();
    const bool has_gravity = flight_.has_gravity(body);
    const BackgroundWalk::Outcome start{body.position(), body[column::motion]};
    // A body that stands still can only lose its floor.
    if (along_x == 0 && along_z == 0 &&
        (!has_gravity || start.position.y - half_size.y.raw == world.level().floor())) {
        return false;
    }
    // In pieces, so that the body steps over no gap that it would fall into, and past no trigger.
    const int64_t pieces = std::min<int64_t>(
        std::max(std::abs(along_x) / half_size.x.raw, std::abs(along_z) / half_size.z.raw) + 1,
        period_ticks_);
    BackgroundWalk::Outcome end = start;
    bool turned = false;
    for (int64_t piece = 0; piece < pieces && (end.motion & motion::wants_solver) == 0; ++piece) {
        const auto part = [&](int64_t whole) {
            return static_cast<int32_t>(whole * (piece + 1) / pieces - whole * piece / pieces);
        };
        const BackgroundWalk::Outcome next =
            walks_[worker].run(world, body, has_gravity, end, part(along_x), part(along_z));
        if (map.at(next.position) == Tier::hibernated) {
            turned = wander_.turn_back(body);
            break;
        }
        end = next;
    }
    if (end.position == start.position && end.motion == start.motion) {
        return turned;
    }

    Chunk& chunk = *body.chunk;
    const WideVec3 offset = end.position - chunk.origin();
    for (int axis = 0; axis < 3; ++axis) {
        const auto place = column::position[static_cast<size_t>(axis)];
        body[place] = chunk.next(place)[body.row] = static_cast<int32_t>(offset[axis]);
    }
    body[column::motion] = chunk.next(column::motion)[body.row] = end.motion;
    const bool changed_cell =
        start.position.x >> TierMap::cell_shift != end.position.x >> TierMap::cell_shift ||
        start.position.z >> TierMap::cell_shift != end.position.z >> TierMap::cell_shift;
    if (changed_cell || (end.motion & motion::wants_solver) != 0 ||
        (body[column::traits] & trait::watched) != 0) {
        world.revisit(worker, body[column::slot]);
    }
    return true;
}

size_t BackgroundMotion::memory_bytes() const {
    size_t bytes = due_.memory_bytes();
    for (const BackgroundWalk& walk : walks_) {
        bytes += walk.memory_bytes();
    }
    return bytes;
}

} // namespace lpl
