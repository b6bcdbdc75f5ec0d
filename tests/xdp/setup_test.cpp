// Attaching and falling back.

#include "e2e/harness/daemon.hpp"
#include "transport/on_link.hpp"

#include <catch2/catch.hpp>

#include <csignal>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

OpenedTransport open_or_fall_back(const PrivateLink& link, std::string_view ip,
                                  XdpMode mode = XdpMode::automatic) {
    const NetworkNamespace::Visit visit(link.server);
    return open_transport(std::array{transport_kind::xdp, transport_kind::socket}, address(ip, 0),
                          {.ring_slots = 64, .xdp = {.interface = PrivateLink::interface, .mode = mode}})
        .value();
}

std::string reason(const OpenedTransport& opened) {
    REQUIRE(opened.passed_over.size() == 1);
    return opened.passed_over[0].unavailable.reason;
}

bool has_program(const PrivateLink& link) {
    return shell(link.server, "ip link show link0").contains("xdp");
}

} // namespace

TEST_CASE("native mode falls back to generic, and zero-copy to copying") {
    const PrivateLink link = make_link(2);
    CHECK_THAT(open_or_fall_back(link, server_has.ipv4).details,
               Contains("link0 in native mode, copying, with 2 queues"));
    CHECK_FALSE(has_program(link));

    // The driver refuses a program when frames may be longer than a page.
    shell(link.client, "ip link set link0 mtu 9000");
    CHECK_THAT(open_or_fall_back(link, server_has.ipv4).details, Contains("generic mode, copying"));
    CHECK_THAT(reason(open_or_fall_back(link, server_has.ipv4, XdpMode::native)),
               Contains("set net.xdp_mode to auto"));
}

TEST_CASE("an interface that cannot serve is passed over with the remedy") {
    const PrivateLink link = make_link();
    CHECK_THAT(reason(open_or_fall_back(link, "127.0.0.1")),
               Contains("is no address of link0") && Contains("net.listen"));
    {
        const OpenedTransport first =
            open_or_fall_back(link, server_has.ipv4, GENERATE(XdpMode::native, XdpMode::generic));
        CHECK_THAT(reason(open_or_fall_back(link, server_has.ipv4)), Contains("has an XDP program already"));
        CHECK(has_program(link));
    }
    shell(link.server, "ip link set link0 mtu 1000");
    CHECK_THAT(reason(open_or_fall_back(link, server_has.ipv4)), Contains("MTU of 1000"));
}

TEST_CASE("the documented capabilities are enough, and a missing one is named") {
    const PrivateLink link = make_link();
    const NetworkNamespace::Visit visit(link.server);
    const auto log_with = [](const std::string& capabilities, const std::string& transports) {
        Arguments command = {"prlimit", "--memlock=65536", "setpriv",
                             "--bounding-set=-all,+dac_override" + capabilities};
        const Arguments serve =
            serve_arguments({"net.listen=192.0.2.1:7777", "net.xdp_interface=link0",
                             "auth.allow_development_key=true", "net.transports=" + transports},
                            {"--ticks", "1"});
        command.insert(command.end(), serve.begin(), serve.end());
        const Finished finished = run(command);
        return fmt::format("{}exit {}", finished.err, finished.status);
    };
    CHECK_THAT(log_with(",+bpf,+net_admin,+net_raw,+ipc_lock", "xdp"),
               Contains("with xdp\n") && Contains("exit 0"));

    const auto [held, remedy] =
        GENERATE(table<std::string, std::string>({{"", "grant CAP_BPF, CAP_NET_ADMIN"},
                                                  {",+bpf,+net_admin,+ipc_lock", "grant CAP_NET_RAW"},
                                                  {",+bpf,+net_admin,+net_raw", "grant CAP_IPC_LOCK"}}));
    CHECK_THAT(log_with(held, "xdp,socket"), Contains("warning: passed over the transport xdp") &&
                                                 Contains(remedy) && Contains("with socket\n") &&
                                                 Contains("exit 0"));
    if (held.empty()) {
        CHECK_THAT(log_with(held, "xdp"), Contains(remedy) && Contains("exit 1"));
    }
    CHECK_FALSE(has_program(link));
}

TEST_CASE("the program goes with a killed daemon, and the next one attaches at once") {
    const PrivateLink link = make_link(2);
    const NetworkNamespace::Visit visit(link.server);
    const Arguments settings = {"net.listen=192.0.2.1:7777", "net.xdp_interface=link0", "net.transports=xdp",
                                "auth.allow_development_key=true"};
    Process killed(serve_arguments(settings));
    REQUIRE(eventually([&] { return killed.err().contains("listening on") || !killed.running(); }));
    REQUIRE(has_program(link));
    killed.signal(SIGKILL);
    killed.wait();
    SECTION("nothing is left") {
        CHECK(eventually([&] { return !has_program(link); }));
    }
    SECTION("a restart") {
        CHECK_THAT(Daemon(settings).log(), Contains("with xdp\n"));
    }
}
