#include "transport/open.hpp"

#include <catch2/catch.hpp>

#include <arpa/inet.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

using namespace lpl;

namespace {

Address any_loopback_port() {
    return parse_address("127.0.0.1:0").value();
}

/// Runs `work` on a thread where one system call fails, as it does under a container's seccomp profile.
/// The filter ends with the thread.
template <class Work>
void with_system_call_failing(unsigned number, unsigned error, Work work) {
    bool filtered = false;
    std::thread([&] {
        sock_filter program[] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(seccomp_data, nr)),
                                 BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, number, 0, 1),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | error),
                                 BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
        const sock_fprog filter{std::size(program), program};
        filtered = prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
                   prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0;
        if (filtered) {
            work();
        }
    }).join();
    REQUIRE(filtered);
}

bool hears_itself(Transport& transport) {
    const uint8_t byte = 42;
    Datagram datagram{transport.local_address(), {&byte, 1}};
    transport.send({&datagram, 1});
    for (int attempt = 0; attempt < 2000; ++attempt) {
        if (transport.receive({&datagram, 1}) == 1) {
            return datagram.bytes.size() == 1 && datagram.bytes[0] == byte;
        }
        usleep(1000);
    }
    return false;
}

} // namespace

TEST_CASE("a transport's name is read in any case") {
    CHECK(parse_transport_kind("IO_URING") == transport_kind::io_uring);
    CHECK(parse_transport_kind("Socket") == transport_kind::socket);
    CHECK_FALSE(parse_transport_kind("io_uring "));
    CHECK_FALSE(parse_transport_kind(""));
}

TEST_CASE("the first kind in the list that works is taken") {
    const auto kinds = GENERATE(std::vector{transport_kind::io_uring, transport_kind::socket},
                                std::vector{transport_kind::socket, transport_kind::io_uring});
    const auto opened = open_transport(kinds, any_loopback_port());
    REQUIRE(opened);
    CHECK(opened->transport->name() == kinds[0].name);
    CHECK(opened->passed_over.empty());
}

TEST_CASE("where io_uring is unavailable the socket takes over, and the reason has a remedy") {
    const auto [call, error, remedy] =
        GENERATE(table<unsigned, unsigned, std::string>({{SYS_io_uring_setup, EPERM, "io_uring_disabled"},
                                                         {SYS_io_uring_setup, ENOSYS, "CONFIG_IO_URING"},
                                                         {SYS_io_uring_register, EINVAL, "Linux 6.0"},
                                                         {SYS_io_uring_enter, EPERM, "seccomp"}}));
    Result<OpenedTransport> opened;
    with_system_call_failing(call, error,
                             [&] { opened = open_transport(plain_transport_kinds, any_loopback_port()); });
    REQUIRE(opened);
    REQUIRE(opened->transport->name() == "socket");
    CHECK(hears_itself(*opened->transport));
    REQUIRE(opened->passed_over.size() == 1);
    CHECK(opened->passed_over[0].kind == transport_kind::io_uring);
    CHECK_THAT(opened->passed_over[0].unavailable.reason, Catch::Contains(remedy));
}

TEST_CASE("XDP is passed over where no interface is named, or one that it cannot use") {
    const auto [interface, not_set_up, reason] =
        GENERATE(table<std::string, bool, std::string>({{"", true, "set net.xdp_interface"},
                                                        {"no-such-0", false, "has no interface 'no-such-0'"},
                                                        {"lo", false, "not an Ethernet"}}));
    const auto opened = open_transport(std::array{transport_kind::xdp, transport_kind::socket},
                                       any_loopback_port(), {.xdp = {.interface = interface}});
    REQUIRE(opened);
    CHECK(hears_itself(*opened->transport));
    REQUIRE(opened->passed_over.size() == 1);
    CHECK(opened->passed_over[0].unavailable.not_set_up == not_set_up);
    CHECK_THAT(opened->passed_over[0].unavailable.reason, Catch::Contains(reason));
}

TEST_CASE("a list of which nothing works is an error that gives each reason") {
    Result<OpenedTransport> opened;
    with_system_call_failing(SYS_io_uring_setup, EPERM, [&] {
        opened = open_transport(std::array{transport_kind::io_uring}, any_loopback_port());
    });
    REQUIRE_FALSE(opened);
    CHECK_THAT(opened.error().message, Catch::Contains("io_uring: ") && Catch::Contains("'socket'"));
    CHECK_FALSE(open_transport({}, any_loopback_port()));
}

