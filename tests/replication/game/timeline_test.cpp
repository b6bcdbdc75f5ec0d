// What a client is shown, and when: teleports, spawns and despawns, fields, messages, and what rides or
// hangs.

#include "replication/game/bodies_in_play.hpp"
#include "replication/game/wiretap.hpp"

#include <cmath>
#include <numbers>
#include <set>

using namespace lpl;
using namespace lpl::test;
using testing::tick_rate;
using testing::VirtualClient;

namespace {

/// A game with a number and a text on some entities, and one player who watches from the origin.
struct Watched {
    explicit Watched(const NetworkConditions& conditions = distant_link,
                     const ReplicationSettings& settings = {})
        : rig(declared(), {}, settings) {
        watcher.input = lpl_input_default();
        rig.network.set_conditions(conditions);
        rig.run(3 * tick_rate);
        (void)watcher.take_events();
    }

    Script& declared() {
        script.setup = [this] {
            marked = script.component("marked", LPL_PUBLIC);
            number = script.field(marked, "number", LPL_TYPE_I64, 0, LPL_PUBLIC);
            text = add_bytes_field(script, marked, "text", LPL_TYPE_TEXT, LPL_PUBLIC);
            host->reveal(script.self, LPL_REVEAL_PARENTS);
        };
        return script;
    }

    void mark(lpl_actor me, uint64_t entity, int64_t value) const {
        host->give(me, entity, marked);
        CHECK(host->set(me, entity, number, value) == LPL_OK);
    }
    [[nodiscard]] int64_t tick() const { return static_cast<int64_t>(rig.simulation().tick()); }
    [[nodiscard]] double view_tick() const { return watcher.stats().view_tick; }
    void teleport(uint64_t entity, WideVec3 place) {
        rig.act([=](lpl_actor me) { CHECK(host->teleport(me, entity, to_abi(place)) == LPL_OK); });
    }
    void despawn(uint64_t entity) {
        rig.act([=](lpl_actor me) { CHECK(host->despawn(me, entity) == LPL_OK); });
    }

    Script script;
    lpl_component_id marked{};
    lpl_field_id number{};
    lpl_field_id text{};
    GameRig rig;
    Wiretap tap{rig};
    VirtualClient& watcher = tap.enter(1, 0);
};

double distance_between(const lpl_entity& a, const lpl_entity& b) {
    return std::hypot(a.position[0] - b.position[0], a.position[1] - b.position[1],
                      a.position[2] - b.position[2]);
}

} // namespace

TEST_CASE("a teleport of any length is drawn as a jump, at its tick, and under loss nowhere between") {
    const double length = GENERATE(0.05, 20.0);
    const double loss = GENERATE(0.0, 0.3);
    CAPTURE(length, loss);
    Watched game({.delay_ns = 50 * ns_per_ms, .loss = loss});
    // It swerves along x in every tick, so keyframes follow each other closely, and jumps along z.
    const uint64_t body = spawn_now(game.rig, [](lpl_actor me) {
        spawn_box(me, point(0, 8, -10), vec(0.5, 0.5, 0.5), {}, LPL_BODY_KINEMATIC);
    });
    game.rig.run(2 * tick_rate);
    for (int round = 0; round < 12; ++round) {
        const double from = round % 2 == 0 ? -10 : length - 10;
        const double to = round % 2 == 0 ? length - 10 : -10;
        game.teleport(body, point(0, 8, to));
        const int64_t jumped = game.tick();
        bool has_arrived = false;
        for (int tick = 0; tick < 70; ++tick) {
            game.rig.act([=](lpl_actor me) {
                host->set_velocity(me, body, to_abi(vec(tick % 8 < 4 ? 3 : -3, 0, 0)));
            });
            const lpl_entity seen = drawn(game.watcher, body).value();
            has_arrived = has_arrived || std::abs(seen.position[2] - to) < 0.02;
            REQUIRE(seen.position[2] == Approx(has_arrived ? to : from).margin(0.02));
            REQUIRE(std::abs(seen.velocity[2]) < 0.5);
            REQUIRE((loss != 0 || has_arrived == (game.view_tick() >= static_cast<double>(jumped))));
        }
        REQUIRE(has_arrived);
    }
}

