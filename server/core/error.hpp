#pragma once

#include <fmt/core.h>

#include <expected>
#include <string>
#include <utility>

namespace lpl {

/// One line for a person: where, what, and what to do. It allocates, so a steady tick reports refusals
/// with an enum and a counter instead.
struct Error {
    std::string message;
};

template <class T = void>
using Result = std::expected<T, Error>;

template <class... Args>
[[nodiscard]] std::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
    return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

} // namespace lpl
