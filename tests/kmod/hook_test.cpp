// What the netfilter hook takes, and what it leaves alone.

#include "transport/on_link.hpp"
#include "transport/udp_socket.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>
#include <linux/filter.h>
#include <netinet/udp.h>
#include <poll.h>
#include <sched.h>
#include <sys/ioctl.h>

#include "proto/ring.h"

#include <atomic>
#include <fcntl.h>
#include <thread>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

constexpr uint16_t port = 7777;

std::unique_ptr<Transport> open_kmod(const NetworkNamespace& place, std::string_view ip = "::") {
    return open_in(place, transport_kind::kmod, address(ip, port), {.ring_slots = 256});
}

/// Sends one buffer that the kernel is to cut into datagrams of `segment_bytes`.
void send_segmented(const NetworkNamespace& place, const Address& to, const Bytes& bytes, int segment_bytes) {
    const NetworkNamespace::Visit visit(place);
    const auto socket = UdpSocket::open(address("[::]:0")).value();
    REQUIRE(setsockopt(socket->descriptor(), SOL_UDP, UDP_SEGMENT, &segment_bytes, sizeof segment_bytes) ==
            0);
    Envelope envelope{};
    msghdr message{};
    REQUIRE(socket->pack({to, {}}, envelope, message));
    envelope.payload = {const_cast<uint8_t*>(bytes.data()), bytes.size()};
    REQUIRE(sendmsg(socket->descriptor(), &message, 0) == std::ssize(bytes));
}

