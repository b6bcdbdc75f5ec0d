#pragma once

#include "bci/samples.hpp"

namespace lpl::bci {

struct Band {
    double low_hz;
    /// It is not included.
    double high_hz;
};

inline constexpr Band alpha_band{8, 13};
inline constexpr Band beta_band{13, 30};
/// Schumacher's index is the mean of its power over the channels.
inline constexpr Band muscle_band{40, 70};

/// The periodogram of a window, less its mean and under a periodic Hann taper.
struct Spectrum {
    Spectrum(const Window& window, double rate);

    /// In µV², of the bins whose middles are in the band. With `mains_hz`, those near it are left out.
    [[nodiscard]] double power(Band band, int mains_hz = 0) const;

    double bin_hz;
    /// One-sided, in µV²/Hz.
    std::array<double, window_size / 2 + 1> density{};
};

/// 50 or 60, or 0 if neither stands out.
[[nodiscard]] int find_mains(std::span<const Spectrum> spectra);

} // namespace lpl::bci
