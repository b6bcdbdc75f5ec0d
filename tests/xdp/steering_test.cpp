// What the XDP program takes, drops and leaves to the stack.

#include "proto/wire.h"
#include "transport/on_link.hpp"

#include <catch2/catch.hpp>

#include <netinet/in.h>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr uint16_t port = 7777;

Bytes packet(uint8_t type, size_t size, uint8_t version = LPL_WIRE_VERSION) {
    Bytes bytes = numbered(type, size);
    bytes[LPL_WIRE_VERSION_OFFSET] = version;
    bytes[LPL_WIRE_TYPE_OFFSET] = type;
    return bytes;
}

Bytes data() {
    return packet(LPL_PACKET_DATA, 64);
}

std::unique_ptr<Transport> open_xdp(const PrivateLink& link, XdpOptions options = {},
                                    std::string_view ip = "::") {
    options.interface = options.interface.empty() ? PrivateLink::interface : options.interface;
    return open_in(link.server, transport_kind::xdp, address(ip, port), {.ring_slots = 256, .xdp = options});
}

/// One packet goes there and back.
void exchange(Transport& client, Transport& server, std::string_view ip) {
    send_all(client, address(ip, port), {data()});
    const Received request = expect(server, 1)[0];
    CHECK(request.peer == client.local_address());
    send_all(server, request.peer, {numbered(1, 1200)}, request.local);
    const Received reply = expect(client, 1)[0];
    CHECK(reply.peer == address(ip, port));
    CHECK(reply.bytes == numbered(1, 1200));
}

uint64_t past_ring(const Transport& transport) {
    return transport.counters().received_past_ring + transport.counters().sent_past_ring;
}

} // namespace

TEST_CASE("what cannot be a client's packet is dropped in the kernel, and counted by reason") {
    const PrivateLink link = make_link();
    const auto server = open_xdp(link, {.mode = GENERATE(XdpMode::native, XdpMode::generic)});
    const std::vector good{packet(LPL_PACKET_DATA, 26), packet(LPL_PACKET_DATA, 1200),
                           packet(LPL_PACKET_REQUEST, 1138), packet(LPL_PACKET_RESPONSE, 1138),
                           packet(LPL_PACKET_REQUEST, 1000, LPL_WIRE_VERSION + 1)};
    for (const auto& [from, to] :
         {std::pair(client_has.ipv4, server_has.ipv4), std::pair(client_has.ipv6, server_has.ipv6)}) {
        const auto client = open_in(link.client, from);
        send_all(*client, address(to, port),
                 {Bytes{}, packet(LPL_PACKET_DATA, 25), packet(LPL_PACKET_REQUEST, 1129),
                  packet(LPL_PACKET_ACCEPT, 60), packet(LPL_PACKET_DATA | 0x10, 64),
                  packet(LPL_PACKET_DATA, 64, LPL_WIRE_VERSION + 1)});
        send_all(*client, address(to, port), good);
        CHECK(carry(expect(*server, good.size()), good));
    }
    CHECK(server->counters().dropped_malformed == 10);
    CHECK(server->counters().dropped_wrong_version == 2);
    CHECK(past_ring(*server) == 0);
}

TEST_CASE("one source's handshakes are limited, and nobody else pays for it") {
    const PrivateLink link = make_link();
    const auto server = open_xdp(link, {.hellos_per_source_per_second = 2});
    // The second is the first again: another port of an IPv4 address, or another host of an IPv6 /64.
    const auto [noisy, same, other, to] = GENERATE(table<std::string, std::string, std::string, std::string>(
        {{"198.51.100.1:1", "198.51.100.1:2", "198.51.100.2:1", server_has.ipv4},
         {"[2001:db8:1::1]:1", "[2001:db8:1::2]:1", "[2001:db8:2::1]:1", server_has.ipv6}}));
    const Address target = address(to, port);
    const Bytes request = packet(LPL_PACKET_REQUEST, 1138);
    std::vector<Bytes> frames;
    for (int i = 0; i < 25; ++i) {
        frames.push_back(frame(address(noisy), target, request));
        frames.push_back(frame(address(same), target, request));
    }
    inject(link, frames);
    std::vector<Received> through;
    REQUIRE(wait_until([&] {
        drain(*server, through);
        return through.size() + server->counters().dropped_source_rate_limit == frames.size();
    }));
    // A slow machine earns the source a few more.
    CHECK(through.size() >= 2);
    CHECK(through.size() < 20);

    inject(link, {frame(address(other), target, request), frame(address(noisy), target, data()),
                  frame(address(noisy), target, packet(LPL_PACKET_RESPONSE, 1138))});
    expect(*server, 3);
    CHECK(wait_until([&] {
        inject(link, {frame(address(noisy), target, request)});
        Datagram later;
        return server->receive({&later, 1}) == 1;
    }));
}

TEST_CASE("packets are taken from every queue") {
    const PrivateLink link = make_link(4);
    const auto server = open_xdp(link, {.mode = GENERATE(XdpMode::native, XdpMode::generic)});
    // The sender's hash of each flow picks its queue.
    for (int flow = 0; flow < 40; ++flow) {
        exchange(*open_in(link.client, client_has.ipv4), *server, server_has.ipv4);
    }
    CHECK(past_ring(*server) == 0);
}