TEST_CASE("a body that a game moves by a small teleport in each tick is drawn moving") {
    Watched game;
    const uint64_t door = spawn_now(
        game.rig, [](lpl_actor me) { spawn_box(me, point(0, 1, 10), vec(1, 1, 0.1), {}, LPL_BODY_STATIC); });
    game.rig.run(tick_rate);
    for (int tick = 1; tick < 90; ++tick) {
        const double before = drawn(game.watcher, door)->position[0];
        game.teleport(door, point(0.05 * tick, 1, 10));
        REQUIRE((tick < 30 || drawn(game.watcher, door)->position[0] - before == Approx(0.05).margin(0.03)));
    }
}

TEST_CASE("the own avatar's teleport is not smoothed, however short") {
    Watched game;
    game.teleport(game.rig.avatar_of(1), point(0, 0.9, 0.5));
    for (uint32_t tick = 0; tick < tick_rate; ++tick) {
        game.rig.run(1);
        const double z = game.watcher.avatar().position[2];
        REQUIRE((z == 0 || z == 0.5));
    }
    CHECK(game.watcher.avatar().position[2] == 0.5);
}

TEST_CASE("a bullet moves from its first frame and is drawn to its end, however short its life") {
    const int life = GENERATE(1, 2, 4, 30);
    CAPTURE(life);
    Watched game;
    // Each round has another phase against the snapshots.
    for (int round = 0; round < 3; ++round) {
        const uint64_t bullet =
            spawn_now(game.rig, [&](lpl_actor me) { game.mark(me, spawn_bullet(me, point(0, 1, 5)), 7); });
        const int64_t fired = game.tick();
        std::vector<double> places;
        std::string events;
        while (game.tick() < fired + 60) {
            game.tick() + 1 == fired + life ? game.despawn(bullet) : game.rig.run(1);
            for (const lpl_event& event : game.watcher.take_events()) {
                events += event.entity_id != bullet ? "?" : event.type == LPL_EVENT_SPAWN ? "+" : "-";
            }
            if (const std::optional<lpl_entity> seen = drawn(game.watcher, bullet)) {
                const double flown =
                    std::min<double>(game.view_tick() - static_cast<double>(fired - 1), life);
                REQUIRE(seen->position[0] == Approx(flown / 3).margin(0.02));
                REQUIRE(number_at(game.watcher, bullet, "marked.number") == 7);
                places.push_back(seen->position[0]);
            }
        }
        CHECK(events == "+-");
        REQUIRE(places.size() == static_cast<size_t>(life) + 1);
        CHECK(places.front() < 0.34);
        CHECK(places.back() == Approx(life / 3.0).margin(0.005));
    }
}

TEST_CASE("an entity keeps its own fields and text until it is gone, though its handle has a new owner") {
    // With no delay a handle is free again long before the view has caught up.
    Watched game(NetworkConditions{});
    std::vector<uint64_t> made;
    size_t most_in_view = 0;
    for (int tick = 0; tick < 90; ++tick) {
        made.push_back(
            spawn_now(game.rig, [&, tick, old = tick < 6 ? 0 : made[made.size() - 6]](lpl_actor me) {
                const uint64_t bullet = spawn_bullet(me, point(0, 1, 5));
                game.mark(me, bullet, tick + 1);
                set_text(me, bullet, game.text, std::to_string(tick));
                if (old != 0) {
                    host->despawn(me, old);
                }
            }));
        for (size_t index = 0; index < made.size(); ++index) {
            if (sees(game.watcher, made[index])) {
                REQUIRE(number_at(game.watcher, made[index], "marked.number") ==
                        static_cast<int64_t>(index) + 1);
                REQUIRE(bytes_at(game.watcher, made[index], "marked.text") == std::to_string(index));
            }
        }
        most_in_view = std::max(most_in_view, game.watcher.entities().size());
    }
    CHECK(most_in_view == 1 + 7);
}

