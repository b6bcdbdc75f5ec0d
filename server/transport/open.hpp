#pragma once

#include "transport/attempt.hpp"
#include "transport/options.hpp"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lpl {

enum class TransportKind : uint8_t { kmod, xdp, io_uring, socket };

/// Every kind, in the default order of preference.
inline constexpr std::array all_transport_kinds{TransportKind::kmod, TransportKind::xdp,
                                                TransportKind::io_uring, TransportKind::socket};

/// Those that need nothing set up, and no privilege.
inline constexpr std::array plain_transport_kinds{TransportKind::io_uring, TransportKind::socket};

/// As spelled in `net.transports`.
[[nodiscard]] std::string_view to_string(TransportKind kind);
/// Ignores case.
[[nodiscard]] std::optional<TransportKind> parse_transport_kind(std::string_view name);

struct PassedOver {
    TransportKind kind;
    Hindrance hindrance;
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
