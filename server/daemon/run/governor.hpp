#pragma once

#include "core/host/clock.hpp"

#include <array>
#include <string_view>

namespace lpl {

struct OverloadSettings {
    bool enabled = true;
    /// Shares of the time that ticks take.
    double shed_above = 0.9;
    double restore_below = 0.6;
    uint32_t shed_after_seconds = 3;
    uint32_t restore_after_seconds = 10;
};

/// What is given up, in order. Each includes those before it.
enum class Shedding : uint8_t { nothing, joins, background, snapshots };

[[nodiscard]] constexpr std::string_view to_string(Shedding shedding) {
    return std::array{"nothing", "joins", "background", "snapshots"}[static_cast<size_t>(shedding)];
}

/// Judges the load once a second, and sheds or restores one step when it has lasted. A single long tick is no
/// overload.
class Governor {
public:
    explicit Governor(uint64_t now_ns) : began_ns_(now_ns) {}

    /// Call it after each turn of the loop.
    void update(const OverloadSettings& settings, uint64_t work_ns, uint64_t now_ns);

    [[nodiscard]] Shedding shedding() const { return shedding_; }
    /// The share of the last whole second that ticks took.
    [[nodiscard]] double load() const { return load_; }

private:
    uint64_t began_ns_;
    uint64_t work_ns_ = 0;
    double load_ = 0;
    uint32_t high_seconds_ = 0;
    uint32_t low_seconds_ = 0;
    Shedding shedding_ = Shedding::nothing;
};

} // namespace lpl
