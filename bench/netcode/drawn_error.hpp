#pragma once

// How far what a client draws is from what the server had.

#include "world/world.hpp"

#include <array>
#include <optional>
#include <unordered_map>
#include <vector>

namespace lpl::bench {

/// In metres.
using TruePlace = std::array<double, 3>;

struct TrueSample {
    uint64_t tick = UINT64_MAX;
    TruePlace place{};
};

/// Where every entity was in each of the last ticks.
class TrueHistory {
public:
    /// Call it after every step, with the number of that step's tick.
    void record(const World& world, uint64_t tick);
    /// Interpolated between two ticks. Empty unless both are on record.
    [[nodiscard]] std::optional<TruePlace> place_at(uint64_t id, double tick) const;

private:
    static constexpr size_t kept_ticks = 64;

    std::unordered_map<uint64_t, std::array<TrueSample, kept_ticks>> tracks_;
};

/// Errors to the nearest 0.1 mm, in memory that does not grow with their number. Any over 10 m counts as
/// that.
class ErrorHistogram {
public:
    void add(double error_m);

    [[nodiscard]] uint64_t samples() const { return samples_; }
    /// The least error that this share of the samples does not exceed. 0 if there is none.
    [[nodiscard]] double quantile_mm(double share) const;

private:
    static constexpr double bins_per_mm = 10;
    static constexpr size_t last_bin = 100'000;

    std::vector<uint64_t> bins_ = std::vector<uint64_t>(last_bin + 1);
    uint64_t samples_ = 0;
};

} // namespace lpl::bench
