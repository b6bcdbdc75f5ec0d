#pragma once

namespace lpl::bench {

/// 0 where there is nothing to divide by, as in a very short run, because JSON has no NaN.
[[nodiscard]] constexpr double quotient(auto numerator, auto denominator) {
    return denominator > 0 ? static_cast<double>(numerator) / static_cast<double>(denominator) : 0;
}

} // namespace lpl::bench
