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

/// Goes on with a value, or passes the error along. `next` gives a result, or a plain value or nothing to be
/// made one.
/// The std::expected of GCC 12 has neither and_then() nor transform().
template <class T, class E, class Next>
[[nodiscard]] auto then(std::expected<T, E> result, Next&& next) {
    const auto go_on = [&] {
        if constexpr (std::is_void_v<T>) {
            return next();
        } else {
            return next(std::move(*result));
        }
    };
    using Given = decltype(go_on());
    using Wrapped =
        std::conditional_t<requires { typename Given::unexpected_type; }, Given, std::expected<Given, E>>;
    if (!result) {
        return Wrapped(std::unexpect, std::move(result.error()));
    }
    if constexpr (std::is_void_v<Given>) {
        go_on();
        return Wrapped();
    } else {
        return Wrapped(go_on());
    }
}

} // namespace lpl
