#include "transport/xdp/frame.hpp"

#include <linux/if_ether.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>

namespace lpl::xdp {
namespace {

constexpr size_t mac_bytes = 6;
constexpr size_t vlan_tag_bytes = 4;
constexpr size_t type_bytes = 2;
constexpr size_t udp_header_bytes = 8;
constexpr uint8_t hop_limit = 64;

/// In both versions the source address is followed by the destination, and that by the end of the header.
struct IpLayout {
    size_t header_bytes;
    size_t address_bytes;

    [[nodiscard]] constexpr size_t source() const { return header_bytes - 2 * address_bytes; }
    [[nodiscard]] constexpr size_t destination() const { return header_bytes - address_bytes; }
};

constexpr IpLayout ipv4{20, 4};
constexpr IpLayout ipv6{40, 16};

uint16_t load_u16(const uint8_t* at) {
    return static_cast<uint16_t>(at[0] << 8 | at[1]);
}

void store_u16(uint8_t* at, size_t value) {
    at[0] = static_cast<uint8_t>(value >> 8);
    at[1] = static_cast<uint8_t>(value);
}

/// The Internet checksum (RFC 1071) is the same in either byte order, so this works in the host's: `sum` and
/// the result are as they would lie in memory.
uint16_t checksum(const uint8_t* bytes, size_t count, uint64_t sum = 0) {
    for (; count >= 8; count -= 8, bytes += 8) {
        uint64_t word = 0;
        std::memcpy(&word, bytes, 8);
        sum += (word >> 32) + (word & UINT32_MAX);
    }
    uint64_t rest = 0;
    std::memcpy(&rest, bytes, count);
    sum += (rest >> 32) + (rest & UINT32_MAX);
    while (sum > UINT16_MAX) {
        sum = (sum >> 16) + (sum & UINT16_MAX);
    }
    return static_cast<uint16_t>(~sum);
}

template <IpLayout layout>
bool read_udp(std::span<const uint8_t> ip, uint16_t family, Datagram& out) {
    if (ip.size() < layout.header_bytes + udp_header_bytes) {
        return false;
    }
    // A frame can be padded, so its own length says nothing.
    const std::span udp = ip.subspan(layout.header_bytes);
    const size_t length = load_u16(&udp[4]);
    if (length < udp_header_bytes || length > std::min(udp.size(), udp_header_bytes + max_datagram_bytes)) {
        return false;
    }
    out.peer = {.ip = {}, .port = load_u16(udp.data()), .family = family};
    out.local = {.ip = {}, .port = load_u16(&udp[2]), .family = family};
    std::memcpy(out.peer.ip, &ip[layout.source()], layout.address_bytes);
    std::memcpy(out.local.ip, &ip[layout.destination()], layout.address_bytes);
    out.bytes = udp.first(length).subspan(udp_header_bytes);
    return true;
}

/// Writes the addresses, and all that follows them.
template <IpLayout layout>
size_t write_udp(const Datagram& datagram, uint8_t* ip) {
    const size_t length = udp_header_bytes + datagram.bytes.size();
    std::memcpy(ip + layout.source(), datagram.local.ip, layout.address_bytes);
    std::memcpy(ip + layout.destination(), datagram.peer.ip, layout.address_bytes);
    uint8_t* udp = ip + layout.header_bytes;
    store_u16(udp, datagram.local.port);
    store_u16(udp + 2, datagram.peer.port);
    store_u16(udp + 4, length);
    store_u16(udp + 6, 0);
    std::ranges::copy(datagram.bytes, udp + udp_header_bytes);

    // The pseudo-header is the addresses, the protocol and the length. A checksum of zero would mean none.
    const uint16_t sum = checksum(ip + layout.source(), 2 * layout.address_bytes + length,
                                  uint64_t{htons(IPPROTO_UDP)} + htons(static_cast<uint16_t>(length)));
    const uint16_t sent = sum == 0 ? UINT16_MAX : sum;
    std::memcpy(udp + 6, &sent, sizeof sent);
    return layout.header_bytes + length;
}

size_t write_ipv4(const Datagram& datagram, uint16_t id, uint8_t* ip) {
    const size_t bytes = write_udp<ipv4>(datagram, ip);
    // Routers may fragment it, since no report of a narrow path would reach this code.
    std::memset(ip, 0, ipv4.source());
    ip[0] = 0x45;
    store_u16(ip + 2, bytes);
    store_u16(ip + 4, id);
    ip[8] = hop_limit;
    ip[9] = IPPROTO_UDP;
    const uint16_t sum = checksum(ip, ipv4.header_bytes);
    std::memcpy(ip + 10, &sum, sizeof sum);
    return bytes;
}

size_t write_ipv6(const Datagram& datagram, uint8_t* ip) {
    const size_t bytes = write_udp<ipv6>(datagram, ip);
    std::memset(ip, 0, ipv6.source());
    ip[0] = 0x60;
    store_u16(ip + 4, bytes - ipv6.header_bytes);
    ip[6] = IPPROTO_UDP;
    ip[7] = hop_limit;
    return bytes;
}

} // namespace

std::optional<Arrival> read_frame(std::span<const uint8_t> frame) {
    // Built in place, since this runs for every packet.
    std::optional<Arrival> arrival(std::in_place);
    LinkHeader& back = arrival->way_back;
    if (frame.size() < back.bytes.size() + type_bytes) {
        arrival.reset();
        return arrival;
    }
    std::memcpy(back.bytes.data(), &frame[mac_bytes], mac_bytes);
    std::memcpy(&back.bytes[mac_bytes], frame.data(), mac_bytes);
    back.size = 2 * mac_bytes;
    uint16_t type = load_u16(&frame[back.size]);
    while ((type == ETH_P_8021Q || type == ETH_P_8021AD) && back.size < back.bytes.size()) {
        std::memcpy(&back.bytes[back.size], &frame[back.size], vlan_tag_bytes);
        // The peer does not get to choose the priority of our replies.
        back.bytes[back.size + 2] &= 0x0f;
        back.size += vlan_tag_bytes;
        type = load_u16(&frame[back.size]);
    }
    const std::span ip = frame.subspan(back.size + type_bytes);
    if (!(type == ETH_P_IP && read_udp<ipv4>(ip, LPL_FAMILY_IPV4, arrival->datagram)) &&
        !(type == ETH_P_IPV6 && read_udp<ipv6>(ip, LPL_FAMILY_IPV6, arrival->datagram))) {
        arrival.reset();
    }
    return arrival;
}

size_t write_frame(const LinkHeader& link, const Datagram& datagram, uint16_t id,
                   std::span<uint8_t, max_frame_bytes> out) {
    std::ranges::copy(link.bytes, out.begin());
    const bool is_ipv4 = datagram.peer.family == LPL_FAMILY_IPV4;
    store_u16(&out[link.size], is_ipv4 ? ETH_P_IP : ETH_P_IPV6);
    uint8_t* ip = &out[link.size + type_bytes];
    const size_t bytes =
        link.size + type_bytes + (is_ipv4 ? write_ipv4(datagram, id, ip) : write_ipv6(datagram, ip));
    // Not every driver pads a short frame that comes this way.
    if (bytes < ETH_ZLEN) {
        std::memset(&out[bytes], 0, ETH_ZLEN - bytes);
    }
    return std::max<size_t>(bytes, ETH_ZLEN);
}

} // namespace lpl::xdp
