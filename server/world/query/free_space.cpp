#include "world/query/free_space.hpp"

#include "core/check.hpp"
#include "level/cast.hpp"
#include "proto/geometry/mover.h"
#include "world/body.hpp"

#include <algorithm>
#include <array>

namespace lpl {
namespace {

// Enough to come out of a heap of 1 m blocks that is 200 m wide.
constexpr int most_probes = 2048;
constexpr int64_t deepest_landing = metres(2);

struct Direction {
    int32_t way[3];
    /// In hundredths: its length along the ground plus its height.
    int64_t cost;
};

constexpr int64_t axis_cost = 100;

// Ties go to the earlier one.
constexpr std::array<Direction, 18> search_directions{{{{0, 1, 0}, 100},
                                                       {{1, 0, 0}, 100},
                                                       {{-1, 0, 0}, 100},
                                                       {{0, 0, 1}, 100},
                                                       {{0, 0, -1}, 100},
                                                       {{0, -1, 0}, 100},
                                                       {{1, 0, 1}, 142},
                                                       {{-1, 0, -1}, 142},
                                                       {{1, 0, -1}, 142},
                                                       {{-1, 0, 1}, 142},
                                                       {{1, 1, 0}, 200},
                                                       {{-1, 1, 0}, 200},
                                                       {{0, 1, 1}, 200},
                                                       {{0, 1, -1}, 200},
                                                       {{1, 1, 1}, 242},
                                                       {{-1, 1, -1}, 242},
                                                       {{1, 1, -1}, 242},
                                                       {{-1, 1, 1}, 242}}};

// A box cannot lie exactly on a slanted plane. See LPL_CLEARANCE.
int32_t clearance_from(const lpl_solid& solid) {
    return solid.kind == LPL_SOLID_BOX ? 0 : LPL_CLEARANCE;
}

// How many times `way` takes the box out of a solid that it is in. It is out once it has left any one slab.
int64_t steps_out_of(const lpl_sweep& box, const lpl_solid& solid, const int32_t way[3]) {
    lpl_triangle edges;
    lpl_solid_edges(&solid, &edges);
    int64_t fewest = INT64_MAX;
    for (int index = 0; index < lpl_axis_count(&solid); ++index) {
        int32_t normal[3];
        const int64_t speed = lpl_solid_axis(&solid, &edges, index, normal) ? lpl_dot(normal, way) : 0;
        if (speed != 0) {
            const lpl_slab slab = lpl_solid_slab(&solid, &box, index, normal);
            const int64_t depth =
                (speed > 0 ? slab.high : -slab.low) + clearance_from(solid) * lpl_taxicab(normal);
            fewest = std::min(fewest, lpl_divide_up(depth, std::abs(speed)));
        }
    }
    return std::max<int64_t>(fewest, 1);
}

bool is_carried_by_avatar(const World& world, EntityView fixture) {
    return (fixture[column::traits] & trait::attached) != 0 &&
           (world.find(world.relations().root_of(fixture[column::id]))[column::traits] & trait::character) !=
               0;
}

bool is_solid_to(EntityView fixture, uint32_t layers) {
    return (fixture[column::traits] & trait::trigger) == 0 && layers_meet(layers, fixture[column::layers]);
}

} // namespace

void FreeSpace::for_each_fixture(const Box& region, FunctionRef<void(EntityView)> visit) const {
    const uint32_t kinds = fixtures_ == Fixtures::only_static ? trait::fixed : trait::fixture;
    const auto offer = [&](uint32_t slot) {
        const EntityView other = world_.at(slot);
        if ((other[column::traits] & kinds) != 0 && is_solid_to(other, layers_) &&
            other.bounds().meets(region) && !is_carried_by_avatar(world_, other)) {
            visit(other);
        }
    };
    for (const RestingIndex::Kind kind : {RestingIndex::Kind::upright_static, RestingIndex::Kind::other}) {
        world_.resting().for_each_near(kind, region, offer);
    }
}

void FreeSpace::for_each_overlapped(WideVec3 centre,
                                    FunctionRef<void(const lpl_sweep&, const lpl_solid&)> visit) const {
    for_each_overlapped_triangle(world_.level(), centre, half_size_, visit);
    for_each_fixture(Box::around(centre, half_size_), [&](EntityView fixture) {
        const lpl_sweep box = to_sweep(centre - fixture.position(), half_size_, {});
        if (const lpl_solid solid = fixture.solid(); lpl_overlaps_solid(&box, &solid)) {
            visit(box, solid);
        }
    });
}

bool FreeSpace::is_obstructed(WideVec3 centre) const {
    bool found = centre.y - half_size_.y.raw < world_.level().floor();
    if (!found) {
        for_each_overlapped(centre, [&](const lpl_sweep&, const lpl_solid&) { found = true; });
    }
    return found;
}

FreeSpace::Move FreeSpace::move(WideVec3 centre, WideVec3 by) const {
    const int64_t to_ground = world_.level().floor() - (centre.y - half_size_.y.raw);
    const bool meets_ground = by.y < 0 && by.y <= to_ground;
    by.y = meets_ground ? to_ground : by.y;
    const Vec3 way{{static_cast<int32_t>(by.x)}, {static_cast<int32_t>(by.y)}, {static_cast<int32_t>(by.z)}};
    LPL_ASSERT(widen(way) == by);

    std::optional<lpl_impact> first = cast_level(world_.level(), centre, half_size_, way);
    int32_t gap = first ? LPL_CLEARANCE : 0;
    for_each_fixture(Box::around(centre, half_size_).swept(by), [&](EntityView fixture) {
        const lpl_solid solid = fixture.solid();
        const lpl_sweep sweep = to_sweep(centre - fixture.position(), half_size_, way);
        if (lpl_impact impact; lpl_sweep_solid(&sweep, &solid, &impact) == LPL_HITS) {
            // The gap is the widest that anything on the way asks for, so no tie decides it.
            gap = std::max(gap, clearance_from(solid));
            first = !first || lpl_impact_precedes(&impact, &*first) ? impact : *first;
        }
    });
    if (!first) {
        return {centre + by, meets_ground};
    }
    const lpl_sweep sweep = to_sweep({}, half_size_, way);
    int32_t made[3];
    lpl_way_to_impact(&sweep, &*first, gap, made);
    return {centre + WideVec3{made[0], made[1], made[2]}, true};
}

// Under a floor of thin triangles is out of the world. So a box goes down only to take its head out of a
// ceiling, and only where it has something to land on.
bool FreeSpace::may_duck_to(WideVec3 place, int64_t drop) const {
    return drop <= half_size_.y.raw && !is_obstructed(place) &&
           move(place, {0, -deepest_landing, 0}).was_stopped;
}

// Follows all directions at once, always the one that has cost least so far. Each probe jumps exactly past
// all that the box is in, so no gap that the box fits is passed over.
std::optional<WideVec3> FreeSpace::search(WideVec3 centre, int64_t reach,
                                          FunctionRef<bool(WideVec3)> may_go_to) const {
    constexpr int64_t given_up = INT64_MAX;
    std::array<int64_t, search_directions.size()> steps{};
    std::array<int64_t, search_directions.size()> costs{};
    for (int probe = 0; probe < most_probes; ++probe) {
        const auto next = static_cast<size_t>(std::ranges::min_element(costs) - costs.begin());
        if (costs[next] == given_up) {
            break;
        }
        const Direction& direction = search_directions[next];
        WideVec3 place =
            centre + WideVec3{direction.way[0], direction.way[1], direction.way[2]} * steps[next];
        int64_t further = 0;
        for_each_overlapped(place, [&](const lpl_sweep& box, const lpl_solid& solid) {
            further = std::max(further, steps_out_of(box, solid, direction.way));
        });
        if (further != 0) {
            steps[next] += further;
            const int64_t furthest = direction.way[axis_y] < 0 ? half_size_.y.raw : reach;
            costs[next] = steps[next] <= furthest ? steps[next] * direction.cost : given_up;
        } else if (position_fault(place).empty() &&
                   (place.y >= centre.y || may_duck_to(place, steps[next])) && may_go_to(place)) {
            // A diagonal has gone further than it had to on all axes but one.
            for (const int axis : {axis_x, axis_z, axis_y}) {
                WideVec3 back;
                back[axis] = direction.cost > axis_cost ? centre[axis] - place[axis] : 0;
                place = back[axis] != 0 ? move(place, back).end : place;
            }
            return place;
        } else {
            costs[next] = given_up;
        }
    }
    return std::nullopt;
}

std::optional<WideVec3> FreeSpace::nearest(WideVec3 centre, int64_t reach) const {
    LPL_ASSERT(reach <= metres(10'000));
    centre.y = std::max(centre.y, int64_t{world_.level().floor()} + half_size_.y.raw);
    if (!is_obstructed(centre)) {
        return centre;
    }
    reach += 2 * int64_t{std::max({half_size_.x, half_size_.y, half_size_.z}).raw};
    // A box that is only in kinematic bodies stays on its side of the walls, if it can.
    if (const FreeSpace walls(world_, half_size_, layers_);
        fixtures_ == Fixtures::kinematic_too && !walls.is_obstructed(centre)) {
        const auto is_in_reach = [&](WideVec3 place) {
            return walls.move(centre, place - centre).end == place;
        };
        if (const std::optional<WideVec3> place = search(centre, reach, is_in_reach)) {
            return place;
        }
    }
    return search(centre, reach, [](WideVec3) { return true; });
}

bool reaches_into(EntityView fixture, EntityView body, int32_t depth) {
    if (!is_solid_to(fixture, body[column::layers]) || !fixture.bounds().meets(body.box())) {
        return false;
    }
    Vec3 core = body.half_size();
    for (int axis = 0; axis < 3; ++axis) {
        core[axis].raw -= std::min(depth, core[axis].raw / 2);
    }
    const lpl_sweep box = to_sweep(body.position() - fixture.position(), core, {});
    const lpl_solid solid = fixture.solid();
    return lpl_overlaps_solid(&box, &solid);
}

} // namespace lpl
