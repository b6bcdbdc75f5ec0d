#pragma once

#include "proto/movement/route.h"
#include "world/world.hpp"

namespace lpl {

/// A kinematic body that goes to each waypoint in turn, and from the last to the first.
struct Route {
    static constexpr Fixed32 max_speed = 500_fx;

    EntityId id;
    std::vector<WideVec3> waypoints;
    Fixed32 speed;
    /// At each waypoint, in seconds.
    Fixed32 wait;
};

/// The system that drives bodies along their routes.
///
/// It aims anew in each tick from where the body is, and its last step lands on the waypoint to the bit. So
/// every lap is the same as the first, and a body that a game has moved finds its way back.
class Platforms {
public:
    [[nodiscard]] static Result<Platforms> declare(Schema& schema, std::vector<Route> routes);

    /// Only gives commands, so a flush must come between it and physics.
    void run(World& world, SystemId system, Tick tick) const;

    /// What the body will do after `tick`, for a client to predict. Its `step` is 0 if no route says.
    [[nodiscard]] lpl_route_plan plan_of(const World& world, EntityView body, Tick tick) const;

    void save(ByteWriter& out) const;
    void restore(ByteReader& in);

    /// Covers the routes, which never change. The progress along them is in the world's columns.
    [[nodiscard]] uint64_t hash() const { return hash_; }

private:
    void drive(const Route& route, World& world, Issuer issuer, Tick tick) const;
    void index_routes();

    std::vector<Route> routes_;
    /// Places in `routes_`, in the order of the ids.
    std::vector<uint32_t> by_id_;
    uint64_t hash_ = 0;
    /// The tick in which the body may leave the waypoint that it reached last.
    Column<Tick> departure_;
    /// The waypoint that the body goes to next.
    Column<uint32_t> goal_;
};

} // namespace lpl
