// What a game can do about movement, on the server alone.

#include "plugin_host/script.hpp"
#include "world/movement.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

/// A game with one player, who starts at the origin.
struct Steered {
    using Move = std::function<void(lpl_movement*)>;

    explicit Steered(Move function = {}, Scene scene = {}, bool check = false) {
        move = std::move(function);
        script.setup = [this] {
            lpl_movement_fn* const call = [](void*, lpl_movement* body) { move(body); };
            host->set_movement(script.self, nullptr, move ? call : nullptr);
        };
        script.tick = [this](lpl_actor me) {
            if (action) {
                action(me);
            }
        };
        play.emplace(set_up({&script}), std::move(scene), small_world(), 1, check);
        avatar = play->stage.join(PlayerId{1}, point(0, 0.9, 0));
    }
    Steered(const Steered&) = delete;
    ~Steered() { move = nullptr; }

    void act(std::function<void(lpl_actor)> once) {
        action = std::move(once);
        play->run(1);
        action = nullptr;
    }
    void walk(int ticks, uint64_t player = 1) {
        lpl_player_input input{};
        input.move_x = INT16_MAX;
        play->stage.frame.inputs.push_back({PlayerId{player}, input});
        play->run(ticks);
    }
    [[nodiscard]] uint64_t id() const { return static_cast<uint64_t>(avatar); }
    [[nodiscard]] double x_of(uint64_t entity) const { return play->stage.at(EntityId{entity}, axis_x); }
    [[nodiscard]] uint64_t mistakes() const { return play->plugins->all()[0]->mistakes; }

    static inline Move move;
    Script script;
    std::function<void(lpl_actor)> action;
    std::optional<Play> play;
    EntityId avatar;
};

} // namespace

TEST_CASE("the header's usual rules are the server's") {
    Script script;
    script.setup = [&] {
        const lpl_movement_rules rules = lpl_movement_rules_default();
        host->set_movement(script.self, &rules, nullptr);
    };
    const lpl_character_rules set = with_plugins(plain_settings(), *set_up({&script}).value()).avatar.rules;
    const lpl_character_rules usual = lpl_usual_rules();
    CHECK(std::memcmp(&set, &usual, sizeof set) == 0);
}

TEST_CASE("rules belong to one avatar, and taking them away leaves no trace") {
    Steered game;
    const auto other = game.play->stage.join(PlayerId{2}, point(0, 0.9, 9));
    game.act([&](lpl_actor me) {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.walk_speed = LPL_Q16(9);
        rules.gravity_scale = LPL_Q16(0.25);
        CHECK(host->set_movement_rules(me, game.id(), &rules) == LPL_OK);
        rules = lpl_movement_rules_default();
        CHECK(host->movement_rules(me, game.id(), &rules) == LPL_OK);
        CHECK(rules.walk_speed == LPL_Q16(9));
    });
    game.walk(1, 2);
    game.walk(30);
    CHECK(game.play->stage.speed(game.avatar, axis_x) == 9);
    CHECK(game.play->stage.speed(other, axis_x) == 5);
    game.act([&](lpl_actor me) { CHECK(host->set_movement_rules(me, game.id(), nullptr) == LPL_OK); });
    game.walk(30);
    CHECK(game.play->stage.speed(game.avatar, axis_x) == 5);
    CHECK(game.play->stage[game.avatar][column::movement_rules] == 0);
}

