#pragma once

#include <span>
#include <string>
#include <vector>

namespace lpl::bci {

struct Chart {
    std::string title;
    std::string x_unit;
    double first_x;
    double x_step;
    /// Whether the y axis is logarithmic. Otherwise it goes from 0 to 1.
    bool is_logarithmic;
    /// NaN leaves a gap.
    std::vector<std::vector<double>> lines{};
    /// Places on x.
    std::vector<double> marks{};
};

/// The charts, one under another, as a PNG file's bytes.
[[nodiscard]] std::string plot(std::span<const Chart> charts);

} // namespace lpl::bci
