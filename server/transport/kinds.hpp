// Every transport that `net.transports` can name. docs/development.md shows how to add one.
#pragma once

#include "transport/attempt.hpp"
#include "transport/options.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <memory>
#include <optional>
#include <string_view>

namespace lpl {

class UdpSocket;

/// Names a transport. It holds no function, so that code which only reads settings links no transport.
struct TransportKind {
    /// As spelled in `net.transports`, in lower case.
    std::string_view name;

    friend constexpr bool operator==(const TransportKind&, const TransportKind&) = default;
};

struct TransportDeclaration {
    TransportKind kind;
    /// The socket is bound already. Where the transport cannot work on this host, this gives the reason and
    /// leaves the socket fit for the next kind.
    Attempt (*open)(const std::shared_ptr<UdpSocket>& socket, const TransportOptions& options);
};

/// The rings of lpl_kmod (proto/ring.h), attached to `socket`.
[[nodiscard]] Attempt open_kmod_transport(const std::shared_ptr<UdpSocket>& socket,
                                          const TransportOptions& options);
/// Steers the traffic of `socket` on one interface to an AF_XDP socket on each of the interface's queues.
[[nodiscard]] Attempt open_xdp_transport(const std::shared_ptr<UdpSocket>& socket,
                                         const TransportOptions& options);
/// Multishot receive into provided buffers, and batched sends. It needs Linux 6.0, and a sandbox may forbid
/// it.
[[nodiscard]] Attempt open_io_uring_transport(const std::shared_ptr<UdpSocket>& socket,
                                              const TransportOptions& options);
/// recvmmsg and sendmmsg, which every Linux host has.
[[nodiscard]] Attempt open_socket_transport(const std::shared_ptr<UdpSocket>& socket,
                                            const TransportOptions& options);

namespace transport_kind {

inline constexpr TransportKind kmod{"kmod"};
inline constexpr TransportKind xdp{"xdp"};
inline constexpr TransportKind io_uring{"io_uring"};
inline constexpr TransportKind socket{"socket"};

} // namespace transport_kind

/// Every transport, in order of preference. This order is the default of `net.transports`.
inline constexpr std::array transport_table{
    TransportDeclaration{transport_kind::kmod, open_kmod_transport},
    TransportDeclaration{transport_kind::xdp, open_xdp_transport},
    TransportDeclaration{transport_kind::io_uring, open_io_uring_transport},
    TransportDeclaration{transport_kind::socket, open_socket_transport},
};

inline constexpr auto all_transport_kinds = [] {
    std::array<TransportKind, transport_table.size()> kinds{};
    std::ranges::transform(transport_table, kinds.begin(), &TransportDeclaration::kind);
    return kinds;
}();

/// The kinds that need nothing set up, and no privilege.
inline constexpr std::array plain_transport_kinds{transport_kind::io_uring, transport_kind::socket};

inline constexpr auto transport_names = [] {
    std::array<std::string_view, all_transport_kinds.size()> names{};
    std::ranges::transform(all_transport_kinds, names.begin(), &TransportKind::name);
    return names;
}();

/// Ignores case.
[[nodiscard]] inline std::optional<TransportKind> parse_transport_kind(std::string_view name) {
    const auto same_letter = [](unsigned char given, unsigned char known) {
        return std::tolower(given) == known;
    };
    for (const TransportKind& kind : all_transport_kinds) {
        if (std::ranges::equal(name, kind.name, same_letter)) {
            return kind;
        }
    }
    return std::nullopt;
}

} // namespace lpl
