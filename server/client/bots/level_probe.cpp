#include "client/bots/level_probe.hpp"

#include "proto/geometry/level_search.h"
#include "sdk/src/level/held_level.h"

#include <algorithm>
#include <cmath>

namespace lpl {
namespace {

constexpr double deepest_floor_m = 100;

// A server may say anything, and a search must stay within the level's bounds.
int64_t place_to_q16(double metres, size_t axis) {
    constexpr double edge = double{LPL_TILE_MAX_COORDINATE} * int{LPL_TILE_SIDE};
    return std::llround(std::clamp(metres * int{LPL_FIXED_ONE}, axis == 1 ? double{LPL_LEVEL_BOTTOM} : -edge,
                                   axis == 1 ? double{LPL_LEVEL_TOP} : edge));
}

bool is_over(const Place& place, const lpl_entity& box) {
    // Into the box's own axes, for a turn about y. Only a ramp is tilted, and that changes its outline
    // little.
    const double yaw = 2 * std::atan2(box.rotation[1], box.rotation[3]);
    const double x = place[0] - box.position[0];
    const double z = place[2] - box.position[2];
    return std::abs(x * std::cos(yaw) - z * std::sin(yaw)) <= box.half_size[0] &&
           std::abs(x * std::sin(yaw) + z * std::cos(yaw)) <= box.half_size[2] &&
           place[1] >= box.position[1] - box.half_size[1] &&
           place[1] <= box.position[1] + box.half_size[1] + deepest_floor_m;
}

} // namespace

bool crosses_level(const lpl_client* client, const Place& from, const Place& to) {
    std::array<int64_t, 3> start{};
    lpl_sweep ray{};
    lpl_tile_box bounds{};
    for (size_t axis = 0; axis < 3; ++axis) {
        start.at(axis) = place_to_q16(from.at(axis), axis);
        const int64_t end = place_to_q16(to.at(axis), axis);
        ray.by[axis] = static_cast<int32_t>(end - start.at(axis));
        bounds.min[axis] = std::min(start.at(axis), end);
        bounds.max[axis] = std::max(start.at(axis), end);
    }
    lpl_level_search search;
    lpl_search_begin(&search, lpl_client_held_level(client), &bounds);
    for (lpl_solid solid; lpl_search_next(&search, &solid);) {
        lpl_in_tile(&search.tiles, start.data(), ray.from);
        if (lpl_impact impact; lpl_sweep_solid(&ray, &solid, &impact) == LPL_HITS) {
            return true;
        }
    }
    return false;
}

bool has_floor_under(const lpl_client* client, const Place& place) {
    if (lpl_client_held_ground(client) != LPL_LEVEL_BOTTOM ||
        crosses_level(client, place, {place[0], place[1] - deepest_floor_m, place[2]})) {
        return true;
    }
    lpl_entity entity = lpl_entity_default();
    for (size_t index = 0; lpl_client_entity(client, index, &entity); ++index) {
        if ((entity.flags & (LPL_ENTITY_STATIC | LPL_ENTITY_KINEMATIC)) != 0 &&
            (entity.flags & LPL_ENTITY_TRIGGER) == 0 && is_over(place, entity)) {
            return true;
        }
    }
    return false;
}

} // namespace lpl
