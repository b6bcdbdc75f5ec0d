#include "session/sessions.hpp"
#include "session/virtual_client.hpp"
#include "transport/open.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>
#include <cstdlib>
#include <fcntl.h>
#include <fmt/format.h>
#include <netdb.h>
#include <sched.h>
#include <thread>
#include <unistd.h>

using namespace lpl;
using namespace lpl::testing;

TEST_CASE("a client joins and leaves over its own socket, on IPv4 and IPv6") {
    const std::array kinds{transport_kind::socket};
    const auto transport =
        open_transport(kinds, address(GENERATE("127.0.0.1:0", "[::1]:0"))).value().transport;
    const std::string bound = to_string(transport->local_address());
    const char* const server = bound.c_str();
    // The sockets are real and the time is not, so a slow machine cannot cause a timeout.
    const SimulatedClock clock;
    const auto sessions = Sessions::create({}, tick_rate, clock, *transport).value();

    lpl_token_def grant = lpl_token_def_default();
    grant.now_unix_seconds = clock.unix_seconds();
    grant.servers = &server;
    grant.server_count = 1;
    const Bytes token = VirtualNetwork::mint(grant);
    lpl_client* client = nullptr;
    REQUIRE(lpl_client_create(nullptr, &client) == LPL_OK);
    REQUIRE(lpl_client_connect(client, token.data(), token.size(), 0) == LPL_OK);
    std::vector<PlayerInput> inputs;
    const auto serve_while = [&](auto waiting) {
        for (int round = 0; round < 10'000 && waiting(); ++round) {
            sessions->receive(1, inputs);
            sessions->flush();
            std::this_thread::sleep_for(std::chrono::milliseconds(1));
        }
    };
    serve_while([&] { return lpl_client_update(client, 0) == LPL_STATE_CONNECTING; });
    CHECK(lpl_client_state(client) == LPL_STATE_CONNECTED);

    lpl_client_destroy(client);
    serve_while([&] { return sessions->counters().leaves == 0; });
    CHECK(sessions->counters().leaves == 1);
}

namespace {

/// A server's host and a player's, each a new network namespace, joined by the links `wifi` and `cable`.
/// The calling thread is left on the player's, which has no address or route yet.
class TwoHosts {
public:
    explicit TwoHosts(bool ipv6) : ipv6_(ipv6) {
        REQUIRE(unshare(CLONE_NEWNET) == 0);
        // Not closed on exec, so that `ip` can name it.
        const int player_host = open("/proc/thread-self/ns/net", O_RDONLY);
        REQUIRE(unshare(CLONE_NEWNET) == 0);
        ip("link set lo up");
        for (const char* link : {"wifi", "cable"}) {
            ip(fmt::format("link add {0} up type veth peer name {0} netns /proc/self/fd/{1}", link,
                           player_host));
            add_address(link, 1);
        }
        const std::string server_ip = ipv6 ? "2001:db8::1" : "192.0.2.1";
        ip(fmt::format("address add {} dev lo", server_ip));
        server_.family = ipv6 ? LPL_ENDPOINT_IPV6 : LPL_ENDPOINT_IPV4;
        server_.port = 7777;
        REQUIRE(inet_pton(ipv6 ? AF_INET6 : AF_INET, server_ip.c_str(), server_.ip) == 1);
        addrinfo* local = nullptr;
        REQUIRE(getaddrinfo(server_ip.c_str(), "7777", nullptr, &local) == 0);
        socket_ = socket(local->ai_family, SOCK_DGRAM | SOCK_NONBLOCK, 0);
        // An IPv6 address is tentative for a moment after it is added.
        const int on = 1;
        REQUIRE(setsockopt(socket_, IPPROTO_IP, IP_FREEBIND, &on, sizeof on) == 0);
        REQUIRE(bind(socket_, local->ai_addr, local->ai_addrlen) == 0);
        freeaddrinfo(local);
        REQUIRE(setns(player_host, CLONE_NEWNET) == 0);
        close(player_host);
    }
    TwoHosts(const TwoHosts&) = delete;
    TwoHosts& operator=(const TwoHosts&) = delete;
    ~TwoHosts() {
        lpl_udp_destroy(udp_);
        close(socket_);
    }

