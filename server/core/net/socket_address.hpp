#pragma once

// Between an Address and the kernel's forms of it.

#include "core/net/address.hpp"

#include <cstring>
#include <netinet/in.h>
#include <sys/socket.h>

namespace lpl {

union SocketAddress {
    sockaddr any;
    sockaddr_in ipv4;
    sockaddr_in6 ipv6;
};

/// An IPv4 address is mapped.
[[nodiscard]] inline in6_addr to_ipv6(const Address& address) {
    in6_addr ip{};
    if (address.family == LPL_FAMILY_IPV6) {
        std::memcpy(ip.s6_addr, address.ip, 16);
    } else {
        ip.s6_addr[10] = ip.s6_addr[11] = 0xff;
        std::memcpy(ip.s6_addr + 12, address.ip, 4);
    }
    return ip;
}

[[nodiscard]] inline in_addr to_ipv4(const Address& address) {
    in_addr ip{};
    std::memcpy(&ip, address.ip, sizeof ip);
    return ip;
}

[[nodiscard]] inline Address from_ipv4(in_addr ip, uint16_t port) {
    Address address{.ip = {}, .port = port, .family = LPL_FAMILY_IPV4};
    std::memcpy(address.ip, &ip, sizeof ip);
    return address;
}

/// Fills `out`, and returns its size. For an IPv6 socket an IPv4 address is mapped.
inline socklen_t to_socket_address(const Address& address, uint16_t socket_family, SocketAddress& out) {
    if (socket_family == LPL_FAMILY_IPV4) {
        out.ipv4 = {AF_INET, htons(address.port), to_ipv4(address), {}};
        return sizeof out.ipv4;
    }
    out.ipv6 = {AF_INET6, htons(address.port), 0, to_ipv6(address), 0};
    return sizeof out.ipv6;
}

[[nodiscard]] inline Address from_socket_address(const SocketAddress& name) {
    return name.any.sa_family == AF_INET
               ? from_ipv4(name.ipv4.sin_addr, ntohs(name.ipv4.sin_port))
               : lpl_address_from_ipv6(name.ipv6.sin6_addr.s6_addr, ntohs(name.ipv6.sin6_port));
}

} // namespace lpl