TEST_CASE("movement that is out of range is refused at the call, with its cause") {
    Scene scene;
    const auto wall = static_cast<uint64_t>(scene.add(box(point(9, 0, 9), vec(1, 1, 1), trait::fixed)));
    Steered game({}, scene);
    game.act([&](lpl_actor me) {
        using Rules = lpl_movement_rules;
        for (const auto& [rule, value] : {std::pair{&Rules::sprint_speed, LPL_Q16(1001)},
                                          {&Rules::walk_speed, -1},
                                          {&Rules::gravity_scale, LPL_Q16(101)},
                                          {&Rules::max_slope, 0},
                                          {&Rules::crouch_height, LPL_Q16(1.5)},
                                          {&Rules::concentration_effect, LPL_Q16(0.5)}}) {
            Rules rules = lpl_movement_rules_default();
            rules.*rule = value;
            CHECK(host->set_movement_rules(me, game.id(), &rules) == LPL_ERROR_ARGUMENT);
        }
        CHECK(host->set_movement_rules(me, wall, nullptr) == LPL_ERROR_ACCESS);
        CHECK(host->set_movement_rules(me, 12345, nullptr) == LPL_ERROR_NOT_FOUND);
        CHECK(host->set_movement_field(me, game.id(), LPL_MOVEMENT_FIELDS, 1) == LPL_ERROR_ARGUMENT);
        CHECK(host->knock_back(me, game.id(), {LPL_Q16(1001), 0, 0}, 1) == LPL_ERROR_ARGUMENT);
        CHECK(host->knock_back(me, game.id(), {}, 65536) == LPL_ERROR_ARGUMENT);
        CHECK(host->control(me, 1, wall) == LPL_ERROR_ACCESS);
        CHECK(host->control(me, 1, game.id()) == LPL_ERROR_ACCESS);
        CHECK(host->control(me, 2, 0) == LPL_ERROR_NOT_FOUND);
        lpl_body_def def = lpl_body_def_default();
        def.flags = LPL_BODY_STATIC | LPL_BODY_WATER;
        CHECK(host->spawn(me, &def, nullptr) == LPL_ERROR_ARGUMENT);
    });
    CHECK_THAT(game.play->log, Contains("sprint_speed must be from 0 to 1,000"));
    CHECK(!game.play->stage[game.avatar].chunk->has(ColumnGroup::movement));

    Script script("other");
    script.setup = [&] {
        lpl_movement_rules rules = lpl_movement_rules_default();
        rules.abilities = 8;
        host->set_movement(script.self, &rules, nullptr);
    };
    CHECK_THAT(refusal(set_up({&script})), Contains("its abilities can only have"));
}

TEST_CASE("a function that only calls step moves an avatar as the built-in movement does") {
    const auto play = [](Steered::Move move) {
        Scene scene;
        scene.add(box(point(2, 0.1, 0), vec(2, 0.2, 9), trait::fixed));
        scene.add(moving(box(point(-3, 0.15, 0), vec(3, 0.3, 9), trait::kinematic), vec(0, 0, 0.5)));
        Steered game(std::move(move), scene);
        Random random(3);
        for (int turn = 0; turn < 60; ++turn) {
            lpl_player_input input{};
            input.move_x = static_cast<int16_t>(random.next());
            input.move_z = static_cast<int16_t>(random.next());
            input.yaw = static_cast<uint16_t>(random.next());
            input.flags = random.below(4) == 0 ? LPL_PLAYER_JUMP : 0;
            game.play->stage.frame.inputs.push_back({PlayerId{1}, input});
            game.play->run(10);
        }
        return game.play->stage->hash();
    };
    CHECK(play([](lpl_movement* move) { move->api->step(move); }) == play({}));
}

TEST_CASE("whatever a function writes, the body passes through nothing and keeps within the limits") {
    Scene scene;
    scene.add(box(point(30, 5, 0), vec(0.1, 10, 100), trait::fixed));
    bool runs_wild = false;
    Steered game(
        [&](lpl_movement* move) {
            if (runs_wild) {
                move->position.x = INT64_MAX;
                move->velocity = {0, 0, INT32_MIN};
                move->rules->step_height = -5;
            }
        },
        scene);
    runs_wild = true;
    game.play->run(1);
    CHECK(game.x_of(game.id()) == Approx(1000.0 / 60).margin(0.001));
    CHECK(game.play->stage.speed(game.avatar, axis_z) == -1000);
    game.play->run(5);
    CHECK(game.x_of(game.id()) == Approx(29.65).margin(0.001));
}

