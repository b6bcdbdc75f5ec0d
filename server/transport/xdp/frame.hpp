#pragma once

#include "core/net/transport.hpp"

#include <array>
#include <optional>

namespace lpl::xdp {

/// What an Ethernet frame has before its last type field: two addresses, and up to two VLAN tags.
struct LinkHeader {
    std::array<uint8_t, 20> bytes{};
    uint8_t size = 0;

    bool operator==(const LinkHeader&) const = default;
};

/// With an IPv6 header.
inline constexpr size_t max_frame_bytes = sizeof(LinkHeader::bytes) + 2 + 40 + 8 + max_datagram_bytes;

struct Arrival {
    Datagram datagram;
    /// The frame's own, with the addresses swapped.
    LinkHeader way_back;
};

/// Reads a frame that the XDP program has steered. Nothing if it does not hold a whole UDP datagram.
[[nodiscard]] std::optional<Arrival> read_frame(std::span<const uint8_t> frame);

/// Writes a frame with its checksums, and returns its length. Both addresses must be of one family, and the
/// payload at most max_datagram_bytes. `id` tells an IPv4 packet's fragments from those of others.
size_t write_frame(const LinkHeader& link, const Datagram& datagram, uint16_t id,
                   std::span<uint8_t, max_frame_bytes> out);

} // namespace lpl::xdp
