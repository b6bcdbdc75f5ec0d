// Each kind of movement, as a real client predicts and draws it at 100 ms.

#include "lpl/prediction.h"
#include "replication/game/game_rig.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

#include <cmath>

using namespace lpl;
using namespace lpl::test;
using testing::VirtualClient;

namespace {

constexpr uint32_t cart_kind = 1;
constexpr uint32_t dash_button = 1;
constexpr float facing_x = 1.5707963F;

/// An avatar blinks up to 3 m ahead, twice a second at most. A cart turns with x and drives with z.
void move_in_game(void*, lpl_movement* move) {
    const lpl_movement_api& api = *move->api;
    lpl_fixed sine = 0;
    lpl_fixed cosine = 0;
    if (move->rules->kind == cart_kind) {
        move->facing = static_cast<lpl_angle>(move->fields[0]) + static_cast<lpl_angle>(move->move_x * 200);
        move->fields[0] = static_cast<int32_t>(move->facing);
        api.sin_cos(move->facing, &sine, &cosine);
        const lpl_fixed speed = 12 * move->move_z;
        move->velocity = {lpl_mul(sine, speed), move->velocity.y - api.per_tick(move, move->gravity),
                          lpl_mul(cosine, speed)};
        api.walk(move, {api.per_tick(move, move->velocity.x), api.per_tick(move, move->velocity.y),
                        api.per_tick(move, move->velocity.z)});
        return;
    }
    if (move->fields[0] != 0) {
        --move->fields[0];
    } else if ((move->buttons & dash_button) != 0) {
        api.sin_cos(move->yaw, &sine, &cosine);
        const lpl_vec way{3 * sine, 0, 3 * cosine};
        lpl_movement_hit hit{};
        move->position = api.sweep(move, move->position, move->half_size, way, &hit)
                             ? hit.point
                             : lpl_offset(move->position, way);
        move->fields[0] = 30;
    }
    api.step(move);
}

struct MovingGame {
    explicit MovingGame(Scene scene = {}, bool has_function = false, std::string folder = "") {
        script.setup = [this, has_function] {
            lpl_movement_rules rules = lpl_movement_rules_default();
            rules.abilities = LPL_ABILITY_SPRINT | LPL_ABILITY_CROUCH;
            host->set_movement(script.self, &rules, has_function ? move_in_game : nullptr);
        };
        rig.emplace(script, std::move(scene), ReplicationSettings{}, std::move(folder));
        rig->network.set_conditions({.delay_ns = 50 * ns_per_ms});
        client = &enter(1, 0, 0);
        lpl_client_set_movement(client->handle, has_function ? move_in_game : nullptr, nullptr);
        avatar = rig->avatar_of(1);
    }

    /// Waits until the client's clock has settled.
    VirtualClient& enter(uint64_t player, double x, double z) {
        VirtualClient& entered = rig->enter(player, x, z);
        entered.input = lpl_input_default();
        entered.input->yaw = facing_x;
        rig->run(120);
        return entered;
    }
    /// The corrections that this many ticks bring.
    uint64_t run(uint32_t ticks, const std::function<void()>& each_tick = {}) {
        const uint64_t before = client->stats().corrections;
        for (uint32_t tick = 0; tick < ticks; ++tick) {
            rig->run(1);
            each_tick ? each_tick() : void();
        }
        return client->stats().corrections - before;
    }
    [[nodiscard]] lpl_input& input() const { return *client->input; }
    [[nodiscard]] lpl_entity drawn(uint64_t id) const { return client->entities().at(id); }
    [[nodiscard]] lpl_movement_info movement() const {
        lpl_movement_info info = lpl_movement_info_default();
        REQUIRE(lpl_client_movement(client->handle, &info));
        return info;
    }
    [[nodiscard]] double at(uint64_t id, int axis) const {
        return to_double(rig->simulation().world().find(EntityId{id}).position()[axis]);
    }

    Script script;
    std::optional<GameRig> rig;
    VirtualClient* client = nullptr;
    uint64_t avatar = 0;
};

uint64_t add_to(Scene& scene, const BodyDef& body) {
    return static_cast<uint64_t>(scene.add(body));
}

double feet_over(const lpl_entity& rider, const lpl_entity& deck) {
    return rider.position[1] - rider.half_size[1] - deck.position[1] - deck.half_size[1];
}

} // namespace

