#pragma once

#include "bci/samples.hpp"
#include "bci/signal/biquad.hpp"

#include <optional>

namespace lpl::bci {

/// Finds the start of a blink: a smooth swing within 80 ms, of either sign, on all the forehead's channels
/// and little on the others.
class BlinkDetector {
public:
    BlinkDetector(Format format, const std::vector<size_t>& forehead, double threshold_uv);

    /// A channel that is not `usable` starts afresh, and is left out. True once for each blink.
    [[nodiscard]] bool add(std::span<const double> sample, const std::vector<bool>& usable);

private:
    struct Channel {
        bool is_forehead;
        std::array<Biquad, 2> notches;
        Biquad smoother;
        std::vector<double> recent;
        /// The recent size of what the smoother takes out, which is mostly muscle.
        double tremor = 0;
        /// The swing that lasts, which is an electrode's settling.
        double drift = 0;
        size_t age = 0;
    };

    /// Nothing until the channel has settled.
    [[nodiscard]] std::optional<double> swing_of(Channel& channel, double value) const;

    double rate_;
    double threshold_uv_;
    std::vector<Channel> channels_;
    std::vector<double> foreheads_;
    std::vector<double> others_;
    size_t count_ = 0;
    /// Of the latest blink, and whether its swing has passed.
    double sign_ = 0;
    size_t began_ = 0;
    bool passed_ = true;
};

} // namespace lpl::bci
