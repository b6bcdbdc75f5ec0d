#pragma once

#include "core/function_ref.hpp"
#include "lpl/movement.h"
#include "tick/server_rig.hpp"

namespace lpl::bench {

/// What the server has seen the steered body do.
struct Evidence {
    /// Along the ground, in m/s.
    double top_speed = 0;
    /// Of its underside, in metres.
    double lowest = INFINITY;
    double highest = -HUGE_VAL;
};

/// Plays a script through a real client. It steers by what the client draws, as a player does, and judges by
/// the server's world. After the first failure every call returns at once, so a script needs no checks.
class Pilot {
public:
    Pilot(testing::ServerRig& server, testing::VirtualClient& player) : rig(server), client(player) {}

    void wait(double seconds);
    /// `done` is asked before each tick, and may change the input. It fails after a minute.
    void until(std::string_view goal, FunctionRef<bool()> done);
    /// Faces the place, goes there and lets go of the stick.
    void go_to(double x, double z);
    /// Faces along (x, z), and pushes the stick ahead by `throttle`.
    void head(double x, double z, double throttle = 1);
    /// Holds the game's buttons for one tick.
    void press(uint32_t buttons);
    void require(bool holds, std::string_view claim);

    /// The avatar or its vehicle: as the client draws it, what it is predicted to do, and as the server has
    /// it.
    [[nodiscard]] lpl_entity drawn() const;
    [[nodiscard]] lpl_movement_info movement() const;
    [[nodiscard]] bool is(uint32_t flag) const { return (movement().flags & flag) != 0; }
    [[nodiscard]] EntityView body() const { return rig[EntityId{movement().entity}]; }

    /// In metres, by the server.
    [[nodiscard]] double at(int axis) const { return to_double(body().position()[axis]); }
    [[nodiscard]] double feet() const { return to_double(body().box().min.y); }
    [[nodiscard]] EntityView named(std::string_view name) const;

    [[nodiscard]] const std::string& failure() const { return failure_; }

    testing::ServerRig& rig;
    testing::VirtualClient& client;
    lpl_input input = lpl_input_default();
    Evidence seen;
    /// The changes that only the server knew of, and the corrections in the second after each.
    uint64_t changes = 0;
    uint64_t change_corrections = 0;

private:
    void tick();

    std::string failure_;
};

} // namespace lpl::bench
