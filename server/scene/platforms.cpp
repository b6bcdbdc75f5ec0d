#include "scene/platforms.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"

#include <algorithm>
#include <numeric>

namespace lpl {
namespace {

int32_t step_of(const Route& route, const World& world) {
    return std::max(lpl_per_tick(route.speed.raw, world.tick_length()), 1);
}

uint32_t wait_ticks_of(const Route& route, const World& world) {
    return static_cast<uint32_t>(
        (static_cast<uint64_t>(route.wait.raw) * world.settings().tick_rate_hz + LPL_FIXED_ONE / 2) /
        LPL_FIXED_ONE);
}

Vec3 velocity_along(const Route& route, const World& world, WideVec3 to_goal) {
    const int64_t way[3] = {to_goal.x, to_goal.y, to_goal.z};
    int32_t velocity[3];
    lpl_route_velocity(way, step_of(route, world), world.settings().tick_rate_hz, velocity);
    return {{velocity[0]}, {velocity[1]}, {velocity[2]}};
}

bool follows_route(EntityView body) {
    return (body[column::traits] & (trait::kinematic | trait::attached | trait::hibernated)) ==
           trait::kinematic;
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
    const ColumnGroup group = schema.add_or_share_group();
    const auto departure = schema.add<Tick>("platform.departure", group);
    const auto goal = schema.add<uint32_t>("platform.goal", group);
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
    platforms.index_routes();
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
    index_routes();
}

void Platforms::run(World& world, SystemId system, Tick tick) const {
    for (const Route& route : routes_) {
        drive(route, world, {system, static_cast<uint64_t>(route.id)}, tick);
    }
}

void Platforms::index_routes() {
    by_id_.resize(routes_.size());
    std::iota(by_id_.begin(), by_id_.end(), uint32_t{0});
    std::ranges::sort(by_id_, {}, [&](uint32_t place) { return routes_[place].id; });
}

lpl_route_plan Platforms::plan_of(const World& world, EntityView body, Tick tick) const {
    const auto found = std::ranges::lower_bound(by_id_, body[column::id], {},
                                                [&](uint32_t place) { return routes_[place].id; });
    if (found == by_id_.end() || routes_[*found].id != body[column::id] || !follows_route(body)) {
        return {};
    }
    const Route& route = routes_[*found];
    const size_t goal = body.value(goal_) % route.waypoints.size();
    const Tick departure = body.value(departure_);
    WideVec3 start = body.position();
    for (int axis = 0; axis < 3; ++axis) {
        start[axis] -= lpl_per_tick(body.velocity()[axis].raw, world.tick_length());
    }
    // A game has overruled the route in this tick, and may well do so in the next.
    if (body.velocity() !=
        (tick >= departure ? velocity_along(route, world, route.waypoints[goal] - start) : Vec3{})) {
        return {};
    }
    lpl_route_plan plan{};
    plan.step = step_of(route, world);
    plan.pause_ticks = static_cast<uint32_t>(std::min<Tick>(departure - std::min(departure, tick + 1), UINT32_MAX));
    plan.wait_ticks = wait_ticks_of(route, world);
    // Every waypoint that it may set out for within a second.
    WideVec3 from = body.position();
    int64_t ticks = plan.pause_ticks;
    do {
        const WideVec3 to = route.waypoints[(goal + plan.goal_count) % route.waypoints.size()];
        int64_t longest = 0;
        for (int axis = 0; axis < 3; ++axis) {
            plan.goals[plan.goal_count][axis] = to[axis] - body.position()[axis];
            longest = std::max(longest, lpl_abs(to[axis] - from[axis]));
        }
        ticks += longest / plan.step + plan.wait_ticks;
        from = to;
    } while (++plan.goal_count < LPL_MOST_GOALS && ticks < world.settings().tick_rate_hz);
    return plan;
}

void Platforms::drive(const Route& route, World& world, Issuer issuer, Tick tick) const {
    const EntityView body = world.find(route.id);
    if (!body || !follows_route(body)) {
        return;
    }
    CommandQueue& commands = world.commands(world.pool().current_worker());
    const auto count = static_cast<uint32_t>(route.waypoints.size());
    LPL_ASSERT(count != 0);
    uint32_t goal = body.value(goal_) % count;
    Tick departure = body.value(departure_);
    if (body.position() == route.waypoints[goal]) {
        goal = (goal + 1) % count;
        departure = tick + wait_ticks_of(route, world);
        commands.push(issuer, route.id, edit::SetValue(departure_, departure));
        commands.push(issuer, route.id, edit::SetValue(goal_, goal));
    }
    const Vec3 velocity =
        tick >= departure ? velocity_along(route, world, route.waypoints[goal] - body.position()) : Vec3{};
    if (velocity != body.velocity()) {
        commands.push(issuer, route.id, edit::SetVelocity{velocity});
    }
}

} // namespace lpl