    /// The route with the lowest metric wins.
    void plug_in(const std::string& link, int metric) const {
        ip(fmt::format("link set {} up", link));
        add_address(link, 2);
        ip(fmt::format("route add default via {} metric {}", address_on(link, 1), metric));
    }

    static void unplug(const std::string& link) {
        ip("address flush dev " + link);
        ip(fmt::format("link set {} down", link));
    }

    [[nodiscard]] bool send() { return lpl_udp_send(udp_, &server_, &serial_, 1); }

    /// Whether the server hears from the player's address on `link`, and its echo gets back.
    [[nodiscard]] bool talks_over(const std::string& link) {
        ++serial_;
        for (int round = 0; round < 1000; ++round) {
            (void)send();
            std::this_thread::sleep_for(std::chrono::milliseconds(10));
            echo_to(address_on(link, 2));
            for (uint8_t echo = 0; lpl_udp_receive(udp_, &echo, 1) == 1;) {
                if (echo == serial_) {
                    return true;
                }
            }
        }
        return false;
    }

private:
    static void ip(const std::string& arguments) {
        INFO("ip " << arguments);
        REQUIRE(std::system(("ip " + arguments).c_str()) == 0);
    }

    [[nodiscard]] std::string address_on(const std::string& link, int host) const {
        const char* const wifi = ipv6_ ? "2001:db8:1::" : "198.51.100.";
        const char* const cable = ipv6_ ? "2001:db8:2::" : "203.0.113.";
        return (link == "wifi" ? wifi : cable) + std::to_string(host);
    }

    void add_address(const std::string& link, int host) const {
        ip(fmt::format("address add {}/{} dev {} {}", address_on(link, host), ipv6_ ? 64 : 24, link,
                       ipv6_ ? "nodad" : ""));
    }

    void echo_to(const std::string& wanted_ip) const {
        sockaddr_storage storage{};
        auto* const from = reinterpret_cast<sockaddr*>(&storage);
        socklen_t from_bytes = sizeof storage;
        for (uint8_t byte = 0; recvfrom(socket_, &byte, 1, 0, from, &from_bytes) == 1;) {
            std::array<char, NI_MAXHOST> from_ip{};
            getnameinfo(from, from_bytes, from_ip.data(), from_ip.size(), nullptr, 0, NI_NUMERICHOST);
            if (from_ip.data() == wanted_ip) {
                sendto(socket_, &byte, 1, 0, from, from_bytes);
            }
        }
    }

    bool ipv6_;
    int socket_ = -1;
    lpl_endpoint server_{};
    lpl_udp* udp_ = lpl_udp_create();
    uint8_t serial_ = 0;
};

} // namespace

// Hidden, because it needs the right to make namespaces and never leaves them. ctest runs it as sdk_roaming.
TEST_CASE("the socket follows its host from one network to another", "[.][roaming]") {
    const bool ipv6 = GENERATE(false, true);
    CAPTURE(ipv6);
    TwoHosts hosts(ipv6);
    CHECK_FALSE(hosts.send());
    hosts.plug_in("wifi", 600);
    REQUIRE(hosts.talks_over("wifi"));

    SECTION("when the old address goes away first") {
        TwoHosts::unplug("wifi");
        CHECK_FALSE(hosts.send());
        hosts.plug_in("cable", 100);
        CHECK(hosts.talks_over("cable"));
    }
    SECTION("when the old address stays, so that no send fails") {
        hosts.plug_in("cable", 100);
        CHECK(hosts.talks_over("cable"));
        TwoHosts::unplug("cable");
        CHECK(hosts.talks_over("wifi"));
    }
}
