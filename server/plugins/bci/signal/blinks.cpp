#include "bci/signal/blinks.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace lpl::bci {
namespace {

constexpr double swing_s = 0.08;
constexpr double settling_s = 0.6;
constexpr double drift_s = 1;
// The lid's way back is a swing too, with the other sign.
constexpr double way_back_s = 0.6;
// How many times the other channels' swing the forehead's must be. A jaw or a tugged cable moves them all.
constexpr double least_lead = 2.5;
// Of their mean swing, on each of the forehead's channels. An electrode that slips moves only its own.
constexpr double least_share = 0.6;
// A clench's noise has chance swings, from before the next reading can raise the alert.
constexpr double least_over_tremor = 2;
constexpr double tremor_s = 0.05;

} // namespace

BlinkDetector::BlinkDetector(Format format, const std::vector<size_t>& forehead, double threshold_uv)
    : rate_(format.rate), threshold_uv_(threshold_uv) {
    using Kind = Biquad::Kind;
    // Both hums go, with no need to know which is there, since a blink is far below them.
    const std::array notches{Biquad(Kind::notch, 50, rate_, 1), Biquad(Kind::notch, 60, rate_, 1)};
    for (size_t channel = 0; channel < format.channels; ++channel) {
        channels_.push_back({std::ranges::count(forehead, channel) != 0,
                             notches,
                             {Kind::low_pass, 20, rate_},
                             std::vector<double>(static_cast<size_t>(swing_s * rate_))});
    }
}

std::optional<double> BlinkDetector::swing_of(Channel& channel, double value) const {
    const auto through = [&](Biquad& filter, double in) {
        return channel.age == 0 ? filter.settle(in) : filter(in);
    };
    const double rough = through(channel.notches[1], through(channel.notches[0], value));
    value = through(channel.smoother, rough);
    channel.tremor += (std::abs(rough - value) - channel.tremor) / (tremor_s * rate_);
    double& before = channel.recent[channel.age % channel.recent.size()];
    const double change = value - std::exchange(before, value);
    const double swing = change - channel.drift;
    const double age_s = static_cast<double>(channel.age++) / rate_;
    // A plain mean at first, once the hum's start has rung out of both ends of the swing.
    if (const double counted_s = age_s - 2 * swing_s; counted_s > 0) {
        channel.drift += swing / std::max(std::min(counted_s, drift_s) * rate_, 1.0);
    }
    // A drift that stops is no swing.
    return age_s >= settling_s
               ? std::optional(std::clamp(swing, std::min(2 * change, 0.0), std::max(2 * change, 0.0)))
               : std::nullopt;
}

bool BlinkDetector::add(std::span<const double> sample, const std::vector<bool>& usable) {
    ++count_;
    double tremor = 0;
    foreheads_.clear();
    others_.clear();
    for (size_t index = 0; index < channels_.size(); ++index) {
        Channel& channel = channels_[index];
        if (!usable[index]) {
            channel.age = 0;
            channel.drift = 0;
        } else if (const std::optional<double> swing = swing_of(channel, sample[index]);
                   swing && channel.is_forehead) {
            foreheads_.push_back(*swing);
            tremor = std::max(tremor, channel.tremor);
        } else if (swing) {
            others_.push_back(std::abs(*swing));
        }
    }
    const double swing = std::reduce(foreheads_.begin(), foreheads_.end()) /
                         std::max(static_cast<double>(foreheads_.size()), 1.0);
    passed_ |= swing * sign_ <= 0;
    const bool is_way_back = swing * sign_ < 0 && static_cast<double>(count_ - began_) < way_back_s * rate_;
    if (std::abs(swing) < std::max(threshold_uv_, least_over_tremor * tremor) || !passed_ || is_way_back ||
        std::ranges::any_of(foreheads_, [&](double one) { return one / swing < least_share; })) {
        return false;
    }
    const auto middle = others_.begin() + std::ssize(others_) / 2;
    std::ranges::nth_element(others_, middle);
    if (!others_.empty() && std::abs(swing) < least_lead * *middle) {
        return false;
    }
    sign_ = std::copysign(1.0, swing);
    began_ = count_;
    passed_ = false;
    return true;
}

} // namespace lpl::bci