TEST_CASE("other ports, addresses and VLANs, and impossible sources, are left to the stack") {
    const PrivateLink link = make_link();
    const auto server = open_xdp(link);
    const auto neighbour = open_in(link.server, "::", port + 1);
    const Address from = address(client_has.ipv4, 1);
    const Address from6 = address(client_has.ipv6, 1);
    const Address to = address(server_has.ipv4, port);
    Bytes cut = frame(from, to, data());
    cut.resize(cut.size() - 1);
    Bytes for_another_host = frame(from, to, data());
    for_another_host[5] = 9;
    inject(link,
           {frame(from, address("192.0.2.99", port), data()),
            frame(from6, address("2001:db8::99", port), data()),
            frame(from, address("127.0.0.1", port), data()), frame(from6, address("::1", port), data()),
            frame(address("127.0.0.1", 1), to, data()), frame(address("224.0.0.1", 1), to, data()),
            frame(address("::1", 1), address(server_has.ipv6, port), data()), frame(from, to, data(), 9), cut,
            for_another_host, frame(from, address(server_has.ipv4, port + 1), numbered(0, 3)),
            frame(from, to, packet(LPL_PACKET_DATA, 99))});
    CHECK(carry(expect(*server, 1), {packet(LPL_PACKET_DATA, 99)}));
    CHECK(carry(expect(*neighbour, 1), {numbered(0, 3)}));
}

TEST_CASE("a listener on one address leaves its port on the others alone") {
    const PrivateLink link = make_link();
    const auto server = open_xdp(link, {}, server_has.ipv4);
    const auto neighbour = open_in(link.server, server_has.second_ipv4, port);
    const auto client = open_in(link.client, client_has.ipv4);
    exchange(*client, *neighbour, server_has.second_ipv4);
    exchange(*client, *server, server_has.ipv4);
    CHECK(past_ring(*server) == 0);
}

TEST_CASE("what the program passes still reaches the daemon, through its socket") {
    const PrivateLink link = make_link();
    const auto server = open_xdp(link);
    SECTION("fragments") {
        const auto client = open_in(link.client, client_has.ipv4);
        exchange(*client, *server, server_has.ipv4);
        shell(link.client, "ip route add 192.0.2.1 dev link0 mtu lock 576");
        send_all(*client, address(server_has.ipv4, port), {packet(LPL_PACKET_DATA, 1200)});
        const Received request = expect(*server, 1)[0];
        send_all(*server, request.peer, {data()});
        expect(*client, 1);
    }
    SECTION("an address that was added after the start") {
        shell(link.server, "ip address add 192.0.2.50/24 dev link0");
        exchange(*open_in(link.client, client_has.ipv4), *server, "192.0.2.50");
    }
    SECTION("another interface") {
        exchange(*open_in(link.server, "127.0.0.1"), *server, "127.0.0.1");
    }
    CHECK(server->counters().received_past_ring == 1);
    CHECK(server->counters().sent_past_ring == 1);
}

TEST_CASE("a busy ring does not starve the socket") {
    const PrivateLink link = make_link();
    const auto server = open_xdp(link);
    const auto local = open_in(link.server, "127.0.0.1");
    send_all(*local, address("127.0.0.1", port), {data()});
    send_all(*open_in(link.client, client_has.ipv4), address(server_has.ipv4, port),
             std::vector(200, data()));
    const std::vector<Received> all = expect(*server, 201, 1);
    CHECK(std::ranges::find(all, local->local_address(), &Received::peer) - all.begin() < 50);
}

TEST_CASE("the firewall does not see what XDP takes") {
    const PrivateLink link = make_link();
    shell(link.server,
          "nft 'add table inet t; add chain inet t in { type filter hook input priority 0; policy drop; }'");
    exchange(*open_in(link.client, client_has.ipv4), *open_xdp(link), server_has.ipv4);
}

// Hidden, since the build host's kernel may have neither VLANs nor bonds. The emulated ones run them.
TEST_CASE("players on a VLAN are answered on it", "[.][drivers]") {
    const PrivateLink link = make_link();
    for (const auto& [place, host] : {std::pair(&link.server, 1), std::pair(&link.client, 2)}) {
        shell(
            *place,
            fmt::format(
                R"(ethtool -K link0 rxvlan off txvlan off rx-vlan-stag-hw-parse off tx-vlan-stag-hw-insert off
ip link add link link0 name one up type vlan id 100
ip link add link link0 name outer up type vlan protocol 802.1ad id 200
ip link add link outer name two up type vlan id 300
ip address add 198.51.100.{0}/24 dev one
ip address add 2001:db8:100::{0}/64 dev one nodad
ip address add 203.0.113.{0}/24 dev two)",
                host));
    }
    const auto server = open_xdp(link, {.mode = GENERATE(XdpMode::native, XdpMode::generic)});
    for (const std::string network : {"198.51.100.", "2001:db8:100::", "203.0.113.", "192.0.2."}) {
        exchange(*open_in(link.client, network + "2"), *server, network + "1");
    }
    CHECK(past_ring(*server) == 0);

    // With the tag taken off, as many cards do, the stack has to do the work.
    shell(link.client, "ethtool -K link0 txvlan on");
    exchange(*open_in(link.client, "198.51.100.2"), *server, "198.51.100.1");
}

TEST_CASE("a bond is served in generic mode", "[.][drivers]") {
    const PrivateLink link = make_link(4);
    shell(link.server, R"(ip address flush dev link0
ip link set link0 down
ethtool -K link0 gro on
ip link add both type bond mode active-backup
ip link set link0 master both
ip link set both up
ip address add 192.0.2.1/24 dev both)");
    REQUIRE(wait_until([&] { return link.client.run("ip link show link0 | grep 'state UP'").has_value(); }));
    const auto server = open_xdp(link, {.interface = "both"}, server_has.ipv4);
    for (int flow = 0; flow < 20; ++flow) {
        exchange(*open_in(link.client, client_has.ipv4), *server, server_has.ipv4);
    }
    CHECK(past_ring(*server) == 0);
}
