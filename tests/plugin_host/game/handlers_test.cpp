#include "plugin_host/script.hpp"

#include <catch2/catch.hpp>
#include <fmt/ranges.h>

#include <set>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

std::span<const uint8_t> bytes(std::string_view text) {
    return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

lpl_body_info body_of(lpl_actor me, uint64_t entity) {
    lpl_body_info body{sizeof body};
    host->body(me, entity, &body);
    return body;
}

} // namespace

TEST_CASE("events come by kind and then by player, however they arrived") {
    Script script;
    std::vector<std::string> seen;
    const auto note = [&](std::string_view what, const lpl_player* player, auto detail) {
        seen.push_back(fmt::format("{} {}{} {}", what, player->id, player->avatar != 0 ? "+" : "", detail));
    };
    const auto data_of = [](const lpl_grant* grant) {
        return reinterpret_cast<const char*>(grant->user_data);
    };
    script.start = [&](lpl_actor) { seen.emplace_back("start"); };
    script.tick = [&](lpl_actor) { seen.emplace_back("tick"); };
    script.join = [&](lpl_actor, const lpl_player* p, const lpl_grant* grant) {
        note("join", p, data_of(grant));
    };
    script.connect = [&](lpl_actor, const lpl_player* p, const lpl_grant* grant) {
        note("connect", p, grant->spectator);
    };
    script.input = [&](lpl_actor, const lpl_player* p, uint32_t pressed) { note("input", p, pressed); };
    script.message = [&](lpl_actor, const lpl_player* p, const lpl_message* sent) {
        note("message", p, std::string(sent->bytes, sent->bytes + sent->byte_count));
    };
    script.disconnect = [&](lpl_actor, const lpl_player* p, uint32_t reason) {
        note("disconnect", p, reason);
    };
    script.leave = [&](lpl_actor me, const lpl_player* p) {
        note("leave", p, body_of(me, p->avatar).player);
    };
    Play play(set_up({&script}));
    Frame& frame = play.stage.frame;

    frame.joins = {PlayerId{9}, PlayerId{2}};
    frame.add_connection(PlayerId{9}, false, bytes("nine"));
    frame.add_connection(PlayerId{5}, true, {});
    frame.add_connection(PlayerId{2}, false, bytes("two"));
    frame.inputs.push_back({PlayerId{9}, {.buttons = 3}});
    frame.add_message(PlayerId{9}, true, bytes("a"));
    frame.add_message(PlayerId{5}, true, {});
    frame.add_message(PlayerId{9}, true, bytes("b"));
    play.run(1);
    CHECK(fmt::to_string(fmt::join(std::exchange(seen, {}), ", ")) ==
          "start, join 2+ two, join 9+ nine, connect 2+ false, connect 5 true, connect 9+ false, input 2+ 0, "
          "input 9+ 3, message 5 , message 9+ a, message 9+ b, tick");

    frame.leaves = {PlayerId{2}, PlayerId{77}};
    frame.inputs.push_back({PlayerId{9}, {.buttons = 6}});
    frame.add_message(PlayerId{2}, true, bytes("bye"));
    frame.add_message(PlayerId{5}, true, bytes("me too"));
    frame.disconnections = {{PlayerId{5}, 300}, {PlayerId{2}, 1}};
    play.run(2);
    CHECK(fmt::to_string(fmt::join(seen, ", ")) ==
          "message 2+ bye, message 5 me too, disconnect 2+ 1, disconnect 5 300, leave 2+ 2, input 9+ 4, "
          "tick, input 9+ 0, tick");
}

TEST_CASE("a leave handler can save what hangs on the avatar") {
    Script script;
    script.join = [](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        const uint64_t flag = spawn(me, 0, 0);
        host->rename(me, flag, "flag");
        host->attach(me, flag, player->avatar, {0, LPL_Q16(2), 0}, false);
    };
    script.leave = [](lpl_actor me, const lpl_player*) { host->detach(me, host->named(me, "flag")); };
    Play play(set_up({&script}));
    play.stage.join(PlayerId{1}, point(30, 0.9, 0));
    play.stage.frame.leaves = {PlayerId{1}};
    play.run(1);
    CHECK(play.stage->world().entity_count() == 1);
    CHECK(play.stage.at(play.stage->world().relations().named("flag"), axis_x) == 30);
}