TEST_CASE(
    "a field changes at the view's time, but at once on the avatar, on its children and for a predictor") {
    Watched game;
    const uint64_t avatar = game.rig.avatar_of(1);
    const uint64_t crate = spawn_now(game.rig, [&](lpl_actor me) { game.mark(me, spawn(me, 0, 9), 0); });
    const uint64_t tool = spawn_now(game.rig, [&](lpl_actor me) {
        host->attach(me, spawn(me, 0, 0), avatar, {0, LPL_Q16(2), 0}, false);
    });
    struct Seen {
        uint64_t crate;
        uint32_t field;
        int64_t value;
    } predicted{crate, 0, 0};
    REQUIRE(lpl_client_find_field(game.watcher.handle, "marked.number", &predicted.field) == LPL_OK);
    REQUIRE(lpl_client_watch_field(game.watcher.handle, predicted.field, true) == LPL_OK);
    lpl_client_set_predictor(
        game.watcher.handle,
        [](void* user, const lpl_client* self, const lpl_tick_input* input, lpl_body* bodies, size_t count) {
            auto& seen = *static_cast<Seen*>(user);
            (void)lpl_client_read_field(self, seen.crate, seen.field, &seen.value);
            lpl_predict_default(nullptr, self, input, bodies, count);
        },
        &predicted);
    game.rig.run(tick_rate);
    (void)game.watcher.take_events();

    game.rig.act([&](lpl_actor me) {
        for (const uint64_t entity : {avatar, crate, tool}) {
            game.mark(me, entity, 5);
        }
    });
    const Tick changed = game.rig.simulation().tick();
    while (game.watcher.stats().server_tick < changed) {
        game.rig.run(1);
    }
    const auto snapshot = static_cast<double>(game.watcher.stats().server_tick);
    CHECK(number_at(game.watcher, avatar, "marked.number") == 5);
    CHECK(number_at(game.watcher, tool, "marked.number") == 5);
    CHECK(predicted.value == 5);
    CHECK(game.watcher.take_events().size() == 2);
    REQUIRE(game.view_tick() < snapshot - 3);
    while (game.view_tick() < snapshot) {
        REQUIRE(number_at(game.watcher, crate, "marked.number") == 0);
        REQUIRE(game.watcher.take_events().empty());
        game.rig.run(1);
    }
    CHECK(number_at(game.watcher, crate, "marked.number") == 5);
    CHECK(game.watcher.take_events().size() == 1);
}

TEST_CASE("a reliable message comes after the entities that were spawned ahead of it") {
    const bool lossy = GENERATE(false, true);
    // So many take several snapshots of the budget.
    const int at_once = GENERATE(1, 380);
    CAPTURE(lossy, at_once);
    Watched game;
    if (lossy) {
        game.rig.lose_packets();
    }
    std::set<uint64_t> announced;
    std::vector<uint64_t> made;
    size_t told = 0;
    const auto run = [&](uint32_t ticks) {
        for (uint32_t tick = 0; tick < ticks; ++tick) {
            game.rig.run(1);
            for (const lpl_event& event : game.watcher.take_events()) {
                if (event.type == LPL_EVENT_SPAWN) {
                    announced.insert(event.entity_id);
                } else if (event.type == LPL_EVENT_MESSAGE) {
                    ++told;
                    REQUIRE(announced.size() >= told * static_cast<size_t>(at_once));
                    REQUIRE(announced.contains(made.at(told - 1)));
                }
            }
        }
    };
    for (int round = 0; round < (at_once == 1 ? 30 : 1); ++round) {
        made.push_back(spawn_now(game.rig, [&](lpl_actor me) {
            for (int index = 0; index < at_once; ++index) {
                const int row = index / 20;
                const WideVec3 place = point(index % 20 - 10, 6 + round * 0.5, row - 10);
                game.mark(me, spawn_box(me, place, vec(0.1, 0.1, 0.1), {}, LPL_BODY_KINEMATIC), INT64_MAX);
            }
            CHECK(host->send(me, 1, LPL_RELIABLE, "there", 5) == LPL_OK);
        }));
        run(6);
    }
    run(4 * tick_rate);
    CHECK(told == made.size());
}

