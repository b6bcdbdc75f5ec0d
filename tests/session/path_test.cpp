#include "session/impostor.hpp"
#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

Address path_of(const SessionRig& rig) {
    return SessionTable::Reader(rig.sessions->table()).find(0)->path().peer;
}

Bytes response_to(const lpl_payload& challenge) {
    size_t offset = 0;
    lpl_section section;
    uint64_t secret = 0;
    REQUIRE(lpl_section_next(&challenge, &offset, &section));
    REQUIRE(section.type == LPL_SECTION_PATH_CHALLENGE);
    REQUIRE(lpl_path_read(&section, &secret));
    Bytes response(LPL_PATH_SECTION_BYTES);
    lpl_path_write(response.data(), LPL_SECTION_PATH_RESPONSE, secret);
    return response;
}

/// A section of an unknown type, which makes a packet as long as a challenge.
const Bytes padding = {31, 1, 0, 0, 0, 0, 0, 0, 0, 0};

} // namespace

TEST_CASE("a client whose port or address changes plays on, with or without inputs") {
    SessionRig rig({}, GENERATE(1, 2));
    VirtualClient& client = rig.admit(1);
    if (GENERATE(false, true)) {
        client.input = lpl_input_default();
    }
    rig.network.set_conditions(
        {.delay_ns = 60 * ns_per_ms, .jitter_ns = 30 * ns_per_ms, .loss = 0.1, .duplication = 0.1});
    uint64_t changes = 0;
    for (const char* next : {"198.51.100.1:9", "203.0.113.5:9", "198.51.100.1:9"}) {
        REQUIRE(client.endpoint->rebind(address(next)));
        const uint64_t received = client.stats().received_datagrams;
        rig.run(2 * tick_rate);
        CHECK(path_of(rig) == address(next));
        CHECK(client.stats().received_datagrams > received + 8);
        CHECK(rig.sessions->counters().migrations == ++changes);
    }
    rig.run(15 * tick_rate);
    CHECK(client.connected());
    CHECK(rig.joins.size() == 1);
    CHECK(rig.leaves.empty());
}

TEST_CASE("a client cannot turn its traffic on an address where it does not receive") {
    SessionRig rig;
    Impostor client(rig, 1);
    const Address home = client.from;
    const auto victim = rig.network.open(address("203.0.113.7:7")).value();
    client.from = victim->local_address();
    size_t sent_bytes = 0;
    for (uint64_t tick = 0; tick < 2 * tick_rate; ++tick) {
        Bytes guess(tick % 2 == 0 ? LPL_PATH_SECTION_BYTES : 0);
        if (!guess.empty()) {
            lpl_path_write(guess.data(), LPL_SECTION_PATH_RESPONSE, tick);
        }
        client.send(guess);
        sent_bytes += LPL_WIRE_HEADER_BYTES + guess.size() + LPL_WIRE_TAG_BYTES;
        rig.run(1);
    }
    const size_t challenges = client.receive(*victim).size();
    CHECK(path_of(rig) == home);
    CHECK((challenges > 0 && challenges <= 21));
    CHECK(victim->counters().received_bytes < sent_bytes / 4);
}

TEST_CASE("an answer proves only the address that was challenged, and only once") {
    SessionRig rig;
    Impostor client(rig, 1);
    const auto first = rig.network.open(address("203.0.113.7:7")).value();
    const auto second = rig.network.open(address("203.0.113.7:8")).value();
    const auto send_from = [&](const SimulatedEndpoint& endpoint, const Bytes& payload) {
        client.from = endpoint.local_address();
        client.send(payload);
        rig.run(10);
    };
    send_from(*first, padding);
    const Bytes answer = response_to(client.receive(*first).at(0));
    send_from(*second, answer);
    CHECK(path_of(rig) == client.endpoint->local_address());
    send_from(*first, answer);
    CHECK(path_of(rig) == first->local_address());

    (void)client.receive(*second);
    send_from(*second, padding);
    send_from(*second, response_to(client.receive(*second).at(0)));
    send_from(*first, answer);
    CHECK(path_of(rig) == second->local_address());
}
