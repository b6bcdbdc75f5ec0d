#pragma once

#include "transport/kinds.hpp"

#include <memory>
#include <span>
#include <string>
#include <vector>

namespace lpl {

struct PassedOver {
    TransportKind kind;
    Unavailable unavailable;
};

struct OpenedTransport {
    std::unique_ptr<Transport> transport;
    /// How it runs, for the log. May be empty.
    std::string details;
    std::vector<PassedOver> passed_over;
    /// What works less well than was asked for, each with its remedy.
    std::vector<std::string> warnings;
};

/// Binds `address` and opens the first of `kinds` that this host supports. [::] also takes IPv4. A port
/// that is busy or an address that the host lacks is an error whatever the kinds, as is a list of which
/// none works. Call it on the thread that will use the transport.
[[nodiscard]] Result<OpenedTransport> open_transport(std::span<const TransportKind> kinds,
                                                     const Address& address,
                                                     const TransportOptions& options = {});

} // namespace lpl
