#include "transport/on_link.hpp"

#include "transport/xdp/frame.hpp"

#include <catch2/catch.hpp>

#include <linux/if_packet.h>
#include <net/if.h>
#include <sys/socket.h>

namespace lpl::test {
namespace {

template <class T>
T required(Result<T> result) {
    if (!result) {
        FAIL(result.error().message);
    }
    return std::move(*result);
}

} // namespace

NetworkNamespace make_namespace() {
    return required(NetworkNamespace::create());
}

PrivateLink make_link(unsigned queues) {
    return required(PrivateLink::create(queues));
}

std::string shell(const NetworkNamespace& place, const std::string& script) {
    return required(place.run(script));
}

std::unique_ptr<Transport> open_in(const NetworkNamespace& place, TransportKind kind, const Address& at,
                                   const TransportOptions& options) {
    const NetworkNamespace::Visit visit(place);
    return open_kind(kind, at, options);
}

std::unique_ptr<Transport> open_in(const NetworkNamespace& place, std::string_view ip, uint16_t port) {
    return open_in(place, transport_kind::socket, address(ip, port));
}

Bytes frame(const Address& from, const Address& to, const Bytes& payload, uint8_t vlan) {
    const xdp::LinkHeader link{{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x81, 0, 0, vlan},
                               static_cast<uint8_t>(vlan == 0 ? 12 : 16)};
    std::array<uint8_t, xdp::max_frame_bytes> bytes{};
    return {bytes.begin(), bytes.begin() + xdp::write_frame(link, {to, payload, from}, 1, bytes)};
}

void inject(const PrivateLink& link, const std::vector<Bytes>& frames) {
    const NetworkNamespace::Visit visit(link.client);
    const Descriptor raw(socket(AF_PACKET, SOCK_RAW | SOCK_CLOEXEC, 0));
    sockaddr_ll to{};
    to.sll_family = AF_PACKET;
    to.sll_ifindex = static_cast<int>(if_nametoindex(PrivateLink::interface));
    for (const Bytes& bytes : frames) {
        REQUIRE(sendto(raw.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<const sockaddr*>(&to),
                       sizeof to) == std::ssize(bytes));
    }
}

} // namespace lpl::test
