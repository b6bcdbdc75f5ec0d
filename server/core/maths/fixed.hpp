#pragma once

// nvcc reads this header, so it stays C++20.

#include "proto/fixed.h"

#include <compare>
#include <cstdint>
#include <optional>

namespace lpl {

/// Q16.16. Every operation saturates, and products and quotients round toward zero.
struct Fixed32 {
    int32_t raw = 0;

    friend constexpr auto operator<=>(Fixed32, Fixed32) = default;

    friend LPL_HOST_DEVICE Fixed32 operator-(Fixed32 a) { return {lpl_saturate(-int64_t{a.raw})}; }
    friend LPL_HOST_DEVICE Fixed32 operator+(Fixed32 a, Fixed32 b) {
        return {lpl_saturate(int64_t{a.raw} + b.raw)};
    }
    friend LPL_HOST_DEVICE Fixed32 operator-(Fixed32 a, Fixed32 b) {
        return {lpl_saturate(int64_t{a.raw} - b.raw)};
    }
    friend LPL_HOST_DEVICE Fixed32 operator*(Fixed32 a, Fixed32 b) { return {lpl_fixed_mul(a.raw, b.raw)}; }
    friend LPL_HOST_DEVICE Fixed32 operator/(Fixed32 a, Fixed32 b) { return {lpl_fixed_div(a.raw, b.raw)}; }
};

/// The nearest Q.16 value to a number from outside, or nothing for NaN and for a magnitude over `limit`.
/// Scaling by a power of two is exact, so this gives the same bits on every machine.
constexpr std::optional<int64_t> to_q16(double value, double limit) {
    if (!(value >= -limit && value <= limit)) {
        return std::nullopt;
    }
    return static_cast<int64_t>(value * int{LPL_FIXED_ONE} + (value < 0 ? -0.5 : 0.5));
}

constexpr std::optional<Fixed32> to_fixed(double value) {
    const auto raw = to_q16(value, 32767);
    return raw ? std::optional(Fixed32{static_cast<int32_t>(*raw)}) : std::nullopt;
}

/// For people and for peers; never feed the result back into the step.
constexpr double to_double(int64_t q16) {
    return static_cast<double>(q16) / int{LPL_FIXED_ONE};
}

constexpr double to_double(Fixed32 value) {
    return to_double(value.raw);
}

consteval Fixed32 operator""_fx(long double value) {
    return *to_fixed(static_cast<double>(value));
}

consteval Fixed32 operator""_fx(unsigned long long value) {
    return *to_fixed(static_cast<double>(value));
}

/// Whole metres as a Q.16 world coordinate.
LPL_HOST_DEVICE constexpr int64_t metres(int64_t count) {
    return count * LPL_FIXED_ONE;
}

/// Zero for a negative value.
LPL_HOST_DEVICE inline Fixed32 sqrt(Fixed32 value) {
    return {value.raw <= 0
                ? 0
                : static_cast<int32_t>(lpl_isqrt(static_cast<uint64_t>(value.raw) << LPL_FIXED_BITS))};
}

/// In 2^-32 turns.
struct Angle {
    uint32_t raw = 0;
};

struct SinCos {
    Fixed32 sin;
    Fixed32 cos;
};

LPL_HOST_DEVICE inline SinCos sin_cos(Angle angle) {
    SinCos result;
    lpl_sin_cos(angle.raw, &result.sin.raw, &result.cos.raw);
    return result;
}

} // namespace lpl
