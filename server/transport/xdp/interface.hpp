#pragma once

#include "bpf/steer.h"
#include "core/net/address.hpp"

#include <string>
#include <vector>

namespace lpl::xdp {

/// What XDP needs to know of a network interface, as it is at the start.
struct Interface {
    std::string name;
    unsigned index = 0;
    /// Whether the interface would hand a native program to other devices, whose packets cannot enter this
    /// one's sockets.
    bool delegates = false;
    /// The addresses that the daemon listens on, of the interface itself and of the VLANs on it. Those of
    /// other interfaces are left to the stack and its firewall, and so is whatever is only passing through.
    std::vector<lpl_steer_destination> destinations{};
};

/// `bound` is the daemon's socket's address. An error has the remedy.
[[nodiscard]] Result<Interface> examine_interface(const std::string& name, const Address& bound);

/// Each is 0 where the driver does not say.
struct ReceiveQueues {
    uint32_t count = 0;
    uint32_t descriptors_each = 0;
};

/// Call it after attaching the program, which can change the queues.
[[nodiscard]] ReceiveQueues examine_queues(const Interface& interface);

} // namespace lpl::xdp