TEST_CASE("sprinting, crouching, climbing and swimming are predicted with no correction") {
    Scene scene;
    scene.add(box(point(12, 1.7, 0), vec(2, 1, 8), trait::fixed));
    scene.add(box(point(22, 2, 0), vec(4, 4, 8), trait::fixed));
    const uint64_t ladder =
        add_to(scene, box(point(19.9, 2, 0), vec(0.2, 4, 2), trait::fixed | trait::trigger | trait::ladder));
    const uint64_t pool =
        add_to(scene, box(point(44, 2, 0), vec(40, 4, 8), trait::fixed | trait::trigger | trait::water));
    MovingGame game(scene);
    CHECK((game.drawn(ladder).flags & (LPL_ENTITY_LADDER | LPL_ENTITY_WATER)) == LPL_ENTITY_LADDER);
    CHECK((game.drawn(pool).flags & (LPL_ENTITY_LADDER | LPL_ENTITY_WATER)) == LPL_ENTITY_WATER);
    game.input().move_x = 1;
    game.input().sprint = true;
    CHECK(game.run(60) == 0);
    CHECK(game.client->avatar().velocity[0] == Approx(8).margin(0.01));
    game.input().crouch = true;
    CHECK(game.run(3) == 0);
    CHECK(game.client->avatar().half_size[1] == Approx(0.54).margin(0.001));
    CHECK(game.run(110) == 0);
    game.input().crouch = false;
    uint32_t flags = 0;
    CHECK(game.run(420, [&] { flags |= game.movement().flags; }) == 0);
    CHECK(flags ==
          (LPL_MOVEMENT_GROUNDED | LPL_MOVEMENT_CROUCHING | LPL_MOVEMENT_CLIMBING | LPL_MOVEMENT_SWIMMING));
    CHECK(game.at(game.avatar, axis_x) > 28);
}

TEST_CASE("sprint and crouch stay held while inputs are missing") {
    MovingGame game;
    game.input().crouch = true;
    game.run(30);
    game.client->frozen = true;
    game.run(15, [&] { REQUIRE(game.at(game.avatar, axis_y) < 0.55); });
}

TEST_CASE("a change that only the server knew of costs one correction") {
    MovingGame game({}, true);
    game.input().move_x = 1;
    game.input().jump = true;
    game.input().buttons = dash_button;
    REQUIRE(game.run(60) == 0);
    const int change = GENERATE(range(0, 6));
    game.rig->act([&](lpl_actor me) {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.walk_speed = change == 0 ? LPL_Q16(11) : rules.walk_speed;
        rules.gravity_scale = change == 1 ? LPL_Q16(0.3) : rules.gravity_scale;
        rules.abilities = change == 2 ? LPL_ABILITY_FLY : 0;
        CHECK((change <= 2   ? host->set_movement_rules(me, game.avatar, &rules)
               : change == 3 ? host->knock_back(me, game.avatar, {LPL_Q16(-9), LPL_Q16(4), 0}, 40)
               : change == 4 ? host->resize(me, game.avatar, {LPL_Q16(0.5), LPL_Q16(0.6), LPL_Q16(0.5)})
                             : host->set_movement_field(me, game.avatar, 0, 77)) == LPL_OK);
    });
    CAPTURE(change);
    CHECK(game.run(180) == 1);
    lpl_movement_rules rules = lpl_movement_rules_default();
    REQUIRE(lpl_client_movement_rules(game.client->handle, &rules));
    CHECK(rules.walk_speed == LPL_Q16(change == 0 ? 11 : 5));
}

TEST_CASE("an avatar is never drawn through a door, whether that is closed or closing") {
    Scene scene;
    const bool closes = GENERATE(false, true);
    const uint64_t door =
        add_to(scene, moving(box(point(closes ? 9 : 2.1, 1.5, 0), vec(0.2, 3, 40), trait::kinematic),
                             vec(closes ? -2 : 0, 0, 0)));
    MovingGame game(scene);
    game.input().move_x = 1;
    double nearest = 9;
    CHECK(game.run(180, [&] {
        nearest =
            std::min(nearest, game.drawn(door).position[0] - 0.1 - game.client->avatar().position[0] - 0.3);
    }) == 0);
    CHECK(nearest == Approx(0).margin(0.001));
}