TEST_CASE("a provisional id works wherever an id does, until its call returns") {
    Script script;
    lpl_component_id link{};
    lpl_field_id other{}, weight{};
    lpl_timer_id fuse{};
    uint64_t kept = 0;
    std::vector<uint64_t> rang;
    script.setup = [&] {
        link = script.component("link");
        other = script.field(link, "other", LPL_TYPE_ENTITY);
        weight = script.field(link, "weight", LPL_TYPE_U8, 7);
        fuse = script.timer("fuse", [&](lpl_actor me, int64_t) { rang.push_back(me.id); });
    };
    script.start = [&](lpl_actor me) {
        const uint64_t first = kept = spawn(me, 0, 0);
        const uint64_t second = spawn(me, 500, 0);
        const lpl_body_def third = lpl_body_def_default();
        uint64_t refused = 1;
        CHECK(host->spawn(me, &third, &refused) == LPL_ERROR_FULL);
        CHECK(host->give(me, refused, link) == LPL_ERROR_NOT_FOUND);
        CHECK(host->start_timer(me, refused, fuse, 1, 0) == LPL_ERROR_NOT_FOUND);
        for (const uint64_t each : {first, second}) {
            CHECK(host->give(me, each, link) == LPL_OK);
            CHECK(host->start_timer(me, each, fuse, 1, 0) == LPL_OK);
        }
        host->set(me, first, other, static_cast<int64_t>(second));
        host->set(me, second, other, static_cast<int64_t>(refused));
        host->add(me, second, weight, 1000);
        CHECK(host->set(me, first, weight, static_cast<int64_t>(second)) == LPL_ERROR_ARGUMENT);
        CHECK(host->start_timer(me, 0, fuse, 1, static_cast<int64_t>(second)) == LPL_ERROR_ARGUMENT);
        CHECK(host->despawn(me, second + 1) == LPL_ERROR_NOT_FOUND);
    };
    script.tick = [&](lpl_actor me) { CHECK(host->despawn(me, kept) == LPL_ERROR_NOT_FOUND); };
    SimulationSettings settings = small_world();
    settings.world.max_entities = 2;
    Play play(set_up({&script}), {}, settings);
    play.run(3);

    const std::vector<uint64_t> ids = play.all_with("link");
    REQUIRE(ids.size() == 2);
    CHECK(play.value(ids[0], "link.other") == ids[1]);
    CHECK(play.value(ids[0], "link.weight") == 7);
    CHECK(play.value(ids[1], "link.other") == 0);
    CHECK(play.value(ids[1], "link.weight") == 255);
    CHECK(rang == ids);
    CHECK(play.stage->counters().world.refused_world_full == 1);
    CHECK(play.stage->counters().world.refused_stale == 0);
}

TEST_CASE("a handler sees its own writes, and a taken component leaves nothing behind") {
    Scene scene;
    const auto crate = static_cast<uint64_t>(scene.add(box(point(0, 0.5, 0), vec(1, 1, 1), trait::fixed)));
    Script script;
    lpl_component_id tank{};
    lpl_field_id small{}, wide{};
    script.setup = [&] {
        tank = script.component("tank");
        small = script.field(tank, "small", LPL_TYPE_I8, -5);
        wide = script.field(tank, "wide", LPL_TYPE_U64);
    };
    script.tick = [&](lpl_actor me) {
        if (host->tick(me) == 1) {
            CHECK(host->set(me, crate, small, 1) == LPL_ERROR_NOT_FOUND);
            host->give(me, crate, tank);
            CHECK(get(me, crate, small) == -5);
            host->add(me, crate, small, INT64_MIN);
            host->give(me, crate, tank);
            CHECK(get(me, crate, small) == -128);
            host->add(me, crate, wide, -1);
            CHECK(get(me, crate, wide) == 0);
            host->set(me, crate, wide, -2);
            host->add(me, crate, wide, 9);
            CHECK(get(me, crate, wide) == -1);
        } else {
            host->take(me, crate, tank);
            CHECK_FALSE(host->has(me, crate, tank));
        }
    };
    Play play(set_up({&script}), scene);
    Stage bare(scene, small_world());
    play.run(1);
    bare.run(1);
    CHECK(play.stage->hash() != bare->hash());
    play.run(1);
    bare.run(1);
    CHECK(play.stage->hash() == bare->hash());
}

