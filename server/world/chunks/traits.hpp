#pragma once

// nvcc reads this header, so it stays C++20.

#include "core/maths/geometry.hpp"

namespace lpl {

/// The bounds of the world and of a body. They keep every sum in the step far from overflow.
namespace limits {
/// On x and z. A multiple of every chunk size, and within 2^20 of the smallest chunks.
inline constexpr int64_t edge = metres(16'000'000);
inline constexpr int32_t top = metres(16'000);
/// Only fixtures can lie under the ground.
inline constexpr int32_t bottom = metres(-8'000);
inline constexpr int32_t min_half_size = (0.025_fx).raw;
inline constexpr int32_t max_half_size = metres(512);
inline constexpr int32_t max_fixture_half_size = metres(4'096);
/// On each axis.
inline constexpr int32_t max_speed = metres(1'000);
inline constexpr int32_t min_mass = (0.001_fx).raw;
inline constexpr int32_t max_gravity_scale = (100_fx).raw;
/// A body with a half size over this, on x or z, is `trait::large`.
inline constexpr int32_t small_half_size = metres(4);
} // namespace limits

/// The `traits` column: what kind of body this is. Physics only reads it.
namespace trait {
inline constexpr uint32_t fixed = 1U << 0;     ///< Static: never moves.
inline constexpr uint32_t kinematic = 1U << 1; ///< Moves at its velocity, and nothing stops it.
inline constexpr uint32_t trigger = 1U << 2;   ///< A fixture that is not solid, and reports what enters it.
inline constexpr uint32_t driven = 1U << 3;    ///< Its velocity on x and z comes from the `drive` columns.
inline constexpr uint32_t character = 1U << 4; ///< An avatar: only a player's input moves it.
inline constexpr uint32_t reports = 1U << 5;   ///< Its contacts become events.
inline constexpr uint32_t sleepless = 1U << 6;
inline constexpr uint32_t weightless = 1U << 7;
inline constexpr uint32_t rewindable = 1U << 13;     ///< Its recent positions are kept, for lag compensation.
inline constexpr uint32_t always_visible = 1U << 14; ///< Every client is sent it, at any distance.
inline constexpr uint32_t volume = 1U << 15;         ///< A trigger that changes how characters move in it.
/// The flags above are a game's to choose. The world keeps those below.
inline constexpr uint32_t chosen = 0xff | rewindable | always_visible | volume;
inline constexpr uint32_t large = 1U << 8;
inline constexpr uint32_t attached = 1U << 9;
inline constexpr uint32_t background = 1U << 10;
inline constexpr uint32_t hibernated = 1U << 11;
inline constexpr uint32_t parent = 1U << 12;

/// No bit is left for the kind of a volume. A trigger never sleeps, so that bit serves.
inline constexpr uint32_t liquid = sleepless;
inline constexpr uint32_t ladder = volume;
inline constexpr uint32_t water = volume | liquid;

/// Whoever moves such a body must call World::revisit(): it is in the resting index, or has children.
inline constexpr uint32_t watched = large | parent;

/// A fixture is a body that the solver cannot move.
inline constexpr uint32_t fixture = fixed | kinematic;
/// These choose their own velocity along the ground, so friction leaves them alone.
inline constexpr uint32_t steered = driven | character;

/// Friction and restitution take the two upper bytes, in 128ths.
inline constexpr int material_bits = 7;
inline constexpr int friction_shift = 16;
inline constexpr int restitution_shift = 24;

LPL_HOST_DEVICE constexpr int32_t friction(uint32_t traits) {
    return static_cast<int32_t>((traits >> friction_shift) & 0xff);
}

LPL_HOST_DEVICE constexpr int32_t restitution(uint32_t traits) {
    return static_cast<int32_t>(traits >> restitution_shift);
}
} // namespace trait

/// The `motion` column: what physics remembers of a body from one tick to the next.
namespace motion {
inline constexpr uint32_t rest_ticks = 0xffff;
inline constexpr uint32_t asleep = 1U << 16;
inline constexpr uint32_t supported = 1U
                                      << 17; ///< It rests, through any number of bodies, on something firm.
inline constexpr uint32_t on_body =
    1U << 18; ///< It stands on a dynamic body, or, unless it is a character, a kinematic one.
inline constexpr uint32_t carried = 1U << 19;  ///< It is steered, and something moving takes it along.
inline constexpr uint32_t on_level = 1U << 20; ///< It stands on the level, or on a rotated box.
} // namespace motion

/// The `layers` column holds the layers that a body is in, and above them those that it collides with.
LPL_HOST_DEVICE constexpr uint32_t pack_layers(uint16_t layers, uint16_t collides_with) {
    return layers | uint32_t{collides_with} << 16;
}

/// Two bodies meet only if each accepts the other.
LPL_HOST_DEVICE constexpr bool layers_meet(uint32_t a, uint32_t b) {
    return (a & (b >> 16)) != 0 && (b & (a >> 16)) != 0;
}

} // namespace lpl
