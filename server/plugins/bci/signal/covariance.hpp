#pragma once

#include "bci/samples.hpp"

#include <optional>

namespace lpl::bci {

/// Symmetric, with a row and a column for each channel.
struct Covariance {
    size_t size = 0;
    std::vector<double> values{};

    /// Each window's mean is removed, and the sums are divided by one less than its length.
    [[nodiscard]] static Covariance of(std::span<const Window> windows);
    [[nodiscard]] double at(size_t row, size_t column) const { return values[row * size + column]; }
    [[nodiscard]] Covariance among(std::span<const size_t> channels) const;
    /// Channels that are sums of others, as under a common average, make a covariance singular. This gives a
    /// close one that is not singular, unless all values are 0.
    [[nodiscard]] Covariance regularised() const;
};

struct Distances {
    /// The affine-invariant one: the root of the summed squares of the logarithms of the eigenvalues of
    /// reference⁻¹ other.
    double riemann;
    /// Of the other's samples from their mean, by the reference: the root of the mean square, over that of
    /// the channel count.
    double mahalanobis;
    /// 1 where the two are the same, and falling toward 0.
    double stability;
};

/// Nothing if either is singular.
[[nodiscard]] std::optional<Distances> distances(const Covariance& reference, const Covariance& other);

} // namespace lpl::bci