TEST_CASE("a game gives a body its own damping and gravity, and is told when it cannot") {
    Script script;
    script.start = [&](lpl_actor me) {
        const uint64_t feather = spawn(me, 0, 0);
        spawn(me, 5, 0, LPL_BODY_STATIC);
        CHECK(host->set_damping(me, feather, LPL_Q16(0.5)) == LPL_OK);
        CHECK(host->set_gravity_scale(me, feather, LPL_Q16(0.25)) == LPL_OK);
        CHECK(host->set_damping(me, feather, LPL_Q16(2)) == LPL_ERROR_ARGUMENT);
        CHECK(host->set_gravity_scale(me, feather, -1) == LPL_ERROR_ARGUMENT);
        CHECK(host->rename(me, feather, "feather") == LPL_OK);
    };
    lpl_body_info body{sizeof body};
    script.tick = [&](lpl_actor me) {
        if (const uint64_t feather = host->named(me, "feather"); feather != 0) {
            const uint64_t wall = feather + 1;
            CHECK(host->body(me, feather, &body) == LPL_OK);
            CHECK(host->set_damping(me, wall, 0) == LPL_ERROR_ACCESS);
        }
    };
    Play(set_up({&script})).run(2);
    CHECK(body.damping == LPL_Q16(0.5));
    CHECK(body.gravity_scale == LPL_Q16(0.25));
}

TEST_CASE("every function that takes an entity refuses one that is gone, and that is no mistake") {
    Script script;
    lpl_component_id tank{};
    lpl_field_id fuel{};
    lpl_timer_id fuse{};
    script.setup = [&] {
        fuel = script.field(tank = script.component("tank"), "fuel");
        fuse = script.timer("fuse", [](lpl_actor, int64_t) {});
    };
    script.start = [&](lpl_actor me) {
        const uint64_t live = spawn(me, 0, 0);
        for (const uint64_t gone : {uint64_t{12345}, UINT64_MAX}) {
            int64_t value = 1;
            lpl_body_info body{sizeof body};
            for (const lpl_result result : {host->get(me, gone, fuel, &value),
                                            host->body(me, gone, &body),
                                            host->despawn(me, gone),
                                            host->give(me, gone, tank),
                                            host->take(me, gone, tank),
                                            host->set(me, gone, fuel, 1),
                                            host->add(me, gone, fuel, 1),
                                            host->teleport(me, gone, {}),
                                            host->resize(me, gone, {9999, 9999, 9999}),
                                            host->set_velocity(me, gone, {}),
                                            host->push(me, gone, {}),
                                            host->apply_force(me, gone, {}),
                                            host->drive(me, gone, 0, 0),
                                            host->coast(me, gone),
                                            host->set_damping(me, gone, 0),
                                            host->set_gravity_scale(me, gone, 0),
                                            host->set_layers(me, gone, 1, 1),
                                            host->attach(me, gone, live, {}, false),
                                            host->attach(me, live, gone, {}, false),
                                            host->detach(me, gone),
                                            host->rename(me, gone, "x"),
                                            host->start_timer(me, gone, fuse, 1, 0),
                                            host->stop_timer(me, gone, fuse)}) {
                CHECK(result == LPL_ERROR_NOT_FOUND);
            }
            CHECK(value == 0);
        }
    };
    Play play(set_up({&script}));
    play.run(1);
    CHECK(script.self->mistakes == 0);
}

