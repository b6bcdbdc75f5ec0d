#pragma once

#include "core/error.hpp"
#include "core/host/descriptor.hpp"
#include "core/net/socket_address.hpp"
#include "core/net/transport.hpp"

#include <memory>
#include <vector>

namespace lpl {

/// Room for the one control message in use: the local address of a datagram.
inline constexpr size_t control_bytes = CMSG_SPACE(sizeof(in6_pktinfo));

/// What a msghdr points to, apart from the payload.
struct Envelope {
    alignas(cmsghdr) uint8_t control[control_bytes];
    SocketAddress name;
    iovec payload;
};

/// A bound UDP socket, and the translation between its messages and Datagram. It is in blocking mode, so
/// every call on it passes MSG_DONTWAIT.
class UdpSocket {
public:
    [[nodiscard]] static Result<std::shared_ptr<UdpSocket>> open(const Address& address);
    /// Binds `lane_count` - 1 more sockets to this one's address, and has the kernel sort datagrams among
    /// them by lane_of(), with this one as lane 0. After an error this one still gets them all.
    [[nodiscard]] Result<std::vector<std::shared_ptr<UdpSocket>>> split(uint32_t lane_count);

    [[nodiscard]] int descriptor() const { return descriptor_.get(); }
    [[nodiscard]] const Address& address() const { return address_; }

    /// Each returns the size that the kernel granted.
    [[nodiscard]] size_t set_receive_buffer(size_t bytes);
    [[nodiscard]] size_t set_send_buffer(size_t bytes);

    /// How many datagrams the kernel has dropped on their way into this socket.
    [[nodiscard]] uint64_t kernel_drops();

    /// False for a datagram that is too long, or whose peer is of a family that this socket lacks.
    [[nodiscard]] bool can_send(const Datagram& datagram) const {
        const uint16_t family = datagram.peer.family;
        return (family == address_.family || (family == LPL_FAMILY_IPV4 && wildcard_)) &&
               datagram.bytes.size() <= max_datagram_bytes;
    }
    /// Whether the datagram's `local` decides where it is sent from.
    [[nodiscard]] bool names_source(const Datagram& datagram) const {
        return wildcard_ && datagram.local.family == datagram.peer.family;
    }

    /// Reads the addresses out of a received message.
    [[nodiscard]] Datagram unpack(const msghdr& message, std::span<const uint8_t> payload) const;
    /// Makes a message that points into `envelope` and the datagram's bytes. False if it cannot be sent.
    [[nodiscard]] bool pack(const Datagram& datagram, Envelope& envelope, msghdr& message) const;

private:
    explicit UdpSocket(int descriptor) : descriptor_(descriptor) {}

    [[nodiscard]] static Result<std::shared_ptr<UdpSocket>> open_bound(const Address& address,
                                                                       bool shares_port);

    Descriptor descriptor_;
    Address address_{};
    bool wildcard_ = false;
    uint64_t kernel_drops_ = 0;
};

} // namespace lpl
