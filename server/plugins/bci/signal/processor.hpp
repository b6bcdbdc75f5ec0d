#pragma once

#include "bci/signal/blinks.hpp"
#include "bci/signal/calibration.hpp"
#include "bci/signal/spectrum.hpp"

#include <deque>

namespace lpl::bci {

enum class Quality : uint8_t { good, noisy, flat, railed };
inline constexpr std::array<const char*, 4> quality_names{"good", "noisy", "flat", "railed"};

/// Why a window does not count toward concentration.
enum class Artefact : uint8_t { none, blink, muscle, no_signal };
inline constexpr std::array<const char*, 4> artefact_names{"none", "blink", "muscle", "no signal"};

struct SignalSettings {
    /// The frequency of the mains hum to remove, or 0 for none. If it is not given, it is detected.
    std::optional<int> mains_hz{};
    std::vector<size_t> forehead{0, 1};
    double blink_uv = 60;
    /// Without a calibration, in µV².
    double muscle_alert = 200;
    /// The Cyton's, at its usual gain.
    double rail_uv = 187'500;
    double smoothing_s = 1;
};

/// Powers are in µV².
struct ChannelReading {
    Quality quality = Quality::good;
    double alpha = 0;
    double beta = 0;
    double muscle = 0;
    /// Over the window, with the offset, the drift and the hum taken out.
    double rms = 0;

    [[nodiscard]] double concentration() const { return beta / (alpha + beta); }
};

struct Reading {
    std::vector<ChannelReading> channels;
    int mains_hz = 0;
    /// These two are means over the good channels.
    double window_concentration = 0;
    double muscle = 0;
    /// Of all the channels, filtered as for the RMS.
    Covariance covariance{};

    // The rest takes earlier windows into account.
    bool muscle_alert = false;
    Artefact artefact = Artefact::none;
    /// Smoothed, and held through artefacts.
    double concentration = 0.5;
    /// The same from -1 to 1, where 0 is the person's rest. It is what the game gets.
    double normalised = 0;
    /// Of the good channels, from the calibration or else from the last half minute.
    std::optional<Distances> distances{};

    [[nodiscard]] std::vector<size_t> good_channels() const;
};

/// All that one window's spectra say. `mains_hz` is what is assumed if the settings leave it open and no hum
/// stands out.
[[nodiscard]] Reading read_window(std::span<const Window> windows, double rate,
                                  const SignalSettings& settings, int mains_hz = 0);

/// Turns a stream of samples into blinks, and into about 20 readings a second.
class Processor {
public:
    static constexpr double readings_per_second = 20;

    struct News {
        bool blink = false;
        /// Null if there is no new one. It is good until the next call.
        const Reading* reading = nullptr;
    };

    /// The format must pass its check, and be the calibration's.
    Processor(Format format, SignalSettings settings, std::optional<Calibration> calibration = {});

    [[nodiscard]] News add(std::span<const double> sample);

private:
    struct Channel {
        /// Low-pass filters against aliasing, where samples are left out.
        std::array<Biquad, 2> smoothers{};
        Biquad offset{};
        Biquad hum{};
        double last = 0;
        /// In kept samples: since it last jumped, as when an electrode comes off.
        size_t steady = 0;
        bool is_new = true;
        Window raw{};
        Window clean{};
    };

    void keep(Channel& channel, double value) const;
    void read();
    void judge(Reading& reading);
    void compare(Reading& reading);

    SignalSettings settings_;
    std::optional<Calibration> calibration_;
    /// One sample in this many is kept, so that a window is half a second or longer.
    size_t thinning_;
    double rate_;
    std::vector<Channel> channels_;
    std::vector<bool> usable_;
    BlinkDetector blinks_;
    size_t count_ = 0;
    size_t kept_ = 0;
    /// In kept samples: when the latest blink has left the window, and the hum from before it was found.
    size_t blink_ends_ = 0;
    size_t hum_ends_ = 0;
    /// The same for the faint end of a clench.
    size_t clench_ends_ = 0;

    Reading reading_;
    std::vector<Window> windows_;
    /// The latest smoothed values, oldest first.
    std::deque<double> recent_;
    double held_s_ = 0;
    Covariance usual_;
    std::vector<size_t> usual_channels_;
    double usual_count_ = 0;
};

} // namespace lpl::bci
