#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

Bytes request_of_version(uint8_t version, size_t byte_count) {
    Bytes request(byte_count, 0xab);
    lpl_header_write(request.data(), LPL_PACKET_REQUEST, 0, 0);
    request[LPL_WIRE_VERSION_OFFSET] = version;
    return request;
}

/// Answers the client's latest request as a server of the next version does.
void refuse_version(SessionRig& rig, uint8_t flipped_echo_bits = 0) {
    const SessionRig::Captured request = rig.first_sent(LPL_PACKET_REQUEST);
    Bytes refusal(LPL_VERSION_REFUSAL_BYTES);
    lpl_version_refusal_write(request.bytes.data(), request.bytes.size(), refusal.data());
    refusal[LPL_WIRE_VERSION_OFFSET] = LPL_WIRE_VERSION + 1;
    refusal.back() ^= flipped_echo_bits;
    rig.network.inject({request.to, request.from, refusal});
}

} // namespace

TEST_CASE("a request of another version is counted, and answered with few bytes") {
    const auto [version, byte_count, is_client] = GENERATE(table<uint8_t, size_t, bool>({
        {1, 1130, true},
        {LPL_WIRE_VERSION + 1, 1000, true},
        {255, 1200, true},
        {LPL_WIRE_VERSION + 1, 999, false},
        {0, 1130, false},
    }));
    SessionRig rig;
    const Bytes request = request_of_version(version, byte_count);
    rig.inject(address("198.51.100.7:5000"), request);
    rig.run(2);
    CHECK(rig.dropped(DropReason::wrong_version) == 1);
    CHECK(rig.sessions->counters().other_version_requests == (is_client ? 1 : 0));
    CHECK(rig.sessions->counters().last_other_version == (is_client ? version : 0));
    REQUIRE(rig.traffic.size() == (is_client ? 1 : 0));
    if (is_client) {
        Bytes expected{LPL_WIRE_VERSION, 7, 0, 0, 0, 0, 0, 0, 0, 0};
        expected.resize(26, 0xab);
        CHECK(rig.traffic[0].bytes == expected);
    }
}

TEST_CASE("a flood of requests of another version gets few answers, and keeps nobody out") {
    SessionRig rig;
    for (int count = 0; count < 3000; ++count) {
        rig.inject(address("198.51.100.7:5000"), request_of_version(LPL_WIRE_VERSION + 1, 1130));
    }
    rig.run(1);
    CHECK(rig.traffic.size() == Gate::denials_per_second);
    CHECK(rig.admit(1).connected());
}

TEST_CASE("a client reports a server of another version, unless the refusal is forged") {
    SessionRig rig;
    rig.swallow = [](const SessionRig::Captured&) { return true; };
    const VirtualClient& client = rig.join(1);
    rig.run(2);
    SECTION("a real one") {
        refuse_version(rig);
        rig.run(2 * tick_rate);
        CHECK(client.reason() == LPL_REASON_WRONG_VERSION);
    }
    SECTION("one from somebody who has not seen the request") {
        refuse_version(rig, 1);
        rig.run(6 * tick_rate);
        CHECK(client.reason() == LPL_REASON_NO_ANSWER);
    }
    SECTION("one that overtakes the server's own answer") {
        refuse_version(rig);
        rig.run(20);
        rig.swallow = nullptr;
        rig.run(2 * tick_rate);
        CHECK(client.connected());
    }
}
