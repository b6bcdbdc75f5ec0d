#pragma once

#include "core/error.hpp"
#include "core/transport.hpp"

#include <array>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace lpl {

enum class TransportKind : uint8_t { io_uring, socket };

/// Every kind, in the default order of preference.
inline constexpr std::array all_transport_kinds{TransportKind::io_uring, TransportKind::socket};

/// As spelled in `net.transports`.
[[nodiscard]] std::string_view to_string(TransportKind kind);
/// Ignores case.
[[nodiscard]] std::optional<TransportKind> parse_transport_kind(std::string_view name);

struct TransportOptions {
    /// Datagrams wait in the kernel for the next tick, so this decides how large a burst or how long a
    /// stall passes without loss.
    size_t receive_buffer_bytes = size_t{4} << 20;
    /// A tick's output leaves faster than a network card takes it, and waits here.
    size_t send_buffer_bytes = size_t{4} << 20;
};

struct PassedOver {
    TransportKind kind;
    std::string reason; ///< With the remedy.
};

struct OpenedTransport {
    std::unique_ptr<Transport> transport;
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