TEST_CASE("a lift on a route is predicted through its stops, with its rider on its deck") {
    Scene scene;
    const uint64_t lift = add_to(scene, box(point(3, 0.1, 0), vec(3, 0.2, 3), trait::kinematic));
    scene.routes.push_back({EntityId{lift}, {point(3, 0.1, 0), point(3, 4, 0), point(7, 5, 3)}, 3_fx, 1_fx});
    MovingGame game(scene);
    while (game.at(lift, axis_y) > 0.11) {
        game.run(1);
    }
    game.input().move_x = 1;
    CHECK(game.run(34) == 0);
    game.input().move_x = 0;
    game.run(10);
    double highest = 0;
    CHECK(game.run(600, [&] {
        REQUIRE(feet_over(game.client->avatar(), game.drawn(lift)) == Approx(0).margin(0.001));
        REQUIRE(game.movement().ride == lift);
        highest = std::max(highest, game.drawn(lift).position[1]);
    }) == 0);
    CHECK(highest == Approx(5).margin(0.001));
    game.input().jump = true;
    CHECK(game.run(300) == 0);
}

TEST_CASE("a platform that a game turns about costs its rider no correction") {
    Scene scene;
    const uint64_t deck = add_to(scene, box(point(3, 0.1, 0), vec(3, 0.2, 3), trait::kinematic));
    MovingGame game(scene);
    game.input().move_x = 1;
    game.run(34);
    game.input().move_x = 0;
    game.run(30);
    const double place = game.client->avatar().position[0] - game.drawn(deck).position[0];
    for (const Vec3 velocity : {vec(0, 3, 0), vec(4, -1, 0), vec(-6, 2, 5), vec(0, 0, 0)}) {
        game.rig->act([&](lpl_actor me) { host->set_velocity(me, deck, to_abi(velocity)); });
        CHECK(game.run(50, [&] {
            REQUIRE(feet_over(game.client->avatar(), game.drawn(deck)) == Approx(0).margin(0.001));
            REQUIRE(game.client->avatar().position[0] - game.drawn(deck).position[0] ==
                    Approx(place).margin(0.001));
        }) == 0);
    }
}

TEST_CASE("a hidden platform is in no header, and its rider is not predicted to fall") {
    Scene scene;
    const uint64_t deck = add_to(scene, box(point(3, 0.15, 0), vec(3, 0.3, 3), trait::kinematic));
    MovingGame game(scene);
    game.rig->act([&](lpl_actor me) {
        host->hide_from_player(me, deck, 1, true);
        host->teleport(me, game.avatar, to_abi(point(3, 1.3, 0)));
    });
    game.run(60);
    CHECK(!lpl_client_ray(game.client->handle, to_abi(point(0, 0.1, 0)), {LPL_Q16(9), 0, 0}, LPL_ALL_LAYERS,
                          nullptr));
    CHECK(game.movement().ride == 0);
    CHECK(game.run(60) == 0);
    CHECK(game.client->avatar().position[1] == Approx(1.2).margin(0.001));
}

TEST_CASE("a client's queries see static boxes, platforms and volumes by layer") {
    Scene scene;
    std::vector<uint64_t> posts;
    posts.reserve(100);
    for (int post = 0; post < 100; ++post) {
        posts.push_back(add_to(scene, box(point(30 - post * 0.25, 1, 0), vec(0.125, 2, 1), trait::fixed)));
    }
    BodyDef gate = box(point(0, 1, 3), vec(2, 2, 1), trait::kinematic);
    gate.layers = 2;
    const uint64_t door = add_to(scene, gate);
    scene.add(box(point(-4, 1, 0), vec(2, 2, 2), trait::fixed | trait::trigger | trait::water));
    MovingGame game(scene);
    const lpl_client* client = game.client->handle;
    const lpl_point eye = to_abi(point(0, 1, 0));
    lpl_movement_hit hit{};
    REQUIRE(lpl_client_ray(client, eye, {LPL_Q16(100), 0, 0}, LPL_ALL_LAYERS, &hit));
    CHECK(hit.entity == posts.back());
    REQUIRE(lpl_client_sweep(client, eye, to_abi(vec(0.5, 0.5, 0.5)), {0, 0, LPL_Q16(8)}, 2, &hit));
    CHECK((hit.entity == door && hit.point.z == LPL_Q16(2)));
    CHECK(!lpl_client_ray(client, eye, {0, 0, LPL_Q16(8)}, 1, &hit));
    CHECK(lpl_client_volumes(client, to_abi(point(-4, 1, 0)), {}, LPL_ALL_LAYERS) == LPL_VOLUME_WATER);
    CHECK(!lpl_client_ray(client, eye, {LPL_Q16(1001), 0, 0}, LPL_ALL_LAYERS, &hit));
    CHECK(!lpl_client_ray(client, {INT64_MIN, 0, 0}, {1, 0, 0}, LPL_ALL_LAYERS, &hit));
}

