#include "transport/open.hpp"

#include "core/check.hpp"
#include "transport/threaded/threaded_transport.hpp"
#include "transport/udp_socket.hpp"

#include <algorithm>

namespace lpl {
namespace {

void note_shortfall(std::vector<std::string>& warnings, std::string_view direction, std::string_view sysctl,
                    size_t wanted_bytes, size_t granted_bytes) {
    if (granted_bytes < wanted_bytes) {
        warnings.push_back(
            fmt::format("the socket's {} buffer is {} KiB, not {} KiB, so bursts may be dropped "
                        "(raise the limit with 'sysctl {}={}')",
                        direction, granted_bytes / 1024, wanted_bytes / 1024, sysctl, wanted_bytes));
    }
}

void add_threads(OpenedTransport& opened, const std::shared_ptr<UdpSocket>& first,
                 const TransportOptions& options) {
    std::vector<std::shared_ptr<UdpSocket>> sockets{first};
    if (const auto others = first->split(options.threads)) {
        for (const std::shared_ptr<UdpSocket>& other : *others) {
            // A shortfall is the same as the first socket's, which has been reported.
            (void)other->set_receive_buffer(options.receive_buffer_bytes);
            (void)other->set_send_buffer(options.send_buffer_bytes);
            sockets.push_back(other);
        }
    } else {
        opened.warnings.push_back(
            fmt::format("one thread reads all datagrams, because the port cannot have several "
                        "sockets: {} (allow SO_REUSEPORT in the sandbox, or set net.threads to 1)",
                        others.error().message));
    }
    opened.transport = make_threaded_transport(std::move(opened.transport), sockets, options.threads / 2);
}

} // namespace

Result<OpenedTransport> open_transport(std::span<const TransportKind> kinds, const Address& address,
                                       const TransportOptions& options) {
    if (kinds.empty()) {
        return fail("no transport is listed ('socket' works on every host)");
    }
    if (options.threads < 1 || options.threads > max_lanes) {
        return fail("a transport's threads ({}) must be from 1 to {}", options.threads, max_lanes);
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
    for (const TransportKind& kind : kinds) {
        const auto declared = std::ranges::find(transport_table, kind, &TransportDeclaration::kind);
        LPL_CHECK(declared != transport_table.end());
        Attempt attempt = declared->open(*socket, options);
        if (attempt) {
            LPL_CHECK(attempt->transport->name() == kind.name);
            opened.transport = std::move(attempt->transport);
            opened.details = std::move(attempt->details);
            // kmod and XDP take their packets before any socket, and have their own ways to send.
            if (options.threads > 1 && std::ranges::count(plain_transport_kinds, kind) != 0) {
                add_threads(opened, *socket, options);
            }
            return opened;
        }
        reasons += fmt::format("{}: {}; ", kind.name, attempt.error().reason);
        opened.passed_over.push_back({kind, std::move(attempt.error())});
    }
    return fail("no listed transport works here: {}'socket' works on every host", reasons);
}

} // namespace lpl