/// A socket that offers to share its port.
Descriptor bind_shared(const char* ip) {
    Descriptor descriptor(socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    const sockaddr_in name{AF_INET, htons(port), {inet_addr(ip)}, {}};
    REQUIRE(setsockopt(descriptor.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
    REQUIRE(bind(descriptor.get(), reinterpret_cast<const sockaddr*>(&name), sizeof name) == 0);
    return descriptor;
}

Descriptor attach_rings(const Descriptor& socket) {
    Descriptor device(open("/dev/" LPL_RING_DEVICE, O_RDWR | O_CLOEXEC));
    const lpl_ring_attach request{LPL_RING_VERSION, socket.get(), 16, 16};
    REQUIRE(ioctl(device.get(), LPL_IOC_ATTACH, &request) == 0);
    return device;
}

bool is_readable(const Descriptor& descriptor) {
    pollfd request{descriptor.get(), POLLIN, 0};
    return poll(&request, 1, 0) == 1;
}

} // namespace

TEST_CASE("senders on two CPUs share the ring, and nothing is lost, torn or reordered") {
    const NetworkNamespace place = make_namespace();
    const auto server = open_kmod(place);
    constexpr uint32_t each = 10'000;
    const auto payloads = numbered_run(61, 300);
    std::array<std::atomic<uint32_t>, 2> received{};
    std::atomic<int> pinned = 0;
    std::vector<std::jthread> senders;
    for (const uint16_t cpu : {uint16_t{0}, uint16_t{1}}) {
        // Loopback runs the hook on the sender's CPU.
        senders.emplace_back(
            [&, cpu, client = open_in(place, "127.0.0.1", 1000 + cpu)](const std::stop_token& stop) {
                cpu_set_t only{};
                CPU_SET(cpu, &only);
                pinned += sched_setaffinity(0, sizeof only, &only) == 0;
                const Address to = address("127.0.0.1", port);
                for (uint32_t sent = 0; sent < each && !stop.stop_requested();) {
                    if (sent - received[cpu] >= 96) {
                        usleep(200);
                        continue;
                    }
                    const Datagram datagram{to, payloads[(sent++ + cpu) % payloads.size()]};
                    client->send({&datagram, 1});
                }
            });
    }
    size_t wrong = 0;
    std::array<Datagram, 64> batch;
    CHECK(wait_until([&] {
        while (const size_t count = server->receive(batch)) {
            for (const Datagram& datagram : std::span(batch).first(count)) {
                const size_t cpu = datagram.peer.port - 1000U;
                const Bytes& due = payloads[(received.at(cpu)++ + cpu) % payloads.size()];
                wrong += datagram.bytes.size() != due.size() ||
                         std::memcmp(datagram.bytes.data(), due.data(), due.size()) != 0;
            }
        }
        return received[0] == each && received[1] == each;
    }));
    CHECK(pinned == 2);
    CHECK(wrong == 0);
    CHECK(server->counters().received_past_ring == 0);
}

TEST_CASE("a wrong checksum is dropped and counted, and IPv4 may have none") {
    const PrivateLink link = make_link();
    const auto server = open_kmod(link.server);
    const Bytes good = frame(address(client_has.ipv4, 1), address(server_has.ipv4, port), numbered(0, 101));
    const Bytes good6 = frame(address(client_has.ipv6, 1), address(server_has.ipv6, port), numbered(0, 101));
    const auto damaged = [](Bytes bytes) {
        bytes.back() ^= 1;
        return bytes;
    };
    Bytes unchecked = good;
    unchecked[udp_over_ipv4_offset + 6] = unchecked[udp_over_ipv4_offset + 7] = 0;
    inject(link, {damaged(good), damaged(good6), good, good6, unchecked});
    CHECK(carry(expect(*server, 3), std::vector(3, numbered(0, 101))));
    CHECK(server->counters().dropped_checksum == 2);
    CHECK(server->counters().received_past_ring == 0);
}

TEST_CASE("merged datagrams are taken apart, and fragments come whole") {
    const PrivateLink link = make_link();
    const auto server = open_kmod(link.server);
    const Bytes whole = numbered(0, 9 * 1000 + 77);
    std::vector<Bytes> parts;
    for (auto next = whole.begin(); next != whole.end(); next += std::ssize(parts.back())) {
        parts.emplace_back(next, next + std::min<ptrdiff_t>(1000, whole.end() - next));
    }
    // The firewall's count shows that they reached the hook as one.
    const auto merged_on = [&](const char* ip) {
        shell(
            link.server,
            R"(nft 'flush ruleset; add table inet t; add chain inet t in { type filter hook input priority 0; }
add rule inet t in udp dport 7777 counter')");
        send_segmented(link.client, address(ip, port), whole, 1000);
        CHECK(carry(expect(*server, parts.size()), parts));
        CHECK_THAT(shell(link.server, "nft list ruleset"), Contains("packets 1 "));
    };
    // By the sender, in pages.
    merged_on(server_has.ipv4);
    merged_on(server_has.ipv6);
    // By GRO, as a list of packets.
    shell(link.client, "ethtool -K link0 tx-udp-segmentation off tso off");
    shell(link.server, "ethtool -K link0 gro on rx-gro-list on");
    merged_on(server_has.ipv4);
    merged_on(server_has.ipv6);

    shell(link.client, "ip route add 192.0.2.1 dev link0 mtu lock 576");
    send_all(*open_in(link.client, client_has.ipv4), address(server_has.ipv4, port), {numbered(1, 1200)});
    CHECK(carry(expect(*server, 1), {numbered(1, 1200)}));
    CHECK(server->counters().received_past_ring == 0);
}

TEST_CASE("other ports, addresses and namespaces, and forwarded traffic, are left alone") {
    const PrivateLink link = make_link();
    const NetworkNamespace beyond = make_namespace();
    shell(link.server, fmt::format(R"(ip link add next up type veth peer name next netns {}
ip address add 198.51.100.1/24 dev next
echo 1 >/proc/sys/net/ipv4/ip_forward)",
                                   beyond.path()));
    shell(beyond, "ip link set next up; ip address add 198.51.100.2/24 dev next; ip route add default via "
                  "198.51.100.1");
    shell(link.client, "ip route add default via 192.0.2.1");

    const bool wildcard = GENERATE(true, false);
    const auto server = open_kmod(link.server, wildcard ? "0.0.0.0" : server_has.ipv4);
    const auto client = open_in(link.client, "::");
    const auto reaches = [&](const NetworkNamespace& place, const char* ip, uint16_t at) {
        const auto other = open_in(place, ip, at);
        // The first may go while the link is still coming up.
        return wait_until([&] {
            send_all(*client, other->local_address(), {numbered(0, 5)});
            Datagram datagram;
            return other->receive({&datagram, 1}) == 1;
        });
    };
    CHECK(reaches(link.server, server_has.ipv4, port + 1));
    CHECK(reaches(link.server, server_has.ipv6, port));
    CHECK((wildcard || reaches(link.server, server_has.second_ipv4, port)));
    CHECK(reaches(link.client, "127.0.0.1", port));
    CHECK(reaches(beyond, "198.51.100.2", port));

    send_all(*client, address(server_has.ipv4, port), {numbered(1, 5)});
    CHECK(carry(expect(*server, 1), {numbered(1, 5)}));
}

TEST_CASE("rings get only what their socket would have, and only while they are attached") {
    const NetworkNamespace place = make_namespace();
    const NetworkNamespace::Visit visit(place);
    const auto client = open_in(place, "127.0.0.1");
    const Descriptor wide = bind_shared("0.0.0.0");
    const Descriptor exact = bind_shared("127.0.0.1");
    Descriptor rings = attach_rings(wide);

    send_all(*client, address("127.0.0.1", port), {numbered(0, 5)});
    CHECK(wait_until([&] { return is_readable(exact); }));
    CHECK_FALSE(is_readable(rings));

    SECTION("the socket's own filter applies") {
        sock_filter refuse = BPF_STMT(BPF_RET | BPF_K, 0);
        const sock_fprog filter{1, &refuse};
        REQUIRE(setsockopt(wide.get(), SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof filter) == 0);
        send_all(*client, address("127.0.0.2", port), {numbered(0, 5)});
        usleep(100'000);
        CHECK_FALSE(is_readable(rings));
    }
    SECTION("the socket gets its traffic back") {
        send_all(*client, address("127.0.0.2", port), {numbered(0, 5)});
        CHECK(wait_until([&] { return is_readable(rings); }));
        CHECK_FALSE(is_readable(wide));
        rings = Descriptor();
        send_all(*client, address("127.0.0.2", port), {numbered(0, 5)});
        CHECK(wait_until([&] { return is_readable(wide); }));
    }
}

TEST_CASE("the firewall applies in both directions, even from a late chain") {
    const PrivateLink link = make_link();
    const auto server = open_kmod(link.server);
    shell(link.server, R"(nft 'add table inet t
add chain inet t in { type filter hook input priority 1000000; }
add chain inet t out { type filter hook output priority 0; }
add rule inet t in udp sport 1001 drop
add rule inet t out udp dport 1001 drop')");
    for (const auto& [from, to] :
         {std::pair(client_has.ipv4, server_has.ipv4), std::pair(client_has.ipv6, server_has.ipv6)}) {
        const auto banned = open_in(link.client, from, 1001);
        const auto welcome = open_in(link.client, from, 1002);
        send_all(*banned, address(to, port), {numbered(1, 5)});
        send_all(*welcome, address(to, port), {numbered(2, 5)});
        CHECK(carry(expect(*server, 1), {numbered(2, 5)}));

        send_all(*server, banned->local_address(), {numbered(3, 5)});
        send_all(*server, welcome->local_address(), {numbered(4, 5)});
        expect(*welcome, 1);
        expect(*banned, 0);
    }
    CHECK(server->counters().dropped_send == 2);
    CHECK(server->counters().received_past_ring == 0);
}

TEST_CASE("NAT and rules on a connection's state work, whichever was set up first") {
    const PrivateLink link = make_link();
    const bool rings_first = GENERATE(true, false);
    std::unique_ptr<Transport> server = rings_first ? open_kmod(link.server) : nullptr;
    shell(link.server, R"(nft 'add table inet t
add chain inet t pre { type nat hook prerouting priority -100; }
add chain inet t out { type filter hook output priority 0; policy drop; }
add rule inet t pre udp dport 443 redirect to :7777
add rule inet t out ct state established accept')");
    server = rings_first ? std::move(server) : open_kmod(link.server);

    const auto client = open_in(link.client, client_has.ipv4);
    const Address front = address(server_has.ipv4, 443);
    for (int round = 0; round < 5; ++round) {
        send_all(*client, front, {numbered(0, 5)});
        const Received request = expect(*server, 1)[0];
        send_all(*server, request.peer, {numbered(1, 5)}, request.local);
        CHECK(expect(*client, 1)[0].peer == front);
    }
    // A flow's first packet may have to pass conntrack.
    CHECK(server->counters().received_past_ring <= 1);
}