TEST_CASE("a message waits for nothing that the client will not see, and not for ever") {
    Watched game(NetworkConditions{});
    const auto ticks_until_told = [&](GameRig::Action before) {
        game.watcher.messages.clear();
        game.rig.act([before = std::move(before)](lpl_actor me) {
            before(me);
            host->send(me, 1, LPL_RELIABLE, "news", 4);
        });
        int ticks = 0;
        for (; (void)game.watcher.take_events(), game.watcher.messages.empty() && ticks < 600; ++ticks) {
            game.rig.run(1);
        }
        game.rig.run(tick_rate);
        return ticks;
    };
    CHECK(ticks_until_told([](lpl_actor) {}) == 0);
    CHECK(ticks_until_told([](lpl_actor me) { spawn(me, 500, 0); }) <= 2);
    CHECK(ticks_until_told([](lpl_actor me) { host->hide_from_player(me, spawn(me, 0, 9), 1, true); }) <= 2);

    // The server gets no acknowledgement, and so never says that the entity has arrived.
    const Address own = game.watcher.endpoint->local_address();
    game.rig.network.set_tap([own](const NetworkPacket& packet) { return packet.from != own; });
    CHECK(ticks_until_told([](lpl_actor me) { spawn(me, 9, 0); }) == Approx(5 * tick_rate).margin(2));
}

TEST_CASE("what is attached to the avatar is drawn with it, and turns with it") {
    Watched game;
    const uint64_t avatar = game.rig.avatar_of(1);
    const uint64_t tool = spawn_now(
        game.rig, [=](lpl_actor me) { host->attach(me, spawn(me, 0, 0), avatar, {0, 0, LPL_Q16(1)}, true); });
    const uint64_t sight = spawn_now(game.rig, [=](lpl_actor me) {
        host->attach(me, spawn(me, 0, 0), tool, {0, LPL_Q16(0.5), 0}, false);
    });
    game.rig.run(tick_rate);
    game.watcher.input->move_x = 1;
    for (int tick = 0; tick < 90; ++tick) {
        game.watcher.input->yaw = 0.05F * static_cast<float>(tick);
        game.rig.run(1);
        const lpl_entity own = game.watcher.avatar();
        const lpl_entity held = drawn(game.watcher, tool).value();
        const double yaw = 2 * std::atan2(double{own.rotation[1]}, double{own.rotation[3]});
        REQUIRE(held.position[0] == Approx(own.position[0] + std::sin(yaw)).margin(1e-4));
        REQUIRE(held.position[2] == Approx(own.position[2] + std::cos(yaw)).margin(1e-4));
        REQUIRE(distance_between(held, drawn(game.watcher, sight).value()) == Approx(0.5).margin(1e-4));
    }
    CHECK(game.watcher.avatar().position[0] > 6);
}

TEST_CASE(
    "another player and a crate are drawn on the deck of a lift, whether or not the watcher predicts it") {
    const double lift_x = GENERATE(4.0, 26.0);
    CAPTURE(lift_x);
    Watched game({.delay_ns = 75 * ns_per_ms, .loss = 0.05});
    const uint64_t lift = spawn_now(game.rig, [=](lpl_actor me) {
        spawn_box(me, point(lift_x, 0.25, 0), vec(2, 0.25, 2), {}, LPL_BODY_KINEMATIC);
    });
    const uint64_t crate = spawn_now(
        game.rig, [=](lpl_actor me) { spawn_box(me, point(lift_x, 1, 1.2), vec(0.5, 0.5, 0.5), {}, 0); });
    game.rig.enter(2, 10, 10);
    const uint64_t rider = game.rig.avatar_of(2);
    game.teleport(rider, point(lift_x, 1.45, -1));
    game.rig.run(3 * tick_rate);
    double highest = 0;
    for (int tick = 0; tick < 240; ++tick) {
        const Vec3 velocity = vec(0, 1.5 * std::sin(tick * std::numbers::pi / 60), 0);
        game.rig.act([=](lpl_actor me) { host->set_velocity(me, lift, to_abi(velocity)); });
        const double deck = drawn(game.watcher, lift)->position[1] + 0.25;
        highest = std::max(highest, deck);
        REQUIRE(drawn(game.watcher, rider)->position[1] - 0.9 == Approx(deck).margin(0.01));
        REQUIRE(drawn(game.watcher, crate)->position[1] - 0.5 == Approx(deck).margin(0.01));
    }
    CHECK(highest > 1.3);
}

