#pragma once

// nvcc reads this header, so it stays C++20.

#include "core/maths/fixed.hpp"

namespace lpl {

struct PhysicsSettings {
    /// Downward, in m/s^2.
    Fixed32 gravity = 9.81_fx;
    /// The share of its velocity that a body keeps in 1/60 s: over 0, and at most 1.
    Fixed32 damping = 0.995_fx;
    Fixed32 ground_friction = 1_fx;
    uint32_t iterations = 4;
    /// How many bodies high a stack is held exactly.
    uint32_t support_levels = 128;
    /// A body sleeps after this many 60ths of a second under `sleep_speed`; 0 means never.
    uint32_t sleep_ticks = 30;
    Fixed32 sleep_speed = 0.1_fx;
};

/// The settings as the kernels use them: raw Q16.16, and for one tick.
struct StepParams {
    uint32_t tick_length;  ///< In 2^-32 s.
    uint32_t damping_loss; ///< In 2^-32.
    int32_t gravity_step;
    int32_t ground_friction; ///< In 128ths.
    int32_t sleep_speed;
    int32_t sleep_displacement;
    uint32_t sleep_ticks;
    uint32_t iterations;
    uint32_t support_levels;
    uint32_t tick_rate_hz;
    /// See `normal_margin`.
    int32_t carried_margin;
    /// Level::floor()
    int32_t ground = 0;
};

/// The part of its velocity, in 2^-32, that a body loses in one tick if it keeps `kept` of it in 1/60 s.
///
/// That is a drag of k = 60 (1 - kept) / kept a second, and a tick divides the velocity by 1 + k dt. Unlike
/// a power of `kept`, this gives the same range and the same terminal speed at every tick rate.
LPL_HOST_DEVICE inline uint32_t damping_loss(int32_t kept, uint32_t tick_rate_hz) {
    const uint64_t lost = static_cast<uint64_t>(LPL_FIXED_ONE - kept) * LPL_TUNING_RATE;
    return static_cast<uint32_t>((lost << 32) / (lost + static_cast<uint64_t>(kept) * tick_rate_hz));
}

inline constexpr uint32_t most_support_levels = 4096;

/// Slower impacts do not bounce, which lets things come to rest.
inline constexpr int32_t bounce_speed = (1_fx).raw;

/// Faces this near count as flush.
inline constexpr int32_t skin = (0.002_fx).raw;

/// How far the solver may move a body outside the box that it sweeps. Pairs are searched that much wider,
/// so nothing is ever pushed into something that was not found. Thin bodies get less, to keep their number
/// of neighbours down, and a carried one more, so that it can keep up with what it stands on: this much at
/// 60 Hz and above, and enough for the same speed in longer ticks.
inline constexpr int32_t normal_margin = LPL_FIXED_ONE / 32;
inline constexpr int32_t least_carried_margin = LPL_FIXED_ONE / 2;

/// A body with more neighbours than this is crowded, and two crowded bodies do not collide. So a world has
/// at most this many contacts for each body, whatever is done to it.
inline constexpr uint32_t crowded_neighbours = 64;

} // namespace lpl
