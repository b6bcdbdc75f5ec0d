#include "client/faulty_link.hpp"

#include "core/host/clock.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <cstring>
#include <deque>

using namespace lpl;

namespace {

/// A server that returns each one-byte datagram at once.
struct Echo {
    std::deque<uint8_t> waiting;
    size_t heard = 0;
    uint16_t last_port = 0;

    Link link() {
        const auto send = [](void* user, const lpl_endpoint* to, const uint8_t* bytes, size_t) {
            auto& echo = *static_cast<Echo*>(user);
            echo.waiting.push_back(bytes[0]);
            ++echo.heard;
            echo.last_port = to->port;
            return true;
        };
        const auto receive = [](void* user, uint8_t* buffer, size_t) -> size_t {
            auto& echo = *static_cast<Echo*>(user);
            if (echo.waiting.empty()) {
                return 0;
            }
            buffer[0] = echo.waiting.front();
            echo.waiting.pop_front();
            return 1;
        };
        return {send, receive, this};
    }
};

void send(FaultyLink& faulty, uint8_t byte) {
    const lpl_endpoint to{.ip = {}, .port = 1, .family = LPL_ENDPOINT_IPV4};
    const Link link = faulty.link();
    link.send(link.user, &to, &byte, 1);
}

std::vector<uint8_t> receive_all(FaultyLink& faulty) {
    std::vector<uint8_t> bytes;
    const Link link = faulty.link();
    for (uint8_t byte = 0; link.receive(link.user, &byte, 1) == 1;) {
        bytes.push_back(byte);
    }
    return bytes;
}

struct Arrival {
    uint32_t number;
    uint64_t ms;

    bool operator==(const Arrival&) const = default;
};

enum class Direction { out, in };

/// Puts 1,000 numbered datagrams of `size` bytes through one direction of a link at time 0.
std::vector<Arrival> cross(Direction direction, const LinkFaults& faults, uint64_t seed = 1,
                           size_t size = 4) {
    constexpr uint32_t count = 1000;
    struct Wire {
        size_t size;
        uint32_t offered = 0;
        uint64_t now_ms = 0;
        std::vector<Arrival> arrivals{};

        size_t fill(uint8_t* bytes) {
            if (offered == count) {
                return 0;
            }
            std::memcpy(bytes, &offered, sizeof offered);
            ++offered;
            return size;
        }
        void record(const uint8_t* bytes, size_t length) {
            REQUIRE(length == size);
            arrivals.push_back({0, now_ms});
            std::memcpy(&arrivals.back().number, bytes, sizeof(uint32_t));
        }
    } wire{size};
    const auto on_send = [](void* user, const lpl_endpoint*, const uint8_t* bytes, size_t length) {
        static_cast<Wire*>(user)->record(bytes, length);
        return true;
    };
    const auto on_receive = [](void* user, uint8_t* buffer, size_t) {
        return static_cast<Wire*>(user)->fill(buffer);
    };
    FaultyLink faulty({on_send, on_receive, &wire}, faults, seed);
    const Link link = faulty.link();
    const lpl_endpoint to{};
    std::vector<uint8_t> buffer(size);
    while (direction == Direction::out && wire.fill(buffer.data()) != 0) {
        link.send(link.user, &to, buffer.data(), size);
    }
    for (; wire.now_ms < 200; ++wire.now_ms) {
        faulty.advance(wire.now_ms * ns_per_ms);
        while (const size_t length = link.receive(link.user, buffer.data(), size)) {
            wire.record(buffer.data(), length);
        }
    }
    return wire.arrivals;
}

} // namespace

TEST_CASE("latency is added to the round trip, and order is kept") {
    const uint32_t latency_ms = GENERATE(0, 100);
    Echo echo;
    FaultyLink faulty(echo.link(), {.latency_ms = latency_ms}, 1);
    send(faulty, 1);
    send(faulty, 2);
    for (uint64_t ms = 0; ms < latency_ms; ++ms) {
        faulty.advance(ms * ns_per_ms);
        CHECK(echo.heard == (ms < 50 ? 0 : 2));
        CHECK(receive_all(faulty).empty());
    }
    faulty.advance(latency_ms * ns_per_ms);
    CHECK(receive_all(faulty) == std::vector<uint8_t>{1, 2});
}