TEST_CASE("a function's queries find fixtures and volumes, and one past the limits is a mistake") {
    Scene scene;
    const auto door = static_cast<uint64_t>(scene.add(box(point(5, 1, 0), vec(2, 2, 2), trait::kinematic)));
    scene.add(box(point(2, 0.5, 0), vec(1, 1, 1), trait::fixed | trait::trigger | trait::water));
    scene.add(box(point(3, 0.5, 0)));
    std::function<void(lpl_movement*)> ask;
    Steered game([&](lpl_movement* move) { ask ? ask(move) : void(); }, scene);
    ask = [&](lpl_movement* move) {
        const lpl_movement_api& api = *move->api;
        lpl_movement_hit hit{};
        REQUIRE(api.ray(move, move->position, {LPL_Q16(8), 0, 0}, &hit));
        CHECK((hit.entity == door && hit.fraction == LPL_Q16(0.5) && hit.normal.x == LPL_Q16(-1)));
        REQUIRE(api.sweep(move, move->position, move->half_size, {LPL_Q16(8), 0, 0}, &hit));
        CHECK(hit.point.x == LPL_Q16(4) - move->half_size.x);
        REQUIRE(api.ray(move, move->position, {0, LPL_Q16(-2), 0}, &hit));
        CHECK((hit.entity == 0 && hit.point.y == 0));
        CHECK(!api.sweep(move, move->position, move->half_size, {}, nullptr));
        CHECK(api.sweep(move, to_abi(point(5, 1, 0)), move->half_size, {}, nullptr));
        CHECK(api.volumes(move, to_abi(point(2, 0.5, 0)), {}) == LPL_VOLUME_WATER);
        CHECK(api.volumes(move, move->position, move->half_size) == 0);
    };
    game.play->run(1);
    CHECK(game.mistakes() == 0);

    ask = [&](lpl_movement* move) {
        CHECK(!move->api->ray(move, move->position, {LPL_Q16(33), 0, 0}, nullptr));
    };
    game.play->run(1);
    CHECK_THAT(game.play->log, Contains("'game.movement'") && Contains("at most 32 m"));
    ask = [&](lpl_movement* move) {
        int hits = 0;
        for (int call = 0; call < 100; ++call) {
            hits += move->api->ray(move, move->position, {LPL_Q16(8), 0, 0}, nullptr) ? 1 : 0;
        }
        CHECK(hits == LPL_MOVEMENT_MAX_CALLS);
    };
    game.play->run(1);
    CHECK(game.mistakes() == 2);
}

TEST_CASE("the check for determinism runs a movement function twice") {
    const bool keeps_a_counter = GENERATE(false, true);
    int32_t counter = 0;
    Steered game(
        [&](lpl_movement* move) {
            move->fields[0] = keeps_a_counter ? ++counter : move->fields[0] + 1;
            move->api->ray(move, move->position, {LPL_Q16(8), 0, 0}, nullptr);
            move->api->step(move);
        },
        {}, true);
    game.walk(10);
    REQUIRE(game.play->game->fault().has_value() == keeps_a_counter);
    if (keeps_a_counter) {
        CHECK_THAT(game.play->game->fault()->message,
                   Contains("'game.movement' is not deterministic: in tick 1"));
    } else {
        CHECK(movement_state_of(game.play->stage[game.avatar]).fields[0] == 12);
    }
}

TEST_CASE("a player controls a body until it is given back, taken or gone") {
    Scene scene;
    const auto cart = static_cast<uint64_t>(scene.add(box(point(0, 0.5, 5), vec(2, 1, 2))));
    Steered game({}, scene);
    game.play->run(120);
    REQUIRE(game.play->stage.asleep(EntityId{cart}));
    game.act([&](lpl_actor me) { CHECK(host->control(me, 1, cart) == LPL_OK); });
    game.walk(60);
    CHECK(game.x_of(cart) > 4.5);
    CHECK(game.x_of(game.id()) == 0);
    game.act([&](lpl_actor me) {
        lpl_movement_info info = lpl_movement_info_default();
        CHECK((host->movement(me, game.id(), &info) == LPL_OK && info.controlled == cart));
        CHECK((host->movement(me, cart, &info) == LPL_OK && info.controller == game.id()));
        CHECK((info.flags & LPL_MOVEMENT_GROUNDED) != 0);
    });
    CHECK((game.play->stage[EntityId{cart}][column::traits] & trait::character) == 0);

    game.play->stage.join(PlayerId{2}, point(0, 0.9, -9));
    const int ending = GENERATE(0, 1, 2);
    game.act([&](lpl_actor me) {
        CHECK((ending == 0   ? host->control(me, 1, 0)
               : ending == 1 ? host->control(me, 2, cart)
                             : host->despawn(me, cart)) == LPL_OK);
    });
    game.walk(180);
    CHECK(game.x_of(game.id()) > 14);
    CHECK((ending == 2 || game.x_of(cart) < 9));
}
