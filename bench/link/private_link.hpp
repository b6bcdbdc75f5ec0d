#pragma once

#include "core/error.hpp"
#include "core/host/descriptor.hpp"

#include <string>

namespace lpl::bench {

/// A network namespace with no name, which ends with this object and the last process or socket in it.
class NetworkNamespace {
public:
    /// Its loopback interface is up. It takes root.
    [[nodiscard]] static Result<NetworkNamespace> create();

    /// While one lives, the thread that made it is in the namespace, and so are the sockets that it opens and
    /// the processes that it starts.
    class Visit {
    public:
        explicit Visit(const NetworkNamespace& place);
        Visit(const Visit&) = delete;
        Visit& operator=(const Visit&) = delete;
        ~Visit();

    private:
        Descriptor home_;
    };

    /// Runs shell commands there, up to the first that fails. Gives their output, which an error has too.
    [[nodiscard]] Result<std::string> run(const std::string& script) const;
    /// As `ip link set DEVICE netns` takes it.
    [[nodiscard]] std::string path() const;

private:
    explicit NetworkNamespace(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

    Descriptor descriptor_;
};

/// Two namespaces with a veth pair between them, and no way out. Their addresses are from the ranges for
/// documentation, and each end already knows the other's hardware address.
struct PrivateLink {
    /// What both ends are called.
    static constexpr const char* interface = "link0";

    struct Addresses {
        const char* mac;
        const char* ipv4;
        const char* second_ipv4;
        const char* ipv6;
    };
    static constexpr Addresses server_has{"02:00:00:00:00:01", "192.0.2.1", "192.0.2.7", "2001:db8::1"};
    static constexpr Addresses client_has{"02:00:00:00:00:02", "192.0.2.2", "192.0.2.8", "2001:db8::2"};

    /// It takes root, and `ip` from iproute2.
    [[nodiscard]] static Result<PrivateLink> create(unsigned queues = 1);

    NetworkNamespace server;
    NetworkNamespace client;
};

} // namespace lpl::bench
