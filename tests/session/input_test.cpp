#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::testing;

namespace {

bool jumps(const lpl_player_input& input) {
    return (input.flags & LPL_PLAYER_JUMP) != 0;
}

/// Each input's `buttons` is the low bits of its tick.
lpl_input_batch batch_for(Tick newest, uint32_t count) {
    lpl_input_batch batch{static_cast<uint16_t>(newest), count, {}};
    for (uint32_t index = 0; index < count; ++index) {
        batch.inputs[index].buttons = static_cast<uint32_t>(newest - (count - 1 - index));
    }
    return batch;
}

} // namespace

TEST_CASE("each one-tick jump arrives exactly once over a bad connection") {
    SessionRig rig({}, GENERATE(1, 2, 3));
    VirtualClient& client = rig.admit(1);
    rig.network.set_conditions(
        {.delay_ns = 50 * ns_per_ms, .jitter_ns = 40 * ns_per_ms, .loss = 0.3, .duplication = 0.2});
    client.input = lpl_input_default();
    rig.run(2 * tick_rate);
    int pressed = 0;
    for (int tick = 0; tick < 30 * 20; ++tick) {
        client.input->jump = tick % 30 == 0;
        rig.run(1);
        pressed += client.input->jump ? 1 : 0;
    }
    // A frame can span two ticks, so one press can be two inputs in a row.
    const std::vector<lpl_player_input>& inputs = rig.inputs[1];
    int arrived = 0;
    for (size_t index = 1; index < inputs.size(); ++index) {
        arrived += jumps(inputs[index]) && !jumps(inputs[index - 1]) ? 1 : 0;
    }
    CHECK(arrived == pressed);
}

TEST_CASE("giving input ten times a tick sends no more, and loses no press") {
    SessionRig rig;
    VirtualClient& client = rig.admit(1);
    rig.inputs.clear();
    const uint64_t sent_before = client.stats().sent_datagrams;
    for (int i = 0; i < 1000; ++i) {
        lpl_input input = lpl_input_default();
        input.jump = i % 100 == 3;
        input.buttons = i == 501 ? 4 : 0;
        REQUIRE(lpl_client_send_input(client.handle, &input) == LPL_OK);
        rig.run(i % 10 == 9 ? 1 : 0);
    }
    REQUIRE(rig.inputs[1].size() == 100);
    CHECK(std::ranges::count_if(rig.inputs[1], jumps) == 10);
    CHECK(std::ranges::count(rig.inputs[1], 4U, &lpl_player_input::buttons) == 1);
    CHECK(client.stats().sent_datagrams - sent_before <= 105);
}

TEST_CASE("a silent client walks on for a quarter of a second, jumps no more, and keeps looking") {
    SessionRig rig;
    VirtualClient& client = rig.admit(1);
    lpl_input input = lpl_input_default();
    input.move_x = 1;
    input.yaw = 1;
    input.jump = true;
    REQUIRE(lpl_client_send_input(client.handle, &input) == LPL_OK);
    rig.run(tick_rate);
    const std::vector<lpl_player_input>& inputs = rig.inputs[1];
    CHECK(std::ranges::count(inputs, INT16_MAX, &lpl_player_input::move_x) == 1 + tick_rate / 4);
    CHECK(std::ranges::count_if(inputs, jumps) == 1);
    CHECK(inputs.back().move_x == 0);
    CHECK(inputs.back().yaw == 10430);
}

TEST_CASE("an input is applied in its own tick, however many are sent and wherever the tick wraps") {
    InputBuffer buffer(tick_rate);
    const Tick start = GENERATE(Tick{1}, Tick{65'500}, (Tick{1} << 32) - 40, Tick{1} << 40);
    for (Tick tick = start; tick < start + 100; ++tick) {
        for (uint32_t ahead = 1; ahead < 10; ++ahead) {
            buffer.add(batch_for(tick + ahead, ahead + 1), tick);
        }
        REQUIRE(buffer.take(tick).buttons == static_cast<uint32_t>(tick));
    }
    CHECK(buffer.take_late_count() == 0);
}

TEST_CASE("inputs count again after a silence of any length, and after a client's clock has jumped back") {
    InputBuffer buffer(tick_rate);
    Tick tick = 100;
    for (const Tick silence : {32'768U, 65'536U, 40'000U, 1'000'000U}) {
        buffer.add(batch_for(tick + 2, 3), tick);
        REQUIRE(buffer.take(tick).buttons == tick);
        tick += silence;
    }
    buffer.clear_report();
    buffer.add(batch_for(tick + 500, 5), tick);
    CHECK(buffer.report(tick).slack_ticks == 496);
    buffer.add(batch_for(tick + 1, 2), tick);
    CHECK(buffer.take(tick).buttons == tick);
    CHECK(buffer.report(tick).slack_ticks == 0);
}

TEST_CASE("a late input is reported, and its press is not lost") {
    InputBuffer buffer(tick_rate);
    lpl_input_batch batch{20, 4, {}};
    batch.inputs[0].flags = LPL_PLAYER_JUMP;
    buffer.add(batch, 19);
    const lpl_timing timing = buffer.report(19);
    CHECK(timing.tightest_input_tick == 17);
    CHECK(timing.slack_ticks == -2);
    CHECK(timing.newest_input_tick == 20);
    CHECK(jumps(buffer.take(19)));
    buffer.add(batch, 20);
    CHECK_FALSE(jumps(buffer.take(20)));
    CHECK(buffer.take_late_count() == 2);
}

TEST_CASE("a second press is seen even if the release before it came late") {
    InputBuffer buffer(tick_rate);
    lpl_input_batch first{10, 1, {}};
    first.inputs[0].buttons = 1;
    buffer.add(first, 10);
    for (Tick tick = 10; tick < 13; ++tick) {
        CHECK(buffer.take(tick).buttons == 1);
    }
    lpl_input_batch again{13, 3, {}};
    again.inputs[2].buttons = 1;
    buffer.add(again, 13);
    CHECK(buffer.take(13).buttons == 0);
    CHECK(buffer.take(14).buttons == 1);
}

TEST_CASE("a press that is partly too late for a rollback counts once") {
    const Tick first_amendable = GENERATE(11, 12, 13, 14, 15, 16);
    const Tick down_from = GENERATE(9, 11);
    InputBuffer buffer(tick_rate);
    std::array<uint32_t, 20> used{};
    const auto batch_of = [&](Tick first, Tick last) {
        lpl_input_batch batch{};
        batch.newest_tick = static_cast<uint16_t>(last);
        for (Tick tick = first; tick <= last; ++tick) {
            batch.inputs[batch.count++].buttons = tick >= down_from && tick <= 13;
        }
        return batch;
    };
    for (Tick tick = 1; tick < used.size(); ++tick) {
        // Those of ticks 11 to 16 come with the next.
        if (tick <= 10 || tick >= 17) {
            buffer.add(batch_of(tick == 17 ? 11 : tick, tick), tick,
                       [&](Tick late, const lpl_player_input& input) {
                           if (late >= first_amendable) {
                               std::fill(&used[late], &used[tick], input.buttons);
                           }
                           return late >= first_amendable;
                       });
        }
        used[tick] = buffer.take(tick).buttons;
    }
    int presses = 0;
    for (Tick tick = 1; tick < used.size(); ++tick) {
        presses += used[tick] > used[tick - 1];
    }
    CHECK(presses == 1);
}
