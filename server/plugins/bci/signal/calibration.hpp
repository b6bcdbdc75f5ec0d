#pragma once

#include "bci/signal/covariance.hpp"

namespace lpl::bci {

struct Reading;

/// How one person's signal is at rest.
struct Calibration {
    Format format;
    double concentration_mean = 0;
    double concentration_deviation = 0;
    double muscle = 0;
    /// The channels that were good for most of the time, and their covariance.
    std::vector<size_t> channels{};
    Covariance covariance{};

    /// It fails, and says what to do, if too few of the readings are clean.
    [[nodiscard]] static Result<Calibration> from(Format format, std::span<const Reading> readings);
    [[nodiscard]] static Result<Calibration> load(const std::string& path);
    /// It makes the folder, which only its owner may enter.
    [[nodiscard]] Result<> save(const std::string& path) const;
};

/// With no `folder`, it is in the user's own configuration.
[[nodiscard]] Result<std::string> calibration_path(const std::string& folder, const std::string& person);

} // namespace lpl::bci