TEST_CASE("a game's function is predicted, with its fields and its queries") {
    Scene scene;
    scene.add(box(point(20, 2, 0), vec(1, 4, 40), trait::fixed));
    MovingGame game(scene, true);
    game.input().buttons = dash_button;
    CHECK(game.run(3) == 0);
    CHECK(game.client->avatar().position[0] == Approx(3).margin(0.001));
    CHECK(game.movement().fields[0] > 25);
    CHECK(game.run(300) == 0);
    CHECK(game.at(game.avatar, axis_x) == Approx(19.2).margin(0.001));
}

TEST_CASE("a driver predicts a cart, and neither the driver nor a passenger is corrected") {
    Scene scene;
    const uint64_t cart = add_to(scene, box(point(0, 0.5, 6), vec(2, 1, 2)));
    scene.add(box(point(0, 0.1, 20), vec(30, 0.2, 4), trait::fixed));
    MovingGame game(scene, true);
    VirtualClient& passenger = game.enter(2, 4, 0);
    game.rig->act([&](lpl_actor me) {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.kind = cart_kind;
        host->set_movement_rules(me, cart, &rules);
        host->control(me, 1, cart);
        host->attach(me, game.avatar, cart, to_abi(vec(0.5, 1.4, 0)), true);
        host->attach(me, game.rig->avatar_of(2), cart, to_abi(vec(-0.5, 1.4, 0)), true);
    });
    game.run(30);
    CHECK((game.movement().entity == cart && game.movement().controller == game.avatar));
    const uint64_t passenger_corrections = passenger.stats().corrections;
    passenger.input->move_x = 1;
    game.input().move_z = 1;
    CHECK(game.run(3) == 0);
    CHECK(game.drawn(cart).velocity[2] == Approx(12).margin(0.01));
    CHECK(game.run(100) == 0);
    game.input().move_x = 1;
    CHECK(game.run(60) == 0);
    const lpl_entity turned = game.drawn(cart);
    CHECK(2 * std::atan2(turned.rotation[1], turned.rotation[3]) ==
          Approx(std::atan2(turned.velocity[0], turned.velocity[2])).margin(0.03));
    CHECK(game.at(cart, axis_x) > 2);
    CHECK(game.at(game.rig->avatar_of(2), axis_z) == Approx(game.at(cart, axis_z)).margin(0.51));
    CHECK(passenger.stats().corrections == passenger_corrections);

    game.rig->act([&](lpl_actor me) {
        host->control(me, 1, 0);
        host->detach(me, game.avatar);
        host->teleport(me, game.avatar, to_abi(point(-20, 0.9, 0)));
    });
    game.run(30);
    CHECK(game.movement().entity == game.avatar);
    CHECK(game.run(60) == 0);
}

TEST_CASE("rules and fields outlast a restart, and control of a body does not") {
    const ScratchFolder folder;
    Scene scene;
    const uint64_t cart = add_to(scene, box(point(0, 0.5, 6)));
    MovingGame game(scene, false, folder.path("world"));
    game.rig->act([&](lpl_actor me) {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.walk_speed = LPL_Q16(2);
        host->set_movement_rules(me, game.avatar, &rules);
        host->set_movement_field(me, game.avatar, 7, -42);
        host->control(me, 1, cart);
    });
    game.rig->restart();
    game.client = &game.enter(1, 0, 0);
    CHECK((game.movement().entity == game.avatar && game.movement().fields[7] == -42));
    game.input().move_x = 1;
    CHECK(game.run(30) == 0);
    CHECK(game.client->avatar().velocity[0] == Approx(2).margin(0.01));
}