TEST_CASE("an address that the host lacks is an error about the address, not about a transport") {
    Result<OpenedTransport> opened;
    with_system_call_failing(SYS_bind, EADDRNOTAVAIL,
                             [&] { opened = open_transport(plain_transport_kinds, any_loopback_port()); });
    REQUIRE_FALSE(opened);
    CHECK_THAT(opened.error().message,
               Catch::StartsWith("cannot listen on 127.0.0.1:0: this host does not have"));
}

TEST_CASE("a port is not shared with a program that offers to share it") {
    const int other = socket(AF_INET, SOCK_DGRAM, 0);
    const int on = 1;
    sockaddr_in name{AF_INET, 0, {htonl(INADDR_LOOPBACK)}, {}};
    socklen_t size = sizeof name;
    REQUIRE(setsockopt(other, SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0);
    REQUIRE(setsockopt(other, SOL_SOCKET, SO_REUSEPORT, &on, sizeof on) == 0);
    REQUIRE(bind(other, reinterpret_cast<sockaddr*>(&name), size) == 0);
    REQUIRE(getsockname(other, reinterpret_cast<sockaddr*>(&name), &size) == 0);

    Address address = any_loopback_port();
    address.port = ntohs(name.sin_port);
    const auto opened = open_transport(plain_transport_kinds, address);
    close(other);
    REQUIRE_FALSE(opened);
    CHECK_THAT(opened.error().message, Catch::Contains("in use") && !Catch::Contains("io_uring"));
}

TEST_CASE("a smaller socket buffer than was asked for is reported with the remedy") {
    const auto modest = open_transport(plain_transport_kinds, any_loopback_port(), {65536, 65536});
    CHECK(modest.value().warnings.empty());

    const auto greedy = open_transport(plain_transport_kinds, any_loopback_port(), {size_t{8} << 30, 65536});
    REQUIRE(greedy.value().warnings.size() == 1);
    CHECK_THAT(greedy->warnings[0], Catch::Contains("net.core.rmem_max"));
}

TEST_CASE("the port of a killed server can be opened straight away") {
    int channel[2];
    REQUIRE(pipe(channel) == 0);
    const pid_t child = fork();
    REQUIRE(child >= 0);
    if (child == 0) {
        const auto opened = open_transport(plain_transport_kinds, any_loopback_port());
        const Address address = opened ? opened->transport->local_address() : Address{};
        (void)!write(channel[1], &address, sizeof address);
        (void)raise(SIGKILL);
    }
    close(channel[1]);
    Address address{};
    const ssize_t size = read(channel[0], &address, sizeof address);
    close(channel[0]);
    REQUIRE(waitpid(child, nullptr, 0) == child);
    REQUIRE(size == sizeof address);
    REQUIRE(address.port != 0);

    const auto opened = open_transport(plain_transport_kinds, address);
    REQUIRE(opened);
    CHECK(hears_itself(*opened->transport));
}

TEST_CASE("the default buffer holds the inputs of 1,000 players through a stall") {
    // A tick, and the five that the server makes up by default.
    constexpr size_t inputs = 6 * 1000;
    const TransportKind kind = GENERATE(from_range(plain_transport_kinds));
    const Address loopback = parse_address("127.0.0.1:0").value();
    const auto server = open_transport(std::array{kind, transport_kind::socket}, loopback);
    const auto players = open_transport(std::array{transport_kind::socket}, loopback);
    REQUIRE((server && players));
    if (!server->warnings.empty()) {
        WARN("not checked: " << server->warnings.front());
        return;
    }
    const std::array<uint8_t, 64> input{};
    players->transport->send(std::vector<Datagram>(inputs, {server->transport->local_address(), input}));

    std::array<Datagram, 64> batch;
    size_t received = 0;
    for (int attempt = 0; attempt < 2000 && received < inputs; ++attempt) {
        usleep(1000);
        while (const size_t count = server->transport->receive(batch)) {
            received += count;
        }
    }
    CHECK(received == inputs);
}
