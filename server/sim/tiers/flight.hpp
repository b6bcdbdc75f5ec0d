#pragma once

#include "physics/stages/step_params.hpp"
#include "sim/tiers/map.hpp"
#include "world/world.hpp"

namespace lpl {

namespace motion {
/// This flag shares a bit with `rest_ticks`, which physics counts neither for a sleeper nor for a driven
/// body. A sleeper that has it is parked, and wakes when its cell becomes active. A driven body that has it
/// is active in the next tick.
inline constexpr uint32_t wants_solver = 1;
} // namespace motion

/// Says which bodies stay active outside the active cells: all whose motion the background tier could not
/// carry on by the same rules. Each answer depends only on the body's own row and the tick.
class Flight {
public:
    /// A flight that nothing would ever end may leave the running cells for this long after the spawn.
    static constexpr uint32_t endless_seconds = 60;
    /// An active, driven body with no gravity is a missile from this speed on, along x or z.
    static constexpr int32_t missile_speed = metres(20);

    Flight(const PhysicsSettings& physics, uint32_t tick_rate_hz)
        : physics_(physics), tick_rate_hz_(tick_rate_hz) {}

    /// For a dynamic body that is not attached, in a cell of that tier.
    [[nodiscard]] bool needs_solver(EntityView body, Tier cell, Tick tick) const;
    /// Whether the solver has brought the body to rest, and would never put it to sleep.
    [[nodiscard]] bool should_park(EntityView body) const;
    /// Spares a scene's body the ticks in which the solver would find out that it stands still or has a
    /// floor. The row must be revisited.
    void find_footing(const World& world, EntityRow body) const;

    [[nodiscard]] bool has_gravity(EntityView body) const;

private:
    [[nodiscard]] bool has_damping(EntityView body) const;

    PhysicsSettings physics_;
    uint32_t tick_rate_hz_;
};

/// Puts the body to sleep, in which it is solid and costs nothing. The row must be revisited.
void park(EntityRow body);

} // namespace lpl
