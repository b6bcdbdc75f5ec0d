#include "scene/platforms.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"

#include <algorithm>
#include <cstdlib>

namespace lpl {
namespace {

/// `way`, cut to the length `step` if it is longer.
WideVec3 at_most(WideVec3 way, int64_t step) {
    // A way across the world is too long to square, and only its direction matters.
    while (std::max({std::abs(way.x), std::abs(way.y), std::abs(way.z)}) > INT32_MAX / 2) {
        way = {way.x / 2, way.y / 2, way.z / 2};
    }
    const int64_t distance = lpl_isqrt(length_squared(way));
    if (distance > step) {
        for (int axis = 0; axis < 3; ++axis) {
            // To the nearest, so that even the shortest step moves on some axis.
            way[axis] = (way[axis] * step + (way[axis] < 0 ? -distance : distance) / 2) / distance;
        }
    }
    return way;
}

uint64_t hash_route(const Route& route) {
    uint64_t hash = mix64(static_cast<uint64_t>(route.id));
    const auto add = [&hash](int64_t value) { hash = mix64(hash + static_cast<uint64_t>(value)); };
    add(route.speed.raw);
    add(route.wait.raw);
    for (const WideVec3& waypoint : route.waypoints) {
        add(waypoint.x);
        add(waypoint.y);
        add(waypoint.z);
    }
    return hash;
}

std::string_view route_fault(const Route& route) {
    if (route.waypoints.empty()) {
        return "it has no waypoints";
    }
    if (route.speed <= 0_fx || route.speed > Route::max_speed || route.wait < 0_fx) {
        return "its speed must be over 0 and at most 500 m/s, and its wait 0 or more";
    }
    for (const WideVec3& waypoint : route.waypoints) {
        if (const std::string_view fault = position_fault(waypoint); !fault.empty()) {
            return fault;
        }
    }
    return {};
}

} // namespace

Result<Platforms> Platforms::declare(Schema& schema, std::vector<Route> routes) {
    // A game with the most components leaves no group, so the platforms then share the one declared last.
    const Result<ColumnGroup> group =
        schema.group_count() < max_column_groups
            ? schema.add_group()
            : Result<ColumnGroup>(static_cast<ColumnGroup>(max_column_groups - 1));
    if (!group) {
        return std::unexpected(group.error());
    }
    const auto departure = schema.add<Tick>("platform.departure", *group);
    const auto goal = schema.add<uint32_t>("platform.goal", *group);
    if (!departure || !goal) {
        return std::unexpected(departure ? goal.error() : departure.error());
    }
    Platforms platforms;
    for (const Route& route : routes) {
        if (const std::string_view fault = route_fault(route); !fault.empty()) {
            return fail("the route of entity {}: {}", static_cast<uint64_t>(route.id), fault);
        }
        platforms.hash_ += hash_route(route);
    }
    platforms.routes_ = std::move(routes);
    platforms.departure_ = *departure;
    platforms.goal_ = *goal;
    return platforms;
}

void Platforms::save(ByteWriter& out) const {
    out.number(routes_.size());
    for (const Route& route : routes_) {
        out.put(route.id, route.speed, route.wait);
        out.list(route.waypoints);
    }
}

void Platforms::restore(ByteReader& in) {
    routes_.clear();
    hash_ = 0;
    for (size_t left = in.count(17); left != 0; --left) {
        Route route{in.get<EntityId>(), {}, in.get<Fixed32>(), in.get<Fixed32>()};
        in.list(route.waypoints);
        if (in.require(route_fault(route).empty())) {
            hash_ += hash_route(route);
            routes_.push_back(std::move(route));
        }
    }
}

void Platforms::run(World& world, SystemId system, Tick tick) const {
    for (const Route& route : routes_) {
        drive(route, world, {system, static_cast<uint64_t>(route.id)}, tick);
    }
}

void Platforms::drive(const Route& route, World& world, Issuer issuer, Tick tick) const {
    const EntityView body = world.find(route.id);
    if (!body || (body[column::traits] & (trait::kinematic | trait::attached | trait::hibernated)) !=
                     trait::kinematic) {
        return;
    }
    CommandQueue& commands = world.commands(world.pool().current_worker());
    const uint32_t rate = world.settings().tick_rate_hz;
    const auto count = static_cast<uint32_t>(route.waypoints.size());
    LPL_ASSERT(count != 0);
    uint32_t goal = body.value(goal_) % count;
    Tick departure = body.value(departure_);
    if (body.position() == route.waypoints[goal]) {
        goal = (goal + 1) % count;
        departure = tick + (static_cast<uint64_t>(route.wait.raw) * rate + LPL_FIXED_ONE / 2) / LPL_FIXED_ONE;
        commands.push(issuer, route.id, edit::SetValue(departure_, departure));
        commands.push(issuer, route.id, edit::SetValue(goal_, goal));
    }
    Vec3 velocity;
    if (tick >= departure) {
        const int32_t step = std::max(lpl_per_tick(route.speed.raw, world.tick_length()), 1);
        // Physics turns this velocity back into exactly this displacement.
        velocity = limit_speed(at_most(route.waypoints[goal] - body.position(), step) * int64_t{rate});
    }
    if (velocity != body.velocity()) {
        commands.push(issuer, route.id, edit::SetVelocity{velocity});
    }
}

} // namespace lpl
