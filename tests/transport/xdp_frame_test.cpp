#include "transport/datagrams.hpp"
#include "transport/xdp/return_paths.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::xdp;

namespace {

/// RFC 1071 as it is written, a pair of bytes at a time.
bool sums_to_ones(std::span<const uint8_t> bytes, uint32_t sum = 0) {
    for (size_t i = 0; i < bytes.size(); ++i) {
        sum += i % 2 == 0 ? bytes[i] << 8 : bytes[i];
    }
    return sum != 0 && sum % 0xffff == 0;
}

LinkHeader link_with_tags(size_t tags) {
    LinkHeader link{{2, 0, 0, 0, 0, 1, 2, 0, 0, 0, 0, 2, 0x88, 0xa8, 0, 5, 0x81, 0, 0, 6},
                    static_cast<uint8_t>(12 + 4 * tags)};
    std::fill(link.bytes.begin() + link.size, link.bytes.end(), 0);
    return link;
}

Bytes frame_of(const LinkHeader& link, const Datagram& datagram) {
    std::array<uint8_t, max_frame_bytes> frame;
    frame.fill(0xaa);
    return {frame.begin(), frame.begin() + write_frame(link, datagram, 7, frame)};
}

} // namespace

TEST_CASE("a frame of any length has right checksums, and reads back") {
    const bool ipv6 = GENERATE(false, true);
    const LinkHeader link = link_with_tags(GENERATE(0, 1, 2));
    const Address from = address(ipv6 ? "[2001:db8::1]:7777" : "192.0.2.1:7777");
    const Address to = address(ipv6 ? "[2001:db8::ffff]:65535" : "192.0.2.255:65535");
    const size_t header = ipv6 ? 40 : 20;
    const size_t addresses = ipv6 ? 32 : 8;
    for (uint32_t size = 0; size <= max_datagram_bytes; ++size) {
        const Bytes payload = size % 7 == 0 ? Bytes(size, 0xff) : numbered(size, size);
        const Bytes frame = frame_of(link, {to, payload, from});
        const auto ip = std::span(frame).subspan(link.size + 2U);
        const std::optional<Arrival> read = read_frame(frame);
        const bool right =
            frame.size() >= 60 && (ipv6 || sums_to_ones(ip.first(header))) &&
            sums_to_ones(ip.subspan(header - addresses, addresses + 8 + size), 17 + 8 + size) && read &&
            read->datagram.peer == from && read->datagram.local == to &&
            std::ranges::equal(read->datagram.bytes, payload) &&
            read_frame(frame_of(read->way_back, {from, payload, to})).value().way_back == link;
        if (!right) {
            FAIL("with " << size << " bytes");
        }
    }
    SUCCEED();
}

TEST_CASE("a checksum that comes to zero is sent as ones") {
    size_t all_ones = 0;
    for (uint32_t value = 0; value <= UINT16_MAX; ++value) {
        const uint8_t payload[] = {static_cast<uint8_t>(value >> 8), static_cast<uint8_t>(value)};
        static const Address both = address("[2001:db8::1]:1");
        const Bytes frame = frame_of(link_with_tags(0), {both, payload, both});
        all_ones += frame[60] == 0xff && frame[61] == 0xff;
    }
    CHECK(all_ones == 1);
}

TEST_CASE("a cut or damaged frame is refused, or read within its bounds") {
    const Address both = address(GENERATE("192.0.2.1:1", "[2001:db8::1]:1"));
    const Bytes whole = frame_of(link_with_tags(2), {both, numbered(0, 50), both});
    for (size_t size = 0; size < whole.size(); ++size) {
        CHECK_FALSE(read_frame(Bytes(whole.begin(), whole.begin() + static_cast<ptrdiff_t>(size))));
    }
    Random random(1);
    size_t outside = 0;
    for (int round = 0; round < 20'000; ++round) {
        Bytes frame = whole;
        frame[random.next() % 70] = static_cast<uint8_t>(random.next());
        const std::optional<Arrival> read = read_frame(frame);
        outside += read && std::to_address(read->datagram.bytes.end()) > std::to_address(frame.end());
    }
    CHECK(outside == 0);
}

TEST_CASE("return paths hold a full server's peers, follow them, and give way to newer ones") {
    ReturnPaths paths(1);
    const auto peer = [](uint32_t number) {
        return Address{.ip = {10, static_cast<uint8_t>(number >> 16), static_cast<uint8_t>(number >> 8),
                              static_cast<uint8_t>(number)},
                       .port = 5000,
                       .family = LPL_FAMILY_IPV4};
    };
    const auto known_of = [&](uint32_t first, uint32_t count) {
        uint32_t known = 0;
        for (uint32_t number = first; number < first + count; ++number) {
            known += paths.find(peer(number)) != nullptr;
        }
        return known;
    };
    constexpr uint32_t players = 32'768;
    for (uint32_t number = 0; number < players; ++number) {
        paths.learn({peer(number), {}}, link_with_tags(0));
    }
    CHECK(known_of(0, players) > players * 99 / 100);
    CHECK(known_of(players, players) == 0);

    paths.learn({peer(5), {}}, link_with_tags(1));
    CHECK(paths.find(peer(5))->link == link_with_tags(1));
    paths.forget(peer(5));
    CHECK(paths.find(peer(5)) == nullptr);

    constexpr uint32_t flood = 4 * ReturnPaths::capacity;
    for (uint32_t number = players; number < flood; ++number) {
        paths.learn({peer(number), {}}, link_with_tags(0));
    }
    CHECK(known_of(flood - 1000, 1000) == 1000);
}
