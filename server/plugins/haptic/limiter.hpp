#pragma once

namespace lpl::haptic {

struct Limits {
    float amplitude;
    /// In amplitudes a second.
    float slew;
    /// The most that the output's size may be on average, as a share of the amplitude.
    float duty;
};

/// The last stage of each output. Over any span of time, the output's size adds up to no more than the duty
/// allows for that span and `burst_seconds`.
class Limiter {
public:
    static constexpr float burst_seconds = 2;

    explicit Limiter(const Limits& limits) : limits_(limits), credit_(limits.duty * burst_seconds) {}

    [[nodiscard]] float step(float wanted, float seconds);
    /// Goes to 0 at once, whatever the slew.
    void cut() { level_ = 0; }

private:
    Limits limits_;
    /// The level is in amplitudes, and the credit in amplitudes times seconds.
    float level_ = 0;
    float credit_;
};

} // namespace lpl::haptic
