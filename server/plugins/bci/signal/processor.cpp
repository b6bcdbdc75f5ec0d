#include "bci/signal/processor.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

namespace lpl::bci {
namespace {

using Kind = Biquad::Kind;

// In microvolts. A count of the Cyton's is 0.02.
constexpr double flat_range = 0.1;
constexpr double noisy_rms = 500;
constexpr double jump = 5000;
// What is not a number, or is absurd, is taken for this.
constexpr double absurd = 1e9;

constexpr double blink_s = 0.4;
// A clench is in the window for a moment before it shows, so concentration is given out this many readings
// late.
constexpr size_t held_back = 6;
// After that it goes back to neutral, so that a clench cannot keep a high value.
constexpr double longest_hold_s = 3;
constexpr double alert_over_rest = 4;
constexpr double least_deviation = 0.03;
constexpr double usual_s = 30;

Quality quality_of(const Window& window, double rail_uv) {
    const auto [low, high] = std::ranges::minmax(window);
    return std::max(-low, high) >= 0.999 * rail_uv ? Quality::railed
           : high - low < flat_range               ? Quality::flat
                                                   : Quality::good;
}

void average_good_channels(Reading& reading) {
    const std::vector<size_t> good = reading.good_channels();
    reading.window_concentration = reading.muscle = 0;
    for (const size_t channel : good) {
        reading.window_concentration +=
            reading.channels[channel].concentration() / static_cast<double>(good.size());
        reading.muscle += reading.channels[channel].muscle / static_cast<double>(good.size());
    }
}

} // namespace

std::vector<size_t> Reading::good_channels() const {
    std::vector<size_t> good;
    for (size_t channel = 0; channel < channels.size(); ++channel) {
        if (channels[channel].quality == Quality::good) {
            good.push_back(channel);
        }
    }
    return good;
}

Reading read_window(std::span<const Window> windows, double rate, const SignalSettings& settings,
                    int mains_hz) {
    Reading reading{std::vector<ChannelReading>(windows.size())};
    std::vector<Spectrum> spectra;
    std::vector<Spectrum> good;
    for (size_t channel = 0; channel < windows.size(); ++channel) {
        Quality& quality = reading.channels[channel].quality = quality_of(windows[channel], settings.rail_uv);
        const Spectrum& spectrum = spectra.emplace_back(windows[channel], rate);
        // Such as a ramp, or a column that counts.
        quality = quality == Quality::good && !(spectrum.power({alpha_band.low_hz, beta_band.high_hz}) > 0)
                      ? Quality::flat
                      : quality;
        if (quality == Quality::good) {
            good.push_back(spectrum);
        }
    }
    const int found = find_mains(good);
    reading.mains_hz = settings.mains_hz.value_or(found != 0 ? found : mains_hz);
    for (size_t channel = 0; channel < windows.size(); ++channel) {
        ChannelReading& one = reading.channels[channel];
        one.alpha = spectra[channel].power(alpha_band);
        one.beta = spectra[channel].power(beta_band);
        one.muscle = spectra[channel].power(muscle_band, reading.mains_hz);
    }
    average_good_channels(reading);
    return reading;
}

Processor::Processor(Format format, SignalSettings settings, std::optional<Calibration> calibration)
    : settings_(std::move(settings)), calibration_(std::move(calibration)),
      thinning_(std::max(static_cast<size_t>(format.rate / 250), size_t{1})),
      rate_(format.rate / static_cast<double>(thinning_)), usable_(format.channels),
      blinks_(format, settings_.forehead, settings_.blink_uv), windows_(format.channels),
      recent_(held_back, calibration_ ? calibration_->concentration_mean : 0.5) {
    // Together they are a Butterworth filter of the fourth order.
    const double smooth_hz = thinning_ > 1 ? 0.38 * rate_ : 0;
    channels_.assign(format.channels, {.smoothers = {Biquad(Kind::low_pass, smooth_hz, format.rate, 0.541),
                                                     Biquad(Kind::low_pass, smooth_hz, format.rate, 1.307)},
                                       .offset = {Kind::high_pass, 1, rate_}});
}

void Processor::keep(Channel& channel, double value) const {
    channel.raw[kept_ % window_size] = value;
    channel.clean[kept_ % window_size] = channel.steady++ == 0
                                             ? channel.hum.settle(channel.offset.settle(value))
                                             : channel.hum(channel.offset(value));
}

Processor::News Processor::add(std::span<const double> sample) {
    assert(sample.size() >= channels_.size());
    const bool is_kept = ++count_ % thinning_ == 0;
    for (size_t index = 0; index < channels_.size(); ++index) {
        Channel& channel = channels_[index];
        double value = std::abs(sample[index]) < absurd ? sample[index] : absurd;
        const bool jumped = std::abs(value - std::exchange(channel.last, value)) > jump || channel.is_new;
        channel.is_new = false;
        usable_[index] = !jumped && std::abs(value) < std::min(0.999 * settings_.rail_uv, absurd) &&
                         (reading_.channels.empty() || reading_.channels[index].quality != Quality::flat);
        channel.steady = jumped ? 0 : channel.steady;
        for (Biquad& smoother : channel.smoothers) {
            value = jumped ? smoother.settle(value) : smoother(value);
        }
        if (is_kept) {
            keep(channel, value);
        }
    }
    News news;
    if (blinks_.add(sample, usable_)) {
        blink_ends_ = kept_ + static_cast<size_t>(blink_s * rate_) + window_size;
        news.blink = !reading_.muscle_alert;
    }
    kept_ += is_kept ? 1 : 0;
    // Whenever that count of readings passes a whole number.
    const auto readings_by = [&](size_t kept) {
        return static_cast<size_t>(static_cast<double>(kept) * readings_per_second / rate_);
    };
    if (is_kept && kept_ >= window_size && readings_by(kept_) != readings_by(kept_ - 1)) {
        read();
        news.reading = &reading_;
    }
    return news;
}

void Processor::read() {
    for (size_t index = 0; index < channels_.size(); ++index) {
        const Window& ring = channels_[index].raw;
        std::ranges::rotate_copy(ring, ring.begin() + kept_ % window_size, windows_[index].begin());
    }
    Reading reading = read_window(windows_, rate_, settings_, reading_.mains_hz);
    // A covariance does not care for the order.
    std::ranges::transform(channels_, windows_.begin(), &Channel::clean);
    reading.covariance = Covariance::of(windows_);
    for (size_t index = 0; index < channels_.size(); ++index) {
        ChannelReading& one = reading.channels[index];
        one.rms = std::sqrt(reading.covariance.at(index, index));
        if (one.quality == Quality::good && (one.rms > noisy_rms || channels_[index].steady < window_size)) {
            one.quality = Quality::noisy;
        }
        if (reading.mains_hz != reading_.mains_hz) {
            channels_[index].hum = {Kind::notch, static_cast<double>(reading.mains_hz), rate_, 5};
            hum_ends_ = kept_ + window_size + static_cast<size_t>(rate_ / 4);
        }
    }
    average_good_channels(reading);
    judge(reading);
    compare(reading);
    reading_ = std::move(reading);
}

void Processor::judge(Reading& reading) {
    constexpr double step_s = 1 / readings_per_second;
    const double alert = calibration_ ? alert_over_rest * calibration_->muscle : settings_.muscle_alert;
    reading.muscle_alert = reading.muscle > alert;
    clench_ends_ = reading.muscle > alert / 2 ? kept_ + window_size / 3 : clench_ends_;
    reading.artefact = reading.good_channels().empty() || kept_ < hum_ends_ ? Artefact::no_signal
                       : kept_ < clench_ends_                               ? Artefact::muscle
                       : kept_ < blink_ends_                                ? Artefact::blink
                                                                            : Artefact::none;
    const double rest = calibration_ ? calibration_->concentration_mean : 0.5;
    const double share = 1 - std::exp(-step_s / settings_.smoothing_s);
    if (reading.artefact == Artefact::no_signal) {
        std::ranges::fill(recent_, rest);
    } else if (reading.artefact != Artefact::none && held_s_ == 0) {
        std::ranges::fill(recent_, double{recent_.front()});
    }
    held_s_ = reading.artefact == Artefact::none ? 0 : held_s_ + step_s;
    const double aim = held_s_ == 0               ? reading.window_concentration
                       : held_s_ > longest_hold_s ? rest
                                                  : recent_.back();
    recent_.push_back(std::lerp(recent_.back(), aim, share));
    recent_.pop_front();
    reading.concentration = recent_.front();
    const double spread =
        calibration_ ? 2 * std::max(calibration_->concentration_deviation, least_deviation) : 0.5;
    reading.normalised = std::clamp((reading.concentration - rest) / spread, -1.0, 1.0);
}

void Processor::compare(Reading& reading) {
    if (reading.artefact == Artefact::no_signal) {
        return;
    }
    std::vector<size_t> channels = reading.good_channels();
    if (calibration_) {
        // Places among the calibration's, and the channels that those are.
        std::vector<size_t> places;
        std::erase_if(channels, [&](size_t channel) {
            const auto found = std::ranges::find(calibration_->channels, channel);
            if (found != calibration_->channels.end()) {
                places.push_back(static_cast<size_t>(found - calibration_->channels.begin()));
            }
            return found == calibration_->channels.end();
        });
        reading.distances = distances(calibration_->covariance.among(places).regularised(),
                                      reading.covariance.among(channels).regularised());
        return;
    }
    const Covariance now = reading.covariance.among(channels).regularised();
    if (channels != usual_channels_) {
        usual_channels_ = std::move(channels);
        usual_ = now;
        usual_count_ = 0;
    }
    reading.distances = distances(usual_, now);
    if (reading.artefact == Artefact::none) {
        usual_count_ = std::min(usual_count_ + 1, usual_s * readings_per_second);
        std::ranges::transform(
            usual_.values, now.values, usual_.values.begin(),
            [&](double usual, double value) { return std::lerp(usual, value, 1 / usual_count_); });
    }
}

} // namespace lpl::bci
