#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

SessionSettings with_pairing(InputPairing pairing) {
    SessionSettings settings;
    settings.input_pairing = pairing;
    return settings;
}

} // namespace

TEST_CASE("a client that pairs its inputs sends half the datagrams, and each input is in time") {
    SessionRig rig;
    VirtualClient& client = rig.admit(1);
    client.input = lpl_input_default();
    rig.network.set_conditions({.delay_ns = 40 * ns_per_ms});
    const auto datagrams_in_a_second = [&] {
        const uint64_t before = client.stats().sent_datagrams;
        for (uint32_t tick = 0; tick < tick_rate; ++tick) {
            // Each of these wants an acknowledgement.
            REQUIRE(rig.sessions->send_message(PlayerId{1}, true, Bytes(10)) == SendResult::queued);
            rig.run(1);
        }
        return client.stats().sent_datagrams - before;
    };
    rig.run(6 * tick_rate);
    CHECK(datagrams_in_a_second() >= 58);

    const uint64_t late_before = rig.sessions->counters().late_inputs;
    rig.sessions->reconfigure(with_pairing(InputPairing::always));
    rig.run(2 * tick_rate);
    const uint64_t paired = datagrams_in_a_second();
    CHECK((paired >= 28 && paired <= 31));
    CHECK(rig.sessions->counters().late_inputs == late_before);

    rig.sessions->reconfigure(with_pairing(InputPairing::never));
    rig.run(tick_rate / 2);
    CHECK(datagrams_in_a_second() >= 55);
}

TEST_CASE("no press is lost or doubled in either half of a pair") {
    SessionRig rig(with_pairing(InputPairing::always), GENERATE(1U, 2U));
    VirtualClient& client = rig.admit(1);
    rig.network.set_conditions({.delay_ns = 50 * ns_per_ms, .jitter_ns = 20 * ns_per_ms, .loss = 0.1});
    client.input = lpl_input_default();
    rig.run(2 * tick_rate);
    for (int tick = 0; tick < 31 * 20; ++tick) {
        client.input->jump = tick % 31 == 0;
        rig.run(1);
    }
    // A frame can span two ticks, so one press can be two inputs in a row.
    int presses = 0;
    bool was_down = false;
    for (const lpl_player_input& input : rig.inputs[1]) {
        const bool down = (input.flags & LPL_PLAYER_JUMP) != 0;
        presses += down && !was_down ? 1 : 0;
        was_down = down;
    }
    CHECK(presses == 20);
}

TEST_CASE("the first input of a pair leaves even if no second comes") {
    SessionRig rig(with_pairing(InputPairing::always));
    VirtualClient& client = rig.admit(1);
    rig.run(20);
    lpl_input input = lpl_input_default();
    input.buttons = 4;
    REQUIRE(lpl_client_send_input(client.handle, &input) == LPL_OK);
    rig.run(10);
    CHECK(std::ranges::count(rig.inputs[1], 4U, &lpl_player_input::buttons) != 0);
}

TEST_CASE("a loaded server with enough clients asks for pairs until its load has fallen well") {
    SessionRig rig;
    const auto pairs_at = [&](double load) {
        rig.sessions->set_load(load);
        rig.run(1);
        return rig.sessions->counters().pairs_inputs;
    };
    rig.admit(100);
    CHECK_FALSE(pairs_at(0.9));
    rig.sessions->set_load(0);
    for (uint64_t player = 1; player < 64; ++player) {
        rig.join(player);
    }
    rig.run(6);
    REQUIRE(rig.sessions->counters().sessions == 64);
    CHECK_FALSE(pairs_at(0.6));
    CHECK(pairs_at(0.75));
    CHECK(pairs_at(0.5));
    CHECK_FALSE(pairs_at(0.3));
}