TEST_CASE("wrong arguments are refused and counted, and only the first is logged") {
    Script script;
    lpl_field_id speed{};
    lpl_metric_id shots{};
    script.setup = [&] {
        speed = host->find_field(script.self, "velocity.x");
        shots = host->add_metric(script.self, "shots", LPL_COUNTER, "");
    };
    size_t count = 0;
    script.join = [&](lpl_actor me, const lpl_player* player, const lpl_grant*) {
        const uint64_t avatar = player->avatar;
        lpl_body_def flat = lpl_body_def_default();
        flat.half_size.y = 0;
        lpl_body_def impostor = lpl_body_def_default();
        impostor.flags = LPL_BODY_AVATAR;
        lpl_body_info unsized{};
        const std::vector<uint8_t> big(LPL_MAX_RELIABLE_BYTES + 1);
        const std::pair<lpl_result, lpl_result> results[] = {
            {host->spawn(me, &flat, nullptr), LPL_ERROR_ARGUMENT},
            {host->spawn(me, &impostor, nullptr), LPL_ERROR_ARGUMENT},
            {host->spawn(me, nullptr, nullptr), LPL_ERROR_ARGUMENT},
            {host->despawn(me, avatar), LPL_ERROR_ACCESS},
            {host->set(me, avatar, speed, 1), LPL_ERROR_ACCESS},
            {host->set(me, avatar, {999}, 1), LPL_ERROR_ARGUMENT},
            {host->give(me, avatar, {}), LPL_ERROR_ARGUMENT},
            {host->body(me, avatar, &unsized), LPL_ERROR_ARGUMENT},
            {host->teleport(me, avatar, {INT64_MAX, 0, 0}), LPL_ERROR_ARGUMENT},
            {host->start_timer(me, 0, {1}, 1, 0), LPL_ERROR_ARGUMENT},
            {host->update(me, {1}, 0, LPL_UPDATE_ADD, 1), LPL_ERROR_ARGUMENT},
            {host->send_all(me, LPL_RELIABLE, big.data(), big.size()), LPL_ERROR_TOO_LARGE},
            {host->send_all(me, LPL_UNRELIABLE, big.data(), LPL_MAX_UNRELIABLE_BYTES + 1),
             LPL_ERROR_TOO_LARGE},
            {host->send_all(me, LPL_RELIABLE, nullptr, 1), LPL_ERROR_ARGUMENT},
            {host->kick(me, 1, LPL_REASON_QUIT), LPL_ERROR_ARGUMENT},
            {host->measure(me, shots, -1), LPL_ERROR_ARGUMENT},
        };
        for (const auto& [result, expected] : results) {
            CAPTURE(count++);
            CHECK(result == expected);
        }
        uint64_t id = 0;
        CHECK(host->in_box(me, {INT64_MIN, INT64_MAX, 0}, {INT32_MAX, INT32_MAX, INT32_MIN}, nullptr, &id,
                           1) == 0);
    };
    Play play(set_up({&script}));
    play.stage.join(PlayerId{1}, point(0, 0.9, 0));
    CHECK(script.self->mistakes == count);
    CHECK(play.log ==
          "spawn in 'game.on_join' was refused: each side must be at least 5 cm (its later mistakes are "
          "only counted)\n");
}

TEST_CASE("a command that would move a static body is refused at the call") {
    Script script;
    std::vector<lpl_result> results;
    script.start = [](lpl_actor me) {
        host->rename(me, spawn(me, 0, 0, LPL_BODY_STATIC), "wall");
        host->rename(me, spawn(me, 5, 0), "crate");
    };
    script.tick = [&](lpl_actor me) {
        const uint64_t wall = host->named(me, "wall");
        const uint64_t crate = host->named(me, "crate");
        if (wall != 0) {
            results = {host->attach(me, wall, crate, {}, false), host->set_velocity(me, wall, {}),
                       host->drive(me, wall, 0, 0), host->attach(me, crate, wall, {}, false)};
        }
    };
    Play play(set_up({&script}));
    play.run(2);
    CHECK(results == std::vector{LPL_ERROR_ACCESS, LPL_ERROR_ACCESS, LPL_ERROR_ACCESS, LPL_OK});
    CHECK_THAT(play.log, Catch::Contains("the body is static"));
}

