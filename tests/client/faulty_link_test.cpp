#include "client/faulty_link.hpp"

#include "core/clock.hpp"

#include <catch2/catch.hpp>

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
    faulty.link().send(&faulty, &to, &byte, 1);
}

std::vector<uint8_t> receive_all(FaultyLink& faulty) {
    std::vector<uint8_t> bytes;
    for (uint8_t byte = 0; faulty.link().receive(&faulty, &byte, 1) == 1;) {
        bytes.push_back(byte);
    }
    return bytes;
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
