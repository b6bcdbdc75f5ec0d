#include "link/private_link.hpp"

#include "core/check.hpp"

#include <fcntl.h>
#include <sched.h>

#include <cerrno>
#include <cstdio>
#include <cstring>

namespace lpl::bench {
namespace {

Descriptor current_namespace() {
    return Descriptor(open("/proc/thread-self/ns/net", O_RDONLY | O_CLOEXEC));
}

Result<std::string> configure(const NetworkNamespace& place, const PrivateLink::Addresses& own,
                              const PrivateLink::Addresses& other) {
    return place.run(fmt::format(R"(ip -batch - <<END
link set {0} address {1} addrgenmode none
address add {2}/24 dev {0}
address add {3}/24 dev {0}
address add {4}/64 dev {0} nodad
link set {0} up
neighbour add {6} lladdr {5} dev {0}
neighbour add {7} lladdr {5} dev {0}
neighbour add {8} lladdr {5} dev {0}
END)",
                                 PrivateLink::interface, own.mac, own.ipv4, own.second_ipv4, own.ipv6,
                                 other.mac, other.ipv4, other.second_ipv4, other.ipv6));
}

// An end drops what it is given until the kernel has noticed, in the background, that the other is up.
Result<std::string> await_carrier(const NetworkNamespace& place) {
    return place.run(fmt::format(R"(for attempt in $(seq 200); do
    ip link show {} | grep -q 'state UP' && exit
    sleep 0.05
done
echo 'the link did not come up'; exit 1)",
                                 PrivateLink::interface));
}

} // namespace

Result<NetworkNamespace> NetworkNamespace::create() {
    const Descriptor home = current_namespace();
    if (!home || unshare(CLONE_NEWNET) != 0) {
        return fail("cannot make a network namespace: {} (run this as root)", std::strerror(errno));
    }
    NetworkNamespace made(current_namespace());
    LPL_CHECK(setns(home.get(), CLONE_NEWNET) == 0);
    return then(made.run("ip link set lo up"), [&](const std::string&) { return std::move(made); });
}

// Going on in the wrong namespace could put traffic on a real network, so a failure ends the process.
NetworkNamespace::Visit::Visit(const NetworkNamespace& place) : home_(current_namespace()) {
    LPL_CHECK(home_ && setns(place.descriptor_.get(), CLONE_NEWNET) == 0);
}

NetworkNamespace::Visit::~Visit() {
    LPL_CHECK(setns(home_.get(), CLONE_NEWNET) == 0);
}

Result<std::string> NetworkNamespace::run(const std::string& script) const {
    const Visit visit(*this);
    FILE* pipe = popen(("set -e; exec 2>&1; PATH=$PATH:/usr/sbin:/sbin\n" + script).c_str(), "re");
    if (pipe == nullptr) {
        return fail("cannot start a shell: {}", std::strerror(errno));
    }
    std::string output;
    for (int c = std::fgetc(pipe); c != EOF; c = std::fgetc(pipe)) {
        output += static_cast<char>(c);
    }
    if (pclose(pipe) != 0) {
        return fail("'{}' failed: {}", script.substr(0, script.find('\n')),
                    output.substr(0, output.find_last_not_of('\n') + 1));
    }
    return output;
}

std::string NetworkNamespace::path() const {
    return fmt::format("/proc/{}/fd/{}", getpid(), descriptor_.get());
}

Result<PrivateLink> PrivateLink::create(unsigned queues) {
    Result<NetworkNamespace> server = NetworkNamespace::create();
    Result<NetworkNamespace> client = NetworkNamespace::create();
    if (!server || !client) {
        return std::unexpected((server ? client : server).error());
    }
    const std::string end = fmt::format("name {0} numtxqueues {1} numrxqueues {1}", interface, queues);
    Result<std::string> done =
        server->run(fmt::format("ip link add {0} type veth peer {0} netns {1}", end, client->path()));
    done = done ? configure(*server, server_has, client_has) : done;
    done = done ? configure(*client, client_has, server_has) : done;
    done = done ? await_carrier(*server) : done;
    done = done ? await_carrier(*client) : done;
    if (!done) {
        return std::unexpected(done.error());
    }
    return PrivateLink{std::move(*server), std::move(*client)};
}

} // namespace lpl::bench
