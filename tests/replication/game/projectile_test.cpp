#include "lpl/projectiles.h"
#include "replication/game/bodies_in_play.hpp"

#include <cmath>

using namespace lpl;
using namespace lpl::test;
using testing::tick_rate;
using testing::VirtualClient;

namespace {

/// A press of a button fires a bullet, whose tag is the button.
struct Shooting {
    explicit Shooting(uint32_t ticks_of_life) : life(ticks_of_life) {
        shooter.input = lpl_input_default();
        rig.network.set_conditions(distant_link);
        rig.run(3 * tick_rate);
        (void)shooter.take_events();
    }

    Script& declared() {
        script.setup = [this] {
            expiry = script.timer("expiry", [](lpl_actor me, int64_t) { host->despawn(me, me.id); });
        };
        script.input = [this](lpl_actor me, const lpl_player* player, uint32_t pressed) {
            if (pressed != 0 && life != 0) {
                const uint64_t bullet = spawn_bullet(me, point(0, 1, 5));
                CHECK(host->predicted_by(me, bullet, player->id, pressed) == LPL_OK);
                host->start_timer(me, bullet, expiry, life, 0);
            }
        };
        return script;
    }

    static lpl_projectile_def bullet_def(uint32_t tag) {
        lpl_projectile_def def = lpl_projectile_def_default();
        def.tag = tag;
        def.position[1] = 1;
        def.position[2] = 5;
        def.velocity[0] = 20;
        return def;
    }

    /// Gives the provisional id.
    uint64_t fire(uint32_t button) {
        shooter.input->buttons = button;
        rig.run(1);
        shooter.input->buttons = 0;
        const lpl_projectile_def def = bullet_def(button);
        uint64_t id = 0;
        REQUIRE(lpl_client_predict_projectile(shooter.handle, &def, &id) == LPL_OK);
        return id;
    }

    /// With 0 the game fires nothing.
    uint32_t life;
    Script script;
    lpl_timer_id expiry{};
    GameRig rig{declared()};
    VirtualClient& shooter = rig.enter(1, 0);
};

} // namespace

TEST_CASE("a player's projectile is shown at once, and becomes the server's with no gap and no double") {
    const uint32_t life = GENERATE(1U, 25U, 90U);
    CAPTURE(life);
    Shooting game(life);
    uint64_t id = game.fire(1);
    CHECK(drawn(game.shooter, id)->flags == LPL_ENTITY_PROVISIONAL);
    std::string events;
    double x = 0;
    for (uint32_t tick = 0; tick < 3 * tick_rate; ++tick) {
        for (const lpl_event& event : game.shooter.take_events()) {
            REQUIRE((event.type == LPL_EVENT_MATCH ? event.key : event.entity_id) == id);
            id = event.entity_id;
            events += event.type == LPL_EVENT_SPAWN ? "+" : event.type == LPL_EVENT_MATCH ? "=" : "-";
        }
        REQUIRE(game.shooter.entities().size() == (events.ends_with('-') ? 1U : 2U));
        if (const std::optional<lpl_entity> seen = drawn(game.shooter, id)) {
            // Only an end that the client had yet to hear of takes it back.
            const double step = seen->position[0] - std::exchange(x, seen->position[0]);
            REQUIRE((tick == 0 || x == Approx(life / 3.0).margin(0.005) || (step > 0.2 && step < 0.37)));
            REQUIRE(seen->flags == (events == "+" ? LPL_ENTITY_PROVISIONAL : LPL_ENTITY_KINEMATIC));
        }
        game.rig.run(1);
    }
    CHECK(events == "+=-");
    CHECK(x == Approx(life / 3.0).margin(0.005));
}

TEST_CASE("projectiles are matched by tag and then by tick, and only for the player who fired them") {
    Shooting game(120);
    VirtualClient& other = game.rig.enter(2, -5);
    other.input = lpl_input_default();
    game.rig.run(tick_rate);
    std::vector<uint64_t> fired;
    for (const uint32_t button : {1U, 1U, 2U, 1U}) {
        fired.push_back(game.fire(button));
        const lpl_projectile_def def = Shooting::bullet_def(button);
        REQUIRE(lpl_client_predict_projectile(other.handle, &def, nullptr) == LPL_OK);
        game.rig.run(1);
    }
    (void)game.shooter.take_events();
    (void)other.take_events();
    game.rig.run(tick_rate);
    std::map<uint64_t, uint64_t> provisional_by_id;
    for (const lpl_event& event : game.shooter.take_events()) {
        REQUIRE(event.type == LPL_EVENT_MATCH);
        provisional_by_id[event.entity_id] = event.key;
    }
    CHECK(std::ranges::equal(provisional_by_id, fired, {}, [](const auto& entry) { return entry.second; }));
    CHECK(std::ranges::count(other.take_events(), LPL_EVENT_MATCH, &lpl_event::type) == 0);
    CHECK(other.entities().size() == 2 + fired.size());
}

TEST_CASE("a projectile that the server does not spawn stops at a wall, and goes") {
    const bool is_silent = GENERATE(false, true);
    Shooting game(0);
    game.rig.act([](lpl_actor me) { spawn_box(me, point(4, 1, 5), vec(1, 1, 1), {}, LPL_BODY_STATIC); });
    game.rig.run(tick_rate);
    game.rig.network.set_conditions({.delay_ns = distant_link.delay_ns, .loss = is_silent ? 1.0 : 0.0});
    const uint64_t id = game.fire(1);
    double x = 0;
    uint32_t ticks = 0;
    for (; sees(game.shooter, id) && ticks < 600; ++ticks) {
        x = drawn(game.shooter, id)->position[0];
        game.rig.run(1);
    }
    CHECK(x == Approx(3).margin(0.01));
    CHECK(ticks == Approx(is_silent ? 120 : 29).margin(4));
}

TEST_CASE("a projectile is refused out of range, past the limit and with no avatar") {
    Shooting game(0);
    lpl_client* const client = game.shooter.handle;
    const auto refuses = [&](auto change) {
        lpl_projectile_def def = lpl_projectile_def_default();
        change(def);
        return lpl_client_predict_projectile(client, &def, nullptr) == LPL_ERROR_ARGUMENT;
    };
    CHECK(refuses([](lpl_projectile_def& def) { def.size = 8; }));
    CHECK(refuses([](lpl_projectile_def& def) { def.position[2] = NAN; }));
    CHECK(refuses([](lpl_projectile_def& def) { def.velocity[0] = 1001; }));
    CHECK(refuses([](lpl_projectile_def& def) { def.half_size[1] = -1; }));
    CHECK(refuses([](lpl_projectile_def& def) { def.rotation[3] = 0; }));
    CHECK(lpl_client_predict_projectile(client, nullptr, nullptr) == LPL_ERROR_ARGUMENT);

    const lpl_projectile_def def = lpl_projectile_def_default();
    for (int count = 0; count < LPL_MAX_PROJECTILES; ++count) {
        REQUIRE(lpl_client_predict_projectile(client, &def, nullptr) == LPL_OK);
    }
    CHECK(lpl_client_predict_projectile(client, &def, nullptr) == LPL_ERROR_FULL);
    lpl_client_disconnect(client, LPL_REASON_QUIT);
    CHECK(lpl_client_entity_count(client) == 0);
    CHECK(lpl_client_predict_projectile(client, &def, nullptr) == LPL_ERROR_STATE);
}
