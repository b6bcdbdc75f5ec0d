#include "bci/signal/spectrum.hpp"

#include <unsupported/Eigen/FFT>

#include <numbers>
#include <numeric>

namespace lpl::bci {
namespace {

const Window hann = [] {
    Window taper{};
    for (size_t index = 0; index < window_size; ++index) {
        taper[index] = 0.5 - 0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(index) / window_size);
    }
    return taper;
}();
constexpr double hann_energy = 3.0 / 8 * window_size;

} // namespace

Spectrum::Spectrum(const Window& window, double rate) : bin_hz(rate / window_size) {
    // Kept between calls, since the object caches its FFT plan.
    thread_local Eigen::FFT<double> fft({}, Eigen::FFT<double>::HalfSpectrum);
    const double mean = std::accumulate(window.begin(), window.end(), 0.0) / window_size;
    Window tapered;
    std::ranges::transform(window, hann, tapered.begin(),
                           [&](double value, double weight) { return (value - mean) * weight; });
    std::array<std::complex<double>, window_size> bins;
    fft.fwd(bins.data(), tapered.data(), window_size);
    for (size_t bin = 0; bin < density.size(); ++bin) {
        const double sides = bin == 0 || bin == window_size / 2 ? 1 : 2;
        density[bin] = sides * (bins[bin].real() * bins[bin].real() + bins[bin].imag() * bins[bin].imag()) /
                       (rate * hann_energy);
    }
}

double Spectrum::power(Band band, int mains_hz) const {
    // Four bins out, the taper lets through under a ten-thousandth of the hum.
    const double hum_range_hz = mains_hz != 0 ? 4.096 * bin_hz : 0;
    const auto first_from = [&](double hz) {
        return std::min(static_cast<size_t>(std::ceil(hz / bin_hz)), density.size());
    };
    double sum = 0;
    for (size_t bin = first_from(band.low_hz), end = first_from(band.high_hz); bin < end; ++bin) {
        sum += std::abs(static_cast<double>(bin) * bin_hz - mains_hz) >= hum_range_hz ? density[bin] : 0;
    }
    return sum * bin_hz;
}

int find_mains(std::span<const Spectrum> spectra) {
    // Muscles are broad, and so raise both alike.
    constexpr double clear_lead = 8;
    double at_50 = 0;
    double at_60 = 0;
    for (const Spectrum& spectrum : spectra) {
        at_50 += spectrum.power({48, 52});
        at_60 += spectrum.power({58, 62});
    }
    return at_50 > clear_lead * at_60 ? 50 : at_60 > clear_lead * at_50 ? 60 : 0;
}

} // namespace lpl::bci
