#pragma once

#include "kit/result.hpp"

#include <array>
#include <span>
#include <vector>

namespace lpl::bci {

using namespace kit;
// Named here, so that they are not ambiguous in a program that also has lpl::fail and lpl::Result.
using kit::fail;
using kit::Result;

inline constexpr size_t window_size = 256;
/// One channel's samples, oldest first, in microvolts.
using Window = std::array<double, window_size>;

struct Format {
    static constexpr size_t max_channels = 64;
    static constexpr double least_rate = 100;
    static constexpr double most_rate = 20'000;

    size_t channels = 0;
    double rate = 0;

    [[nodiscard]] Result<> check() const {
        if (channels == 0 || channels > max_channels) {
            return fail("it has {} channels, and there can be 1 to {}", channels, max_channels);
        }
        if (!(rate >= least_rate && rate <= most_rate)) {
            return fail("it has {} samples a second, and there must be {} to {}", rate, least_rate,
                        most_rate);
        }
        return {};
    }
    friend bool operator==(const Format&, const Format&) = default;
};

/// Microvolts, a row for each sample.
struct Samples {
    Format format;
    std::vector<double> values{};
    /// The samples that the headset's counter shows to be missing.
    uint64_t lost = 0;

    [[nodiscard]] size_t rows() const { return values.size() / format.channels; }
    [[nodiscard]] std::span<const double> row(size_t index) const {
        return std::span(values).subspan(index * format.channels, format.channels);
    }
    [[nodiscard]] std::vector<Window> windows(size_t first_row) const {
        std::vector<Window> all(format.channels);
        for (size_t index = 0; index < window_size * format.channels; ++index) {
            all[index % format.channels][index / format.channels] =
                values[first_row * format.channels + index];
        }
        return all;
    }
};

} // namespace lpl::bci
