#pragma once

#include "world/world.hpp"

namespace lpl {

/// Wanderers are driven at a steady speed, each to a new random heading every so many ticks.
inline constexpr uint32_t wander_period_ticks = 60;

/// A wanderer's velocity in the step that makes `tick`.
[[nodiscard]] Vec3 wander_velocity(uint64_t seed, EntityId id, Fixed32 speed, Tick tick);

/// The system that steers wanderers. Its columns cost nothing in chunks that have none.
class Wander {
public:
    [[nodiscard]] static Result<Wander> declare(Schema& schema, uint64_t seed);

    /// Makes a body that was just loaded, and is `trait::driven`, a wanderer.
    void enrol(World& world, EntityId id, Fixed32 speed) const;
    void run(World& world, Tick tick) const;

private:
    uint64_t seed_ = 0;
    /// One more than the tick of the period in which it turns; 0 for a body that does not wander.
    Column<uint8_t> turn_;
    Column<int32_t> speed_;
};

} // namespace lpl