TEST_CASE("a hidden platform or parent leaves no trace, and is followed once it is shown") {
    Watched game;
    // An id is the tick and a count within it. One with few bits set could turn up by chance.
    game.rig.run(300);
    game.rig.act([](lpl_actor me) {
        for (int count = 0; count < 0x2d5; ++count) {
            spawn(me, 1000 + 2 * count, 0, LPL_BODY_STATIC);
        }
        const uint64_t made =
            spawn_box(me, point(8, 0.25, 0), vec(2, 0.25, 2), vec(0, 0.2, 0), LPL_BODY_KINEMATIC);
        host->hide_from_player(me, made, 1, true);
        host->rename(me, made, "raft");
        spawn_box(me, point(8, 1.05, 0), vec(0.5, 0.5, 0.5), {}, 0);
    });
    const uint64_t raft = game.rig.named("raft");
    const uint64_t avatar = game.rig.avatar_of(1);
    game.rig.run(tick_rate);
    game.rig.act([=](lpl_actor me) { host->attach(me, avatar, raft, {0, LPL_Q16(4), 0}, false); });
    game.rig.run(tick_rate);
    CHECK(game.watcher.entities().size() == 2);
    CHECK(number_at(game.watcher, avatar, "parent") == 0);
    CHECK_FALSE(game.tap.has_number(1, raft));

    game.rig.act([=](lpl_actor me) { host->hide_from_player(me, raft, 1, false); });
    game.rig.run(2 * tick_rate);
    CHECK(number_at(game.watcher, avatar, "parent") == static_cast<int64_t>(raft));
    CHECK(distance_between(game.watcher.avatar(), drawn(game.watcher, raft).value()) ==
          Approx(4).margin(1e-4));
}

TEST_CASE("a client is not told where an entity began or ended while that was hidden from it") {
    Watched game;
    for (int round = 0; round < 3; ++round) {
        const uint64_t bullet = spawn_now(game.rig, [](lpl_actor me) {
            host->hide_from_player(me, spawn_bullet(me, point(0, 1, 5)), 1, true);
        });
        const uint64_t secret = spawn_now(game.rig, [](lpl_actor me) {
            host->hide_from_player(me, spawn_bullet(me, point(0, 1, 7)), 1, true);
        });
        game.rig.act([=](lpl_actor me) {
            host->despawn(me, secret);
            host->hide_from_player(me, bullet, 1, false);
        });
        const int64_t shown = game.tick();
        size_t frames = 0;
        while (game.tick() < shown + 62) {
            if (game.tick() == shown + 20) {
                game.rig.act([=](lpl_actor me) {
                    host->hide_from_player(me, bullet, 1, true);
                    host->set_velocity(me, bullet, to_abi(vec(20, 0, 60)));
                });
                game.despawn(bullet);
            }
            game.rig.run(1);
            REQUIRE_FALSE(sees(game.watcher, secret));
            if (const std::optional<lpl_entity> seen = drawn(game.watcher, bullet)) {
                REQUIRE(seen->position[0] > 0.99);
                REQUIRE(seen->position[2] == Approx(5).margin(0.01));
                ++frames;
            }
        }
        CHECK(frames > 15);
    }
}