TEST_CASE("loss applies in each direction") {
    const double loss = GENERATE(0.0, 0.2, 1.0);
    Echo echo;
    FaultyLink faulty(echo.link(), {.loss = loss}, 1);
    for (int i = 0; i < 10'000; ++i) {
        send(faulty, 0);
    }
    CHECK(echo.heard == Approx(10'000 * (1 - loss)).epsilon(0.03));
    CHECK(receive_all(faulty).size() == Approx(10'000 * (1 - loss) * (1 - loss)).epsilon(0.03));
}

TEST_CASE("delayed datagrams are bounded, redirected, and sent when the link closes") {
    Echo echo;
    {
        const lpl_endpoint elsewhere{.ip = {}, .port = 2, .family = LPL_ENDPOINT_IPV4};
        FaultyLink faulty(echo.link(), {.latency_ms = 1000, .redirect = elsewhere}, 1);
        for (size_t i = 0; i < 2 * FaultyLink::max_delayed_datagrams; ++i) {
            send(faulty, 0);
        }
    }
    CHECK(echo.heard == FaultyLink::max_delayed_datagrams);
    CHECK(echo.last_port == 2);
}

TEST_CASE("with no fault the client gets the inner link itself") {
    Echo echo;
    FaultyLink faulty(echo.link(), {}, 1);
    CHECK(faulty.link().user == &echo);
    CHECK(faulty.link().send == echo.link().send);
    CHECK(faulty.link().receive == echo.link().receive);
}

TEST_CASE("jitter spreads arrivals evenly above the latency, and so swaps them") {
    const Direction direction = GENERATE(Direction::out, Direction::in);
    const uint32_t one_way_ms = GENERATE(0, 30);
    const auto arrivals = cross(direction, {.latency_ms = 2 * one_way_ms, .jitter_ms = 40});
    REQUIRE(arrivals.size() == 1000);
    CHECK(arrivals.front().ms == one_way_ms + 1);
    CHECK(arrivals[500].ms == Approx(one_way_ms + 20).margin(3));
    CHECK(arrivals.back().ms == one_way_ms + 40);
    CHECK_FALSE(std::ranges::is_sorted(arrivals, {}, &Arrival::number));
}

TEST_CASE("duplication delivers its share twice, and the rest once") {
    const Direction direction = GENERATE(Direction::out, Direction::in);
    std::vector<int> copies(1000);
    for (const Arrival& arrival : cross(direction, {.duplication = 0.3})) {
        ++copies.at(arrival.number);
    }
    const auto twice = std::ranges::count(copies, 2);
    CHECK(twice == Approx(300).margin(45));
    CHECK(std::ranges::count(copies, 1) == 1000 - twice);
}

TEST_CASE("reordering holds its share back, and lets the rest overtake") {
    const auto arrivals = cross(GENERATE(Direction::out, Direction::in), {.reordering = 0.2});
    const auto held = std::ranges::count(arrivals, LinkFaults::reorder_delay_ms, &Arrival::ms);
    CHECK(held == Approx(200).margin(40));
    CHECK(std::ranges::count(arrivals, 0U, &Arrival::ms) == 1000 - held);
}

TEST_CASE("a payload over the MTU vanishes, and one that fits does not") {
    const Direction direction = GENERATE(Direction::out, Direction::in);
    CHECK(cross(direction, {.mtu_bytes = 500}, 1, 500).size() == 1000);
    CHECK(cross(direction, {.mtu_bytes = 500}, 1, 501).empty());
}

TEST_CASE("a link's seed decides every delivery") {
    const Direction direction = GENERATE(Direction::out, Direction::in);
    const LinkFaults faults{.loss = 0.3, .jitter_ms = 20, .duplication = 0.1, .reordering = 0.1};
    CHECK(cross(direction, faults, 7) == cross(direction, faults, 7));
    CHECK(cross(direction, faults, 7) != cross(direction, faults, 8));
}
