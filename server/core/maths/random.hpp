#pragma once

#include "proto/fixed.h"

#include <cstdint>

namespace lpl {

LPL_HOST_DEVICE inline uint64_t mix64(uint64_t x) {
    return lpl_mix64(x);
}

/// A seeded stream that is the same on every platform, unlike the distributions of <random>. It is not
/// for secrets.
class Random {
public:
    explicit Random(uint64_t seed) : state_(mix64(seed)) {}
    /// A stream of its own for each (seed, tick, subject), so that no draw depends on who drew before.
    Random(uint64_t seed, uint64_t tick, uint64_t subject)
        : state_(mix64(mix64(mix64(seed + increment) + tick) + subject)) {}

    uint64_t next() { return mix64(state_ += increment); }
    /// In [0, bound).
    uint32_t below(uint32_t bound) { return static_cast<uint32_t>(((next() >> 32) * bound) >> 32); }
    /// In [low, high], which must span less than 2^32.
    int32_t between(int32_t low, int32_t high) {
        return static_cast<int32_t>(low + int64_t{below(static_cast<uint32_t>(int64_t{high} - low + 1))});
    }

private:
    static constexpr uint64_t increment = 0x9e3779b97f4a7c15;
    uint64_t state_;
};

} // namespace lpl
