#include "transport/open.hpp"

#include "core/check.hpp"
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

} // namespace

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
    for (const TransportKind& kind : kinds) {
        const auto declared = std::ranges::find(transport_table, kind, &TransportDeclaration::kind);
        LPL_CHECK(declared != transport_table.end());
        Attempt attempt = declared->open(*socket, options);
        if (attempt) {
            LPL_CHECK(attempt->transport->name() == kind.name);
            opened.transport = std::move(attempt->transport);
            opened.details = std::move(attempt->details);
            return opened;
        }
        reasons += fmt::format("{}: {}; ", kind.name, attempt.error().reason);
        opened.passed_over.push_back({kind, std::move(attempt.error())});
    }
    return fail("no listed transport works here: {}'socket' works on every host", reasons);
}

} // namespace lpl
