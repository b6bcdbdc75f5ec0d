#include "session/impostor.hpp"
#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;
using Leaves = std::vector<std::pair<uint64_t, int>>;
using Captured = SessionRig::Captured;

namespace {

Bytes walk_section(const SessionRig& rig) {
    lpl_input_batch batch{static_cast<uint16_t>(rig.tick_number + 1), 1, {}};
    batch.inputs[0].move_x = 1234;
    Bytes section(LPL_INPUT_SECTION_MAX_BYTES);
    section.resize(lpl_input_batch_write(section.data(), &batch));
    return section;
}

} // namespace

TEST_CASE("keep-alives hold an idle connection, and silence ends it on both sides") {
    SessionRig rig;
    const VirtualClient& client = rig.admit(1);
    rig.run(30 * tick_rate);
    CHECK(client.connected());

    rig.network.set_conditions({.loss = 1});
    rig.run(9 * tick_rate);
    CHECK(client.connected());
    CHECK(rig.leaves.empty());
    rig.run(2 * tick_rate);
    CHECK(client.reason() == LPL_REASON_TIMED_OUT);
    CHECK(rig.leaves == Leaves{{1, LPL_CLOSE_TIMED_OUT}});
    CHECK(rig.sessions->counters().timeouts == 1);
}

TEST_CASE("a token with a negative timeout never times out") {
    SessionRig rig;
    lpl_token_def grant = rig.grant(1);
    grant.timeout_seconds = -1;
    const VirtualClient& client = rig.join(SessionRig::mint(grant));
    rig.run(6);
    rig.network.set_conditions({.loss = 1});
    rig.clock.advance(86'400 * ns_per_second);
    rig.run(5);
    CHECK(client.connected());
    CHECK(rig.leaves.empty());
}

TEST_CASE("a reason for leaving reaches the other side, in both directions") {
    SessionRig rig;
    VirtualClient& quitter = rig.admit(1);
    const VirtualClient& kicked = rig.admit(2);
    const VirtualClient& stayer = rig.admit(3);
    lpl_client_disconnect(quitter.handle, static_cast<lpl_reason>(LPL_REASON_GAME_FIRST + 5));
    rig.run(1);
    rig.sessions->kick(PlayerId{2}, LPL_CLOSE_KICKED);
    rig.run(1);
    CHECK(rig.leaves == Leaves{{1, 261}, {2, LPL_CLOSE_KICKED}});
    CHECK(kicked.reason() == LPL_REASON_KICKED);

    rig.sessions->shut_down();
    rig.run(1);
    CHECK(stayer.reason() == LPL_REASON_SERVER_STOPPING);
    CHECK(rig.admit(4).reason() == LPL_REASON_SERVER_STOPPING);
}

TEST_CASE("a player who joins and leaves within one tick is never seen") {
    SessionRig rig;
    VirtualClient& client = rig.join(1);
    rig.run(3);
    REQUIRE(rig.traffic.back().type() == LPL_PACKET_DATA);
    lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    rig.run(3);
    CHECK(rig.joins.empty());
    CHECK(rig.leaves.empty());
    CHECK(rig.sessions->counters().sessions == 0);
}

TEST_CASE("a damaged, repeated or misdirected packet is dropped under its own reason") {
    const auto [offset, flipped_bits, port_shift, expected] =
        GENERATE(table<size_t, uint8_t, uint16_t, DropReason>({
            {0, 0, 0, DropReason::replayed},
            {0, 0, 1, DropReason::replayed},
            {LPL_WIRE_VERSION_OFFSET, 2, 0, DropReason::wrong_version},
            {LPL_WIRE_TYPE_OFFSET, 0x08, 0, DropReason::malformed},
            {LPL_WIRE_TYPE_OFFSET, 0x10, 0, DropReason::malformed},
            {LPL_WIRE_CONNECTION_OFFSET + 1, 0xff, 0, DropReason::unknown_connection},
            {LPL_WIRE_CONNECTION_OFFSET + 3, 1, 0, DropReason::unknown_connection},
            {LPL_WIRE_SEQUENCE_OFFSET + 2, 1, 0, DropReason::forged_packet},
        }));
    SessionRig rig;
    const VirtualClient& client = rig.admit(1);
    Captured packet = rig.first_sent(LPL_PACKET_DATA);
    packet.bytes[offset] ^= flipped_bits;
    packet.from.port += port_shift;
    rig.inject(packet.from, packet.bytes);
    rig.run(11 * tick_rate);
    CHECK(rig.dropped(expected) == 1);
    CHECK(client.connected());
}

TEST_CASE("a client cannot steer another player, even from that player's address") {
    SessionRig rig;
    const Impostor victim(rig, 1);
    Impostor attacker(rig, 2);
    attacker.send(walk_section(rig));
    rig.run(1);
    CHECK(rig.inputs[2].back().move_x == 1234);

    attacker.connection_id = victim.connection_id;
    attacker.from = victim.from;
    attacker.send(walk_section(rig));
    rig.run(1);
    CHECK(rig.dropped(DropReason::forged_packet) == 1);
    CHECK(rig.inputs[1].back().move_x == 0);
}

TEST_CASE("an unknown section is skipped, and a malformed one voids its whole packet") {
    SessionRig rig;
    Impostor client(rig, 1);
    Bytes payload = walk_section(rig);
    const auto [tail, valid] = GENERATE(table<Bytes, bool>({
        {{2 << 5 | 31, 0, 0xaa, 0xbb}, true},
        {{2 << 5 | 31, 0, 0xaa}, false},
        {{0}, false},
        {{LPL_SECTION_CLOSE, 0}, false},
        {{2 << 5 | LPL_SECTION_FRAGMENT, 0, 0, 0}, false},
        {{LPL_SECTION_FRAGMENT_ACK, 0}, false},
        {{LPL_SECTION_CAMERA, 0}, false},
        {{LPL_SECTION_PATH_RESPONSE, 0}, false},
        {{0x80 | LPL_SECTION_ACK, 1, 0xff, 0xff, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}, false},
    }));
    payload.insert(payload.end(), tail.begin(), tail.end());
    client.send(payload);
    rig.run(1);
    CHECK(rig.dropped(DropReason::malformed) == (valid ? 0 : 1));
    CHECK(rig.inputs[1].back().move_x == (valid ? 1234 : 0));
    CHECK(rig.leaves.empty());
}

TEST_CASE("a tick reads no more datagrams than its budget") {
    SessionSettings settings;
    settings.max_datagrams_per_tick = 100;
    SessionRig rig(settings);
    for (int i = 0; i < 150; ++i) {
        rig.inject(address("203.0.113.66:6"), {1});
    }
    rig.run(1);
    CHECK(rig.dropped(DropReason::malformed) == 100);
    rig.run(1);
    CHECK(rig.dropped(DropReason::malformed) == 150);
}
