#include "bci/signal/covariance.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <cassert>

namespace lpl::bci {
namespace {

using Matrix = Eigen::MatrixXd;

Eigen::Map<const Matrix> as_matrix(const Covariance& covariance) {
    const auto size = static_cast<Eigen::Index>(covariance.size);
    return {covariance.values.data(), size, size};
}

} // namespace

Covariance Covariance::of(std::span<const Window> windows) {
    const auto size = static_cast<Eigen::Index>(windows.size());
    Covariance covariance{windows.size(), std::vector<double>(windows.size() * windows.size())};
    if (!windows.empty()) {
        Matrix centred = Eigen::Map<const Matrix>(windows.front().data(), window_size, size);
        for (Eigen::Index channel = 0; channel < size; ++channel) {
            centred.col(channel).array() -= centred.col(channel).mean();
        }
        Eigen::Map<Matrix>(covariance.values.data(), size, size) =
            centred.transpose().lazyProduct(centred) / (window_size - 1);
    }
    return covariance;
}

Covariance Covariance::among(std::span<const size_t> channels) const {
    Covariance part{channels.size()};
    for (const size_t row : channels) {
        for (const size_t column : channels) {
            part.values.push_back(at(row, column));
        }
    }
    return part;
}

Covariance Covariance::regularised() const {
    Covariance sound = *this;
    const double added = 1e-6 * as_matrix(*this).trace();
    for (size_t channel = 0; channel < size; ++channel) {
        sound.values[channel * size + channel] += added / static_cast<double>(size);
    }
    return sound;
}

std::optional<Distances> distances(const Covariance& reference, const Covariance& other) {
    // Below this share of the largest, an eigenvalue is rounding.
    constexpr double rounding_share = 1e-13;
    const Eigen::LLT<Matrix> root(as_matrix(reference));
    if (reference.size == 0 || root.info() != Eigen::Success) {
        return std::nullopt;
    }
    assert(other.size == reference.size);
    Matrix whitened = as_matrix(other);
    root.matrixL().solveInPlace(whitened);
    whitened.transposeInPlace();
    root.matrixL().solveInPlace(whitened);
    const Eigen::ArrayXd ratios =
        Eigen::SelfAdjointEigenSolver<Matrix>(whitened, Eigen::EigenvaluesOnly).eigenvalues();
    if (!ratios.allFinite() || !(ratios.minCoeff() > rounding_share * ratios.maxCoeff())) {
        return std::nullopt;
    }
    const double riemann = std::sqrt(ratios.log().square().sum());
    const double mahalanobis = std::sqrt(ratios.mean());
    return Distances{riemann, mahalanobis,
                     std::exp(-(riemann / std::sqrt(static_cast<double>(reference.size)) +
                                std::abs(std::log(mahalanobis))) /
                              2)};
}

} // namespace lpl::bci
