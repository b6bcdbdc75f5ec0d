#pragma once

#include "bci/samples.hpp"

#include <cmath>
#include <numbers>
#include <random>

namespace lpl::bci {

/// Eight channels like a Cyton's, with large offsets and hum. Amplitudes are in microvolts, and can be
/// changed between samples.
struct Synthetic {
    static constexpr size_t channels = 8;
    static constexpr double blink_s = 0.3;

    double rate = 250;
    double alpha = 10;
    double beta = 10;
    double hum = 200;
    double hum_hz = 50;
    /// The deviation of white noise. A clench is about 60.
    double noise = 2;
    double blink_uv = 180;
    /// When the latest blink began.
    double blink_at_s = -1;
    size_t count = 0;
    std::mt19937 random{1};

    [[nodiscard]] double now_s() const { return static_cast<double>(count) / rate; }

    std::array<double, channels> next() {
        const double angle = 2 * std::numbers::pi * now_s();
        const double blink_done = (now_s() - blink_at_s) / blink_s;
        const double lid =
            blink_done >= 0 && blink_done < 1 ? std::pow(std::sin(std::numbers::pi * blink_done), 2) : 0;
        std::array<double, channels> sample{};
        for (size_t channel = 0; channel < channels; ++channel) {
            const auto own = static_cast<double>(channel);
            sample[channel] =
                60'000 - 11'000 * own + alpha * std::sin((9.5 + own / 4) * angle) +
                beta * std::sin((17 + own) * angle + own) + hum * std::sin(hum_hz * angle + own / 8) +
                noise * std::normal_distribution()(random) - blink_uv * lid * (channel < 2 ? 1 : 0.1);
        }
        ++count;
        return sample;
    }
};

} // namespace lpl::bci