TEST_CASE("timers ring once, in the order of ids, and go with their entity") {
    Scene scene;
    for (int index = 0; index < 4; ++index) {
        scene.add(box(point(3 * index, 0.5, 0)));
    }
    Script script;
    lpl_timer_id fuse{};
    std::string rang;
    script.setup = [&] {
        fuse = script.timer("fuse", [&](lpl_actor me, int64_t value) {
            rang += fmt::format("{}@{}={} ", me.id, host->tick(me), value);
        });
    };
    script.tick = [&](lpl_actor me) {
        const uint64_t tick = host->tick(me);
        for (const uint64_t id : {4, 3, 0, 2, 1}) {
            (void)(tick == 1 && host->start_timer(me, id, fuse, 300, static_cast<int64_t>(id)));
        }
        // Often enough for the stale alarms to be swept.
        (void)(tick < 250 && host->start_timer(me, 3, fuse, 100, static_cast<int64_t>(tick)));
        (void)(tick == 5 && host->despawn(me, 2));
        (void)(tick == 6 && host->stop_timer(me, 1, fuse));
    };
    Play play(set_up({&script}), scene);
    play.run(10);
    CHECK(play.stage->counters().timers == 3);
    play.run(400);
    CHECK(rang == "0@301=0 4@301=4 3@349=249 ");
    CHECK(play.stage->timers().hash() == 0);
}

TEST_CASE("tables and timers are in the hash, and refuse at their limits") {
    Script script;
    lpl_table_id scores{};
    lpl_timer_id fuse{};
    int64_t last = 0;
    std::string listed;
    script.setup = [&] {
        scores = host->add_table(script.self, "scores");
        fuse = script.timer("fuse", [](lpl_actor, int64_t) {});
    };
    script.tick = [&](lpl_actor me) {
        lpl_entry entries[8];
        listed.clear();
        for (const lpl_entry& entry : std::span(entries, host->entries(me, scores, 1, entries, 8))) {
            listed += fmt::format("{}={} ", entry.key, entry.value);
        }
        if (host->tick(me) == 1) {
            const std::tuple<uint64_t, lpl_update, int64_t> updates[] = {
                {9, LPL_UPDATE_MIN, 5},  {9, LPL_UPDATE_MIN, 7},  {3, LPL_UPDATE_ADD, 2},
                {3, LPL_UPDATE_ADD, 2},  {4, LPL_UPDATE_SET, 1},  {4, LPL_UPDATE_ERASE, 0},
                {0, LPL_UPDATE_MAX, -1}, {4, LPL_UPDATE_MAX, -3}, {5, LPL_UPDATE_SET, 1}};
            for (const auto& [key, how, value] : updates) {
                host->update(me, scores, key, how, value);
            }
            int64_t value = 0;
            CHECK((host->lookup(me, scores, 3, &value) == LPL_OK && value == 4));
            host->start_timer(me, 0, fuse, 99, last % 2);
            CHECK(host->start_timer(me, spawn(me, 0, 0), fuse, 99, 0) == LPL_ERROR_FULL);
            host->update(me, scores, 0, LPL_UPDATE_SET, last / 2);
        }
    };
    SimulationSettings settings = small_world();
    settings.game.max_table_entries = 4;
    settings.game.max_timers = 1;
    std::set<uint64_t> hashes;
    for (; last < 3; ++last) {
        Play play(set_up({&script}), {}, settings);
        play.run(2);
        CHECK(listed == "3=4 4=-3 9=5 ");
        CHECK(play.stage->counters().refused_table_entries == 1);
        CHECK(play.stage->counters().refused_timers == 1);
        hashes.insert(play.stage->hash());
    }
    CHECK(hashes.size() == 3);
}

