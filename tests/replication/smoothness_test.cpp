#include "client/bots/random_walker.hpp"
#include "lpl/prediction.h"
#include "replication/obstacle_course.hpp"
#include "tick/server_rig.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

constexpr NetworkConditions poor{.delay_ns = 75 * ns_per_ms, .jitter_ns = 10 * ns_per_ms, .loss = 0.05};

lpl_entity entity_of(const VirtualClient& client, EntityId id) {
    lpl_entity entity = lpl_entity_default();
    REQUIRE(lpl_client_find_entity(client.handle, static_cast<uint64_t>(id), &entity));
    return entity;
}

BodyDef gliding(WideVec3 position, double speed) {
    BodyDef body = box(position, vec(1, 1, 1), trait::kinematic | trait::rewindable);
    body.velocity = vec(speed, 0, 0);
    return body;
}

/// How far the client's two clocks are from the server's, in ticks.
struct Delays {
    double lead;
    double lag;
};

Delays delays_of(const ServerRig& rig, const VirtualClient& client) {
    const auto tick = static_cast<double>(rig.simulation->tick());
    return {client.stats().input_tick - tick, tick - client.stats().view_tick};
}

} // namespace

TEST_CASE("an avatar among static boxes is predicted to the bit, and seldom wrongly on a poor connection") {
    const bool lossy = GENERATE(false, true);
    SimulationSettings world = scene("empty", 0);
    world.avatar.rules.concentration_effect = LPL_MOST_CONCENTRATION_EFFECT;
    ServerRig rig(obstacle_course(1), world);
    rig.network.set_conditions(lossy ? poor : NetworkConditions{.delay_ns = 75 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    RandomWalker random_walker(1);
    int ticks_off_the_ground = 0;
    lpl_stats before{};
    for (uint32_t tick = 0; tick < 62 * tick_rate; ++tick) {
        client.input = random_walker.next(1.0F / tick_rate);
        client.input->concentration = 1.2F * std::sin(static_cast<float>(tick - tick % 3) / 100);
        rig.run(1);
        before = tick == 2 * tick_rate ? client.stats() : before;
        ticks_off_the_ground += tick > tick_rate && client.avatar().position[1] > 1 ? 1 : 0;
    }
    CHECK(ticks_off_the_ground > 600);
    CHECK(client.stats().input_ticks - before.input_ticks == Approx(3600).margin(10));
    CHECK(client.stats().corrections - before.corrections <= (lossy ? 35 : 0));
}

TEST_CASE("prediction holds at any tick rate and frame rate") {
    const auto [rate, frame_ticks] =
        GENERATE(table<uint32_t, uint32_t>({{10, 1}, {30, 2}, {240, 48}, {1000, 40}, {1000, 1}}));
    CAPTURE(rate, frame_ticks);
    SimulationSettings world = scene("empty", 0);
    world.world.tick_rate_hz = rate;
    ServerRig rig(obstacle_course(3), world);
    rig.network.set_conditions({.delay_ns = 30 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    client.frame_ticks = frame_ticks;
    RandomWalker random_walker(3);
    lpl_stats before{};
    for (uint32_t tick = 0; tick < 12 * rate; ++tick) {
        client.input = random_walker.next(1.0F / static_cast<float>(rate));
        rig.run(1);
        before = tick == 6 * rate ? client.stats() : before;
    }
    CHECK(client.stats().input_ticks - before.input_ticks == Approx(6 * rate).epsilon(0.06));
    CHECK(client.stats().corrections == before.corrections);
}

TEST_CASE("the avatar answers at once, and a push from the server is smoothed away") {
    ServerRig rig(scene("empty", 0));
    rig.network.set_conditions({.delay_ns = 100 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    client.input = lpl_input_default();
    rig.run(2 * tick_rate);
    const lpl_entity start = client.avatar();
    client.input = walking(1, 0);
    rig.run(3);
    CHECK(client.avatar().position[0] > start.position[0] + 0.03);
    CHECK(client.avatar().position_q16[0] == start.position_q16[0]);

    rig.command(rig.avatar_of(1), edit::SetVelocity{vec(5, 0, 11)});
    double largest_step = 0;
    for (uint32_t tick = 0; tick < 2 * tick_rate; ++tick) {
        const double z = client.avatar().position[2];
        rig.run(1);
        largest_step = std::max(largest_step, client.avatar().position[2] - z);
    }
    CHECK(client.stats().corrections == 1);
    CHECK(client.avatar().position[2] == Approx(to_double(rig[rig.avatar_of(1)].position().z)).margin(1e-4));
    CHECK(client.avatar().position[2] > start.position[2] + 0.8);
    CHECK(largest_step < 0.2);
    CHECK(client.avatar().velocity[0] == Approx(5).margin(0.01));
}

TEST_CASE("an avatar that stands on a crate is not shown sinking into it") {
    Scene bodies;
    bodies.add(box(point(20, 0.5, 0), vec(3, 1, 3)));
    ServerRig rig(bodies);
    rig.network.set_conditions({.delay_ns = 100 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    client.input = lpl_input_default();
    rig.run(tick_rate);
    rig.command(rig.avatar_of(1), edit::Teleport{point(20, 2, 0)});
    rig.run(3 * tick_rate);
    const uint64_t corrections = client.stats().corrections;
    rig.run(tick_rate);
    CHECK(client.avatar().position[1] == Approx(1.9).margin(0.002));
    CHECK(client.stats().corrections == corrections);
}

TEST_CASE("the game's callback predicts a marked entity, and its own state is rewound with it") {
    Scene bodies;
    const EntityId cart = bodies.add(gliding(point(-10, 5, 0), 2));
    ServerRig rig(bodies);
    rig.network.set_conditions({.delay_ns = 100 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    client.input = lpl_input_default();
    struct Calls {
        uint64_t replays = 0;
        uint64_t most_bodies = 0;
        uint64_t miscounts = 0;
    } calls;
    lpl_client_set_predictor(
        client.handle,
        [](void* user, const lpl_client* self, const lpl_tick_input* input, lpl_body* all, size_t count) {
            auto& seen = *static_cast<Calls*>(user);
            seen.replays += input->is_replay ? 1 : 0;
            seen.most_bodies = std::max<uint64_t>(seen.most_bodies, count);
            seen.miscounts += seen.most_bodies > 1 && all[0].game[0] != input->tick - 1 ? 1 : 0;
            all[0].game[0] = input->tick;
            lpl_predict_default(nullptr, self, input, all, count);
        },
        &calls);
    rig.run(2 * tick_rate);
    const auto ahead = [&] {
        return entity_of(client, cart).position[0] - to_double(rig[cart].position().x);
    };
    CHECK(ahead() < -0.3);
    CHECK(lpl_client_set_predicted(client.handle, client.avatar().id, true) == LPL_ERROR_ARGUMENT);
    CHECK(lpl_client_set_predicted(client.handle, 99, true) == LPL_ERROR_NOT_FOUND);
    REQUIRE(lpl_client_set_predicted(client.handle, static_cast<uint64_t>(cart), true) == LPL_OK);
    rig.run(tick_rate);
    CHECK(ahead() == Approx((delays_of(rig, client).lead - 1) * 2 / tick_rate).margin(0.001));
    CHECK(client.stats().corrections == 0);

    rig.command(cart, edit::SetVelocity{vec(-2, 0, 0)});
    rig.run(2 * tick_rate);
    CHECK(client.stats().corrections == 1);
    CHECK(ahead() == Approx((delays_of(rig, client).lead - 1) * -2 / tick_rate).margin(0.001));
    CHECK(calls.most_bodies == 2);
    CHECK(calls.replays > 10);
    CHECK(calls.miscounts == 0);

    rig.command(cart, edit::Despawn{});
    rig.run(tick_rate);
    CHECK(client.entities().size() == 1);
}

TEST_CASE(
    "an entity glides at an even pace on a poor connection, and stops and starts without overshooting") {
    Scene bodies;
    const EntityId cart = bodies.add(gliding(point(-20, 5, 0), 3));
    ServerRig rig(bodies, scene("empty", 0), {}, 1, GENERATE(1U, 2U));
    rig.network.set_conditions(poor);
    const VirtualClient& client = rig.join(1);
    rig.run(3 * tick_rate);
    const double per_tick = to_double(lpl_per_tick((3_fx).raw, lpl_tick_length(tick_rate)));
    for (uint32_t tick = 0; tick < 6 * tick_rate; ++tick) {
        const double x = entity_of(client, cart).position[0];
        rig.run(1);
        REQUIRE(entity_of(client, cart).position[0] - x == Approx(per_tick).epsilon(0.3));
        REQUIRE(entity_of(client, cart).position[0] ==
                Approx(-20 + client.stats().view_tick * per_tick).margin(0.04));
    }

    rig.network.set_conditions({.delay_ns = 75 * ns_per_ms});
    double furthest = -20;
    for (int round = 0; round < 2; ++round) {
        rig.command(cart, edit::SetVelocity{});
        for (uint32_t tick = 0; tick < 2 * tick_rate; ++tick) {
            const double x = entity_of(client, cart).position[0];
            rig.command(cart, edit::SetVelocity{vec(tick < tick_rate ? 0 : 3, 0, 0)});
            rig.run(1);
            const double step = entity_of(client, cart).position[0] - x;
            // A keyframe's line may run ahead by its tolerance. One tick of overshoot would be 5 cm.
            furthest = std::max(furthest, x);
            REQUIRE(x + step > furthest - 0.02);
            // A cubic from rest that covers a whole interval's way peaks at 4/3 of the speed.
            REQUIRE(step < 1.4 * per_tick);
        }
    }
}

TEST_CASE("when snapshots stop, an entity goes on for a tenth of a second and no more") {
    Scene bodies;
    const EntityId cart = bodies.add(gliding(point(-10, 5, 0), 3));
    ServerRig rig(bodies);
    const VirtualClient& client = rig.admit(1);
    rig.run(tick_rate);
    rig.network.set_conditions({.loss = 1});
    rig.run(2 * tick_rate);
    const lpl_entity entity = entity_of(client, cart);
    CHECK(entity.position[0] == Approx(to_double(entity.position_q16[0]) + 0.3).margin(0.005));
    CHECK(entity.velocity[0] == 0);
}

TEST_CASE("a shot at what the client shows hits, though the target has long moved on") {
    Scene bodies;
    const EntityId target = bodies.add(gliding(point(-25, 5, 10), 8));
    ServerRig rig(bodies);
    rig.network.set_conditions({.delay_ns = 75 * ns_per_ms, .jitter_ns = 10 * ns_per_ms});
    VirtualClient& client = rig.join(1);
    client.input = lpl_input_default();
    rig.run(2 * tick_rate);
    // The input carries where the game drew the target's centre, and the ray is cast at its very edge.
    int hits = 0;
    int shots = 0;
    rig.game = [&] {
        const lpl_player_input& input = rig.simulation->players().all().front().input;
        for (const double edge : {-0.48, 0.48}) {
            const WideVec3 from = point(input.axes[0] * 30.0 / INT16_MAX + edge, 5, 0);
            shots += static_cast<int>(input.buttons);
            hits += input.buttons != 0 && rig.simulation->ray_seen_by(PlayerId{1}, from, vec(0, 0, 20)) &&
                    !rig.simulation->ray_at_lag(0, from, vec(0, 0, 20));
        }
    };
    client.frozen = true;
    client.input->buttons = 1;
    for (uint32_t tick = 0; tick < 3 * tick_rate; ++tick) {
        rig.run(1);
        lpl_client_update(client.handle, rig.clock.now_ns());
        client.input->axes[0] = static_cast<float>(entity_of(client, target).position[0] / 30);
        REQUIRE(lpl_client_send_input(client.handle, &*client.input) == LPL_OK);
    }
    CHECK(shots > 300);
    CHECK(hits == shots);
}

TEST_CASE("a client whose clock or pace is odd recovers, and its delay does not grow") {
    enum class Oddity { fast_clock, slow_clock, five_hertz, pause, outage, server_stall, server_pause };
    const auto oddity = static_cast<Oddity>(GENERATE(range(0, 7)));
    CAPTURE(oddity);
    ServerRig rig(obstacle_course(2));
    constexpr NetworkConditions steady{.delay_ns = 50 * ns_per_ms, .jitter_ns = 5 * ns_per_ms};
    rig.network.set_conditions(steady);
    VirtualClient& client = rig.clients.emplace_back(rig.network, rig.clock);
    client.clock_rate = oddity == Oddity::fast_clock ? 1.01 : oddity == Oddity::slow_clock ? 0.99 : 1;
    client.frame_ticks = oddity == Oddity::five_hertz ? 12 : 1;
    client.connect(VirtualNetwork::mint(rig.grant(1)));
    RandomWalker random_walker(2);
    const auto play = [&](uint32_t seconds) {
        for (uint32_t tick = 0; tick < seconds * tick_rate; ++tick) {
            client.input = random_walker.next(1.0F / tick_rate);
            rig.run(1);
        }
    };
    play(10);
    const Delays before = delays_of(rig, client);
    CHECK(before.lead < 9 + client.frame_ticks);
    CHECK(before.lag < 14);

    for (int round = 0; round < 3; ++round) {
        client.frozen = oddity == Oddity::pause;
        rig.server->set_paused(oddity == Oddity::server_pause);
        rig.network.set_conditions(oddity == Oddity::outage ? NetworkConditions{.loss = 1} : steady);
        for (int tick = 0; oddity == Oddity::server_stall && tick < 20 + 20 * round; ++tick) {
            rig.advance();
        }
        play(5);
        client.frozen = false;
        rig.server->set_paused(false);
        rig.network.set_conditions(steady);
        play(2);
        const uint64_t corrections = client.stats().corrections;
        const uint64_t late = rig.server->counters().session.late_inputs;
        play(12);
        REQUIRE(client.connected());
        CHECK(client.stats().corrections == corrections);
        CHECK(rig.server->counters().session.late_inputs == late);
        CHECK(delays_of(rig, client).lead == Approx(before.lead).margin(2.5));
        CHECK(delays_of(rig, client).lag == Approx(before.lag).margin(2.5));
    }
}
