#pragma once

#include "core/error.hpp"
#include "core/net/transport.hpp"

#include <memory>

namespace lpl {

struct Running {
    std::unique_ptr<Transport> transport;
    /// How it runs, for the log. May be empty.
    std::string details{};
};

/// Why a kind of transport does not work here.
struct Unavailable {
    std::string reason; ///< With the remedy.
    /// Nobody has set it up, which is no fault.
    bool not_set_up = false;
};

/// What comes of opening one kind.
using Attempt = std::expected<Running, Unavailable>;

template <class... Args>
[[nodiscard]] std::unexpected<Unavailable> unavailable_because(fmt::format_string<Args...> format,
                                                               Args&&... args) {
    return std::unexpected(Unavailable{fmt::format(format, std::forward<Args>(args)...)});
}

} // namespace lpl
