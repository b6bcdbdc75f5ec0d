#pragma once

#include <cmath>
#include <numbers>

namespace lpl::bci {

/// A filter of the second order, from the bilinear transform. One that is made by default changes nothing.
class Biquad {
public:
    enum class Kind { low_pass, high_pass, notch };

    Biquad() = default;
    /// The filter changes nothing if `hz` is 0, or at least half of the sample rate.
    Biquad(Kind kind, double hz, double rate, double quality = std::numbers::sqrt2 / 2) {
        if (hz == 0 || hz >= rate / 2) {
            return;
        }
        const double k = std::tan(std::numbers::pi * hz / rate);
        const double scale = 1 / (1 + k / quality + k * k);
        const double low = kind == Kind::high_pass ? 0 : k * k * scale;
        const double high = kind == Kind::low_pass ? 0 : scale;
        b0_ = b2_ = low + high;
        b1_ = 2 * (low - high);
        a1_ = 2 * (k * k - 1) * scale;
        a2_ = (1 - k / quality + k * k) * scale;
    }

    double operator()(double in) {
        const double out = b0_ * in + next_;
        next_ = b1_ * in - a1_ * out + after_;
        after_ = b2_ * in - a2_ * out;
        return out;
    }

    /// Sets the state as if the input had always been `in`, so that an offset of 60 mV does not ring for
    /// seconds. Gives the output.
    double settle(double in) {
        const double out = in * (b0_ + b1_ + b2_) / (1 + a1_ + a2_);
        after_ = b2_ * in - a2_ * out;
        next_ = out - b0_ * in;
        return out;
    }

private:
    double b0_ = 1, b1_ = 0, b2_ = 0, a1_ = 0, a2_ = 0;
    double next_ = 0, after_ = 0;
};

} // namespace lpl::bci
