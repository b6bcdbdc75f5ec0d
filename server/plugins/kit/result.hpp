#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>

namespace lpl::kit {

/// An error is one line, which names the cause.
template <class T = void>
using Result = std::expected<T, std::string>;

template <class... Values>
[[nodiscard]] std::unexpected<std::string> fail(fmt::format_string<Values...> format, Values&&... values) {
    return std::unexpected(fmt::format(format, std::forward<Values>(values)...));
}

} // namespace lpl::kit
