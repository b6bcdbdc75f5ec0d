#include "transport/xdp/interface.hpp"

#include "core/host/descriptor.hpp"

#include <ifaddrs.h>
#include <net/if.h>
#include <net/if_arp.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <linux/ethtool.h>
#include <linux/if_vlan.h>
#include <linux/sockios.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <memory>
#include <optional>

namespace lpl::xdp {
namespace {

// Our longest datagram fits the least that IPv6 allows. Nothing on this path can fragment.
constexpr int least_mtu_bytes = 1280;

/// Asks the kernel about interfaces by name. None of it takes a privilege.
class InterfaceQueries {
public:
    [[nodiscard]] std::optional<ifreq> ask(unsigned long what, std::string_view name,
                                           void* data = nullptr) const {
        ifreq request{};
        name.copy(request.ifr_name, IFNAMSIZ - 1);
        request.ifr_data = static_cast<char*>(data);
        return ioctl(socket_.get(), what, &request) == 0 ? std::optional(request) : std::nullopt;
    }

    /// Nothing unless `name` is a VLAN.
    [[nodiscard]] std::optional<vlan_ioctl_args> ask_vlan(vlan_ioctl_cmds what, std::string_view name) const {
        vlan_ioctl_args request{};
        request.cmd = what;
        name.copy(request.device1, sizeof request.device1 - 1);
        // The question would have the kernel load its VLAN module, so it is put to VLANs alone.
        return driver(name).starts_with("802.1Q") && ioctl(socket_.get(), SIOCGIFVLAN, &request) == 0
                   ? std::optional(request)
                   : std::nullopt;
    }

    [[nodiscard]] std::string driver(std::string_view name) const {
        ethtool_drvinfo info{};
        info.cmd = ETHTOOL_GDRVINFO;
        return ask(SIOCETHTOOL, name, &info) ? info.driver : "";
    }

private:
    Descriptor socket_{socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
};

/// Fills in the hardware address and VLAN ids that frames for `device` carry on `interface`. False if they do
/// not come that way.
bool find_link(const InterfaceQueries& queries, std::string device, const std::string& interface,
               lpl_steer_destination& destination) {
    const auto hardware = queries.ask(SIOCGIFHWADDR, device);
    if (!hardware) {
        return false;
    }
    std::memcpy(destination.mac, hardware->ifr_hwaddr.sa_data, sizeof destination.mac);
    for (size_t tags = 0; device != interface; ++tags) {
        const auto id = queries.ask_vlan(GET_VLAN_VID_CMD, device);
        const auto parent = queries.ask_vlan(GET_VLAN_REALDEV_NAME_CMD, device);
        if (!id || !parent || tags == LPL_STEER_MAX_VLAN_TAGS) {
            return false;
        }
        std::shift_right(std::begin(destination.vlan_ids), std::end(destination.vlan_ids), 1);
        destination.vlan_ids[0] = static_cast<uint16_t>(id->u.VID);
        device = parent->u.device2;
    }
    return true;
}

/// Fills in the address. False unless a socket bound to `bound` has it.
bool find_ip(const sockaddr* name, const Address& bound, lpl_steer_destination& destination) {
    if (name != nullptr && name->sa_family == AF_INET) {
        destination.ip[10] = destination.ip[11] = 0xff;
        std::memcpy(destination.ip + 12, &reinterpret_cast<const sockaddr_in*>(name)->sin_addr, 4);
    } else if (name != nullptr && name->sa_family == AF_INET6) {
        std::memcpy(destination.ip, &reinterpret_cast<const sockaddr_in6*>(name)->sin6_addr, 16);
    } else {
        return false;
    }
    const Address address = lpl_address_from_ipv6(destination.ip, bound.port);
    return lpl_address_is_wildcard(&bound) ? bound.family == LPL_FAMILY_IPV6 || address.family == bound.family
                                           : address == bound;
}

Result<> find_destinations(const InterfaceQueries& queries, const Address& bound, Interface& interface) {
    ifaddrs* list = nullptr;
    if (getifaddrs(&list) != 0) {
        return fail("cannot list this host's addresses: {} (allow AF_NETLINK sockets)", std::strerror(errno));
    }
    const std::unique_ptr<ifaddrs, void (*)(ifaddrs*)> owner(list, freeifaddrs);
    for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
        // An IPv4 address can have a label, as in eth0:1.
        const std::string label = entry->ifa_name;
        if (lpl_steer_destination destination{};
            find_ip(entry->ifa_addr, bound, destination) &&
            find_link(queries, label.substr(0, label.find(':')), interface.name, destination)) {
            interface.destinations.push_back(destination);
        }
    }
    if (interface.destinations.empty()) {
        return fail(
            "{} is no address of {} or of a VLAN on it (set net.listen to one that 'ip address show {}' "
            "lists, or to [::])",
            to_string(bound), interface.name, interface.name);
    }
    return {};
}

} // namespace

Result<Interface> examine_interface(const std::string& name, const Address& bound) {
    Interface interface{.name = name, .index = if_nametoindex(name.c_str())};
    char own_name[IFNAMSIZ] = {};
    if (interface.index == 0 || if_indextoname(interface.index, own_name) == nullptr) {
        return fail("this host has no interface '{}' (set net.xdp_interface to one that 'ip link' lists)",
                    name);
    }
    // It may have been given by an alternative name, under which its addresses are not listed.
    interface.name = own_name;

    const InterfaceQueries queries;
    if (const auto hardware = queries.ask(SIOCGIFHWADDR, own_name);
        !hardware || hardware->ifr_hwaddr.sa_family != ARPHRD_ETHER) {
        return fail("{} is not an Ethernet interface (set net.xdp_interface to one that is)", name);
    }
    if (const auto mtu = queries.ask(SIOCGIFMTU, own_name); mtu && mtu->ifr_mtu < least_mtu_bytes) {
        return fail("{} has an MTU of {} (raise it to at least {})", name, mtu->ifr_mtu, least_mtu_bytes);
    }
    const std::string driver = queries.driver(own_name);
    interface.delegates = driver == "bonding" || driver == "hv_netvsc";
    if (Result<> found = find_destinations(queries, bound, interface); !found) {
        return std::unexpected(std::move(found.error()));
    }
    return interface;
}

ReceiveQueues examine_queues(const Interface& interface) {
    const InterfaceQueries queries;
    ethtool_channels channels{};
    channels.cmd = ETHTOOL_GCHANNELS;
    ethtool_ringparam rings{};
    rings.cmd = ETHTOOL_GRINGPARAM;
    return {queries.ask(SIOCETHTOOL, interface.name, &channels) ? channels.rx_count + channels.combined_count
                                                                : 0,
            queries.ask(SIOCETHTOOL, interface.name, &rings) ? rings.rx_pending : 0};
}

} // namespace lpl::xdp