TEST_CASE("contacts and triggers reach their handlers in the tick in which they happen") {
    Scene scene;
    const auto gate = scene.add(box(point(0, 2, 0), vec(4, 0.5, 4), trait::fixed | trait::trigger));
    const auto ball = scene.add(box(point(0, 4, 0), vec(1, 1, 1), trait::reports));
    Script script;
    std::string seen;
    script.trigger = [&](lpl_actor, const lpl_touch* touch) {
        CHECK((EntityId{touch->a} == gate && EntityId{touch->b} == ball));
        seen += touch->began ? "in " : "out ";
    };
    script.contact = [&](lpl_actor me, const lpl_touch* touch) {
        seen += touch->began ? "down " : "gone ";
        if (touch->began) {
            CHECK((touch->a == 0 && touch->normal.y == LPL_Q16(1)));
            CHECK(to_double(touch->speed) == Approx(7.6).margin(0.5));
            host->despawn(me, touch->b);
        }
    };
    Play play(set_up({&script}), scene);
    while (!seen.contains("down") && play.stage->tick() < 200) {
        play.run(1);
    }
    CHECK_FALSE(play.stage[ball]);
    play.run(1);
    CHECK(seen == "in out down gone ");
}

TEST_CASE("queries answer as the world's do") {
    Scene scene;
    const auto near = static_cast<uint64_t>(scene.add(box(point(3, 0.5, 0))));
    const auto far = static_cast<uint64_t>(scene.add(box(point(6, 0.5, 0))));
    Script script;
    script.start = [&](lpl_actor me) {
        const lpl_point eye{0, LPL_Q16(0.5), 0};
        lpl_filter filter = lpl_filter_default();
        lpl_hit hit{sizeof hit};
        REQUIRE(host->ray(me, eye, {LPL_Q16(10), 0, 0}, nullptr, &hit));
        CHECK((hit.entity == near && hit.point.x == LPL_Q16(2.5) && hit.normal.x == LPL_Q16(-1)));
        filter.ignore = near;
        REQUIRE(host->sweep(me, eye, {LPL_Q16(0.25), 9999, 9999}, {LPL_Q16(10), 0, 0}, &filter, &hit));
        CHECK((hit.entity == far && hit.point.x == LPL_Q16(5.25)));
        CHECK_FALSE(host->ray(me, eye, {LPL_Q16(-10), 0, 0}, nullptr, nullptr));
        uint64_t ids[2] = {};
        CHECK(host->in_sphere(me, eye, LPL_Q16(4), nullptr, ids, 2) == 1);
        CHECK((host->in_box(me, eye, {LPL_Q16(9), 1, 1}, &filter, ids, 2) == 1 && ids[0] == far));
        lpl_neighbour found[2] = {};
        CHECK(host->nearest(me, {LPL_Q16(9), 0, 0}, LPL_Q16(20), nullptr, found, 2) == 2);
        CHECK((found[0].entity == far && found[0].distance_squared == (uint64_t{25} << 32) / 4));
    };
    Play(set_up({&script}), scene).run(1);
}

TEST_CASE("effects wait until their tick is final, and past the limit are dropped and counted") {
    Script script;
    lpl_metric_id ticks{};
    script.setup = [&] { ticks = host->add_metric(script.self, "ticks", LPL_COUNTER, ""); };
    script.tick = [&](lpl_actor me) {
        host->measure(me, ticks, 1);
        host->log(me, LPL_LOG_INFO, std::to_string(host->tick(me)).c_str());
    };
    SimulationSettings settings = small_world();
    settings.game.max_effect_bytes = 3 * Effects::overhead_bytes + 3;
    Play play(set_up({&script}), {}, settings);
    play.stage.run(4);
    CHECK(play.log.empty());
    CHECK(play.stage->counters().dropped_effects == 2);
    play.stage->effects().release(
        2, [&](const Effect& effect, auto text) { play.plugins->release(effect, text); });
    CHECK(play.log == "1\n2\n");
    play.run(1);
    CHECK(play.log == "1\n2\n3\n5\n");
    CHECK(play.plugins->declarations()[ticks]->value == 4);
}
