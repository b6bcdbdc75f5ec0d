#include "transport/udp_socket.hpp"

#include "proto/wire.h"
#include "transport/busy_retry.hpp"

#include <linux/filter.h>
#include <linux/sock_diag.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <climits>
#include <cstring>

namespace lpl {
namespace {

bool set_option(int descriptor, int level, int option, int value) {
    return setsockopt(descriptor, level, option, &value, sizeof value) == 0;
}

size_t set_buffer(int descriptor, int forced_option, int option, size_t bytes) {
    const int wanted = static_cast<int>(std::min<size_t>(bytes, INT_MAX / 2));
    // The forced form passes the host's limit, and needs CAP_NET_ADMIN.
    if (!set_option(descriptor, SOL_SOCKET, forced_option, wanted)) {
        set_option(descriptor, SOL_SOCKET, option, wanted);
    }
    int granted = 0;
    socklen_t size = sizeof granted;
    getsockopt(descriptor, SOL_SOCKET, option, &granted, &size);
    return static_cast<size_t>(granted) / 2; // Linux doubles the figure to cover its bookkeeping.
}

/// Returns 0 or an errno. There is no SO_REUSEADDR, with which two servers would share one UDP port.
int bind_with_retries(int descriptor, const Address& address) {
    SocketAddress name{};
    const socklen_t size = to_socket_address(address, address.family, name);
    return retry_while(EADDRINUSE, [&] { return bind(descriptor, &name.any, size) == 0 ? 0 : errno; });
}

std::unexpected<Error> cannot_listen(const Address& address, int error) {
    const auto because = [&](std::string_view reason) {
        return fail("cannot listen on {}: {}", to_string(address), reason);
    };
    switch (error) {
    case EADDRINUSE:
        return because("the UDP port is in use (stop the program that has it, or choose another port)");
    case EADDRNOTAVAIL:
        return because("this host does not have that address (use one that 'ip address' lists, or 0.0.0.0)");
    case EACCES:
        return because("permission denied (use a port from 1024 up, or grant CAP_NET_BIND_SERVICE)");
    case EAFNOSUPPORT:
        return because("this host has that kind of address turned off (use an IPv4 address)");
    default:
        return because(std::strerror(error));
    }
}

template <class T>
void attach_control(msghdr& message, Envelope& envelope, int level, int type, const T& value) {
    std::ranges::fill(envelope.control, 0);
    message.msg_control = envelope.control;
    message.msg_controllen = CMSG_SPACE(sizeof value);
    cmsghdr* header = CMSG_FIRSTHDR(&message);
    header->cmsg_len = CMSG_LEN(sizeof value);
    header->cmsg_level = level;
    header->cmsg_type = type;
    std::memcpy(CMSG_DATA(header), &value, sizeof value);
}

template <class T>
bool read_control(const msghdr& message, int level, int type, T& value) {
    const cmsghdr* header = CMSG_FIRSTHDR(&message);
    if (header == nullptr || header->cmsg_level != level || header->cmsg_type != type ||
        header->cmsg_len < CMSG_LEN(sizeof value)) {
        return false;
    }
    std::memcpy(&value, CMSG_DATA(header), sizeof value);
    return true;
}

} // namespace

Result<std::shared_ptr<UdpSocket>> UdpSocket::open(const Address& address) {
    return open_bound(address, false);
}

// The port is shared only now that it is ours. A second daemon's first socket does not ask to share, and so
// is refused. Any other socket that joins the group comes after ours, and the program never picks it.
Result<std::vector<std::shared_ptr<UdpSocket>>> UdpSocket::split(uint32_t lane_count) {
    std::vector<std::shared_ptr<UdpSocket>> others;
    const auto give_up = [&](const std::string& reason) {
        others.clear();
        set_option(descriptor(), SOL_SOCKET, SO_REUSEPORT, 0);
        return fail("{}", reason);
    };
    if (!set_option(descriptor(), SOL_SOCKET, SO_REUSEPORT, 1)) {
        return give_up(std::strerror(errno));
    }
    while (others.size() + 1 < lane_count) {
        auto other = open_bound(address_, true);
        if (!other) {
            return give_up(other.error().message);
        }
        others.push_back(std::move(*other));
    }
    // It sees the UDP payload, and gives 0 for one that is too short.
    sock_filter steering[] = {BPF_STMT(BPF_LD | BPF_B | BPF_ABS, LPL_WIRE_CONNECTION_OFFSET),
                              BPF_STMT(BPF_ALU | BPF_MOD | BPF_K, lane_count), BPF_STMT(BPF_RET | BPF_A, 0)};
    const sock_fprog program{std::size(steering), steering};
    if (setsockopt(descriptor(), SOL_SOCKET, SO_ATTACH_REUSEPORT_CBPF, &program, sizeof program) != 0) {
        return give_up(std::strerror(errno));
    }
    return others;
}

Result<std::shared_ptr<UdpSocket>> UdpSocket::open_bound(const Address& address, bool shares_port) {
    const bool ipv6 = address.family == LPL_FAMILY_IPV6;
    const int descriptor = ::socket(ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);
    if (descriptor < 0) {
        return cannot_listen(address, errno);
    }
    std::shared_ptr<UdpSocket> socket(new UdpSocket(descriptor));

    socket->wildcard_ = lpl_address_is_wildcard(&address);
    if (ipv6 && !set_option(descriptor, IPPROTO_IPV6, IPV6_V6ONLY, !socket->wildcard_)) {
        return cannot_listen(address, errno);
    }
    if (socket->wildcard_ && !(ipv6 ? set_option(descriptor, IPPROTO_IPV6, IPV6_RECVPKTINFO, 1)
                                    : set_option(descriptor, IPPROTO_IP, IP_PKTINFO, 1))) {
        return cannot_listen(address, errno);
    }
    if (shares_port && !set_option(descriptor, SOL_SOCKET, SO_REUSEPORT, 1)) {
        return cannot_listen(address, errno);
    }
    if (const int error = bind_with_retries(descriptor, address)) {
        return cannot_listen(address, error);
    }

    SocketAddress bound{};
    socklen_t size = sizeof bound;
    if (getsockname(descriptor, &bound.any, &size) != 0) {
        return cannot_listen(address, errno);
    }
    socket->address_ = from_socket_address(bound);
    return socket;
}

size_t UdpSocket::set_receive_buffer(size_t bytes) {
    return set_buffer(descriptor(), SO_RCVBUFFORCE, SO_RCVBUF, bytes);
}

size_t UdpSocket::set_send_buffer(size_t bytes) {
    return set_buffer(descriptor(), SO_SNDBUFFORCE, SO_SNDBUF, bytes);
}

uint64_t UdpSocket::kernel_drops() {
    // Unlike SO_RXQ_OVFL this costs nothing for each datagram, and needs no later one to carry the news.
    uint32_t memory[SK_MEMINFO_VARS] = {};
    socklen_t size = sizeof memory;
    if (getsockopt(descriptor(), SOL_SOCKET, SO_MEMINFO, memory, &size) == 0) {
        // The kernel's count has 32 bits and wraps.
        kernel_drops_ += memory[SK_MEMINFO_DROPS] - static_cast<uint32_t>(kernel_drops_);
    }
    return kernel_drops_;
}

Datagram UdpSocket::unpack(const msghdr& message, std::span<const uint8_t> payload) const {
    SocketAddress name;
    std::memcpy(&name, message.msg_name, sizeof name);
    Datagram datagram{from_socket_address(name), payload, address_};
    if (in_pktinfo ipv4{}; read_control(message, IPPROTO_IP, IP_PKTINFO, ipv4)) {
        datagram.local = from_ipv4(ipv4.ipi_addr, address_.port);
    } else if (in6_pktinfo ipv6{}; read_control(message, IPPROTO_IPV6, IPV6_PKTINFO, ipv6)) {
        datagram.local = lpl_address_from_ipv6(ipv6.ipi6_addr.s6_addr, address_.port);
    }
    return datagram;
}

bool UdpSocket::pack(const Datagram& datagram, Envelope& envelope, msghdr& message) const {
    if (!can_send(datagram)) {
        return false;
    }
    envelope.payload = {const_cast<uint8_t*>(datagram.bytes.data()), datagram.bytes.size()};
    message = {};
    message.msg_name = &envelope.name;
    message.msg_namelen = to_socket_address(datagram.peer, address_.family, envelope.name);
    message.msg_iov = &envelope.payload;
    message.msg_iovlen = 1;

    if (names_source(datagram)) {
        if (address_.family == LPL_FAMILY_IPV4) {
            attach_control(message, envelope, IPPROTO_IP, IP_PKTINFO,
                           in_pktinfo{0, to_ipv4(datagram.local), {}});
        } else {
            attach_control(message, envelope, IPPROTO_IPV6, IPV6_PKTINFO,
                           in6_pktinfo{to_ipv6(datagram.local), 0});
        }
    }
    return true;
}

} // namespace lpl
