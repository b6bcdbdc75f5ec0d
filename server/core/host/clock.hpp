#pragma once

#include <algorithm>
#include <cstdint>

namespace lpl {

inline constexpr uint64_t ns_per_ms = 1'000'000;
inline constexpr uint64_t ns_per_second = 1'000'000'000;

/// The host's time. The simulation step never sees it.
class Clock {
public:
    virtual ~Clock() = default;

    /// Monotonic, from an arbitrary origin.
    [[nodiscard]] virtual uint64_t now_ns() const = 0;
    /// Wall time, for token expiry only.
    [[nodiscard]] virtual uint64_t unix_seconds() const = 0;
    /// May return early when a signal arrives.
    virtual void sleep_until(uint64_t deadline_ns) = 0;
};

/// Real monotonic time, for measuring work. Anything that decides something takes a Clock.
[[nodiscard]] uint64_t stopwatch_ns();

class LinuxClock final : public Clock {
public:
    [[nodiscard]] uint64_t now_ns() const override { return stopwatch_ns(); }
    [[nodiscard]] uint64_t unix_seconds() const override;
    void sleep_until(uint64_t deadline_ns) override;
};

/// Virtual time, which passes only when told to.
class SimulatedClock final : public Clock {
public:
    explicit SimulatedClock(uint64_t start_unix_seconds = 1'800'000'000) : start_(start_unix_seconds) {}

    [[nodiscard]] uint64_t now_ns() const override { return now_ns_; }
    [[nodiscard]] uint64_t unix_seconds() const override { return start_ + now_ns_ / ns_per_second; }
    void sleep_until(uint64_t deadline_ns) override { now_ns_ = std::max(now_ns_, deadline_ns); }
    void advance(uint64_t duration_ns) { now_ns_ += duration_ns; }

private:
    uint64_t start_;
    uint64_t now_ns_ = 0;
};

} // namespace lpl
