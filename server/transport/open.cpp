#include "transport/open.hpp"

#include "transport/io_uring_transport.hpp"
#include "transport/kmod_transport.hpp"
#include "transport/socket_transport.hpp"
#include "transport/xdp/xdp_transport.hpp"

#include <algorithm>
#include <cctype>

namespace lpl {
namespace {

Attempt open_kind(TransportKind kind, const std::shared_ptr<UdpSocket>& socket,
                  const TransportOptions& options) {
    switch (kind) {
    case TransportKind::kmod:
        return open_kmod_transport(socket, options);
    case TransportKind::xdp:
        return open_xdp_transport(socket, options);
    case TransportKind::io_uring:
        return open_io_uring_transport(socket);
    case TransportKind::socket:
        return Running{open_socket_transport(socket)};
    }
    std::unreachable();
}

void note_shortfall(std::vector<std::string>& warnings, std::string_view direction, std::string_view sysctl,
                    size_t wanted_bytes, size_t granted_bytes) {
    if (granted_bytes < wanted_bytes) {
        warnings.push_back(
            fmt::format("the socket's {} buffer is {} KiB, not {} KiB, so bursts may be dropped "
                        "(raise the limit with 'sysctl {}={}')",
                        direction, granted_bytes / 1024, wanted_bytes / 1024, sysctl, wanted_bytes));
    }
}

} // namespace

std::string_view to_string(TransportKind kind) {
    switch (kind) {
    case TransportKind::kmod:
        return "kmod";
    case TransportKind::xdp:
        return "xdp";
    case TransportKind::io_uring:
        return "io_uring";
    case TransportKind::socket:
        return "socket";
    }
    std::unreachable();
}

std::optional<TransportKind> parse_transport_kind(std::string_view name) {
    const auto same_letter = [](unsigned char given, unsigned char known) {
        return std::tolower(given) == known;
    };
    for (const TransportKind kind : all_transport_kinds) {
        if (std::ranges::equal(name, to_string(kind), same_letter)) {
            return kind;
        }
    }
    return std::nullopt;
}

Result<OpenedTransport> open_transport(std::span<const TransportKind> kinds, const Address& address,
                                       const TransportOptions& options) {
    if (kinds.empty()) {
        return fail("no transport is listed ('socket' works on every host)");
    }
    // Every kind stands on the one bound socket, so an error about the address is met once, here.
    const auto socket = UdpSocket::open(address);
    if (!socket) {
        return std::unexpected(socket.error());
    }

    OpenedTransport opened;
    note_shortfall(opened.warnings, "receive", "net.core.rmem_max", options.receive_buffer_bytes,
                   (*socket)->set_receive_buffer(options.receive_buffer_bytes));
    note_shortfall(opened.warnings, "send", "net.core.wmem_max", options.send_buffer_bytes,
                   (*socket)->set_send_buffer(options.send_buffer_bytes));

    std::string reasons;
    for (const TransportKind kind : kinds) {
        Attempt attempt = open_kind(kind, *socket, options);
        if (attempt) {
            opened.transport = std::move(attempt->transport);
            opened.details = std::move(attempt->details);
            return opened;
        }
        reasons += fmt::format("{}: {}; ", to_string(kind), attempt.error().reason);
        opened.passed_over.push_back({kind, std::move(attempt.error())});
    }
    return fail("no listed transport works here: {}'socket' works on every host", reasons);
}

} // namespace lpl
