#include "e2e/harness/bots.hpp"
#include "transport/on_link.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

/// Sends a stream from the client's end to `port` at the server's, and returns whether all of it came.
bool tcp_flows(const PrivateLink& link, uint16_t port) {
    const auto socket_in = [](const NetworkNamespace& place) {
        const NetworkNamespace::Visit visit(place);
        return Descriptor(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
    };
    const Descriptor listener = socket_in(link.server);
    const Descriptor sender = socket_in(link.client);
    const sockaddr_in name{AF_INET, htons(port), {inet_addr(server_has.ipv4)}, {}};
    const auto* any = reinterpret_cast<const sockaddr*>(&name);
    REQUIRE((bind(listener.get(), any, sizeof name) == 0 && listen(listener.get(), 1) == 0));
    REQUIRE(connect(sender.get(), any, sizeof name) == 0);
    const Descriptor receiver(accept(listener.get(), nullptr, nullptr));

    const Bytes sent = numbered(0, 300'000);
    Bytes received(sent.size());
    size_t written = 0;
    size_t read = 0;
    wait_until([&] {
        written += std::max<ssize_t>(
            send(sender.get(), sent.data() + written, sent.size() - written, MSG_DONTWAIT), 0);
        read += std::max<ssize_t>(
            recv(receiver.get(), received.data() + read, sent.size() - read, MSG_DONTWAIT), 0);
        return read == sent.size();
    });
    return received == sent;
}

} // namespace

TEST_CASE("bots play through XDP over IPv4 and IPv6, while the link's other traffic flows") {
    const std::string mode = GENERATE("native", "generic");
    const PrivateLink link = make_link(2);
    // So that ARP and neighbour discovery have to get past the program too.
    shell(link.client, "ip neighbour flush dev link0 nud all");
    const NetworkNamespace::Visit at_server(link.server);
    const Daemon daemon({"net.listen=[::]:7777", "net.transports=xdp,socket", "net.xdp_interface=link0",
                         "net.xdp_mode=" + mode, "auth.allow_development_key=true", "plugins.load=arena",
                         "world.bodies=100"});
    CHECK_THAT(daemon.log(), Contains("xdp: link0 in " + mode + " mode") && Contains("bypass the firewall"));
    CHECK(daemon.metric("lpl_transport_info{transport=\"xdp\"}") == 1);

    std::optional<NetworkNamespace::Visit> at_client(link.client);
    Process over_ipv4(lplserverd({"bots", "--server", "192.0.2.7:7777", "--count", "6", "--json"}));
    Process over_ipv6(lplserverd({"bots", "--server", "[2001:db8::1]:7777", "--count", "4", "--json"}));
    at_client.reset();
    let_play(daemon, 10);

    CHECK(tcp_flows(link, 7777));
    const auto client = open_in(link.client, client_has.ipv4);
    const auto neighbour = open_in(link.server, server_has.ipv4, 7778);
    const auto payloads = numbered_run(50, 100);
    send_all(*client, neighbour->local_address(), payloads);
    CHECK(carry(expect(*neighbour, payloads.size()), payloads));

    send_all(*client, address(server_has.ipv4, 7777), {Bytes(3), Bytes(100), Bytes(100)});
    let_play(daemon, 10);
    CHECK(daemon.metric("lpl_packets_dropped_total{reason=\"malformed\"}") == 1);
    CHECK(daemon.metric("lpl_packets_dropped_total{reason=\"wrong_version\"}") == 2);
    CHECK(daemon.metric("lpl_packets_dropped_total{reason=\"send_failed\"}") == 0);
    CHECK(daemon.metric("lpl_packets_past_ring_total") == 0);
    check_played(over_ipv4, 6);
    check_played(over_ipv6, 4);
}
