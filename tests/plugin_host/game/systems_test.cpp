#include "plugin_host/script.hpp"

#include <catch2/catch.hpp>

#include <map>
#include <numeric>
#include <set>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

Scene crowd(uint32_t bodies, const char* name = "crowd") {
    return make_scene({.name = name, .bodies = bodies}).value();
}

/// Gives `counter` to the entities that `chosen` picks, and counts the ticks that the system runs for each.
struct Counting : Script {
    Counting(uint32_t bodies, const std::function<bool(uint64_t)>& chosen, lpl_tier tier = LPL_TIER_ACTIVE) {
        setup = [this, tier] {
            ticks = field(counter = component("counter"), "ticks", LPL_TYPE_U16);
            system({.name = "count", .writes = "counter", .tier = tier}, [this](const lpl_batch* batch) {
                auto* values = LPL_WRITE(host, batch, uint16_t, ticks);
                std::for_each_n(values, batch->count, [&](uint16_t& value) { value += batch->ticks; });
                ++calls;
            });
        };
        start = [=, this](lpl_actor me) {
            for (uint64_t id = 1; id <= bodies; ++id) {
                (void)(chosen(id) && host->give(me, id, counter));
            }
        };
    }

    lpl_component_id counter{};
    lpl_field_id ticks{};
    std::atomic<int> calls = 0;
};

/// A game that uses every way of changing the world, at random, from several systems.
struct Chaos : Script {
    Chaos() {
        setup = [this] {
            heat = field(hot = component("hot"), "heat", LPL_TYPE_I32, 3);
            mate = field(paired = component("paired"), "mate", LPL_TYPE_ENTITY);
            x = host->find_field(self, "position.x");
            rise = host->find_field(self, "velocity.y");
            drive = host->find_field(self, "drive.x");
            health = host->find_field(self, "health");
            rotation = host->find_field(self, "rotation");
            table = host->add_table(self, "sums");
            fuse = timer("fuse", [this](lpl_actor me, int64_t) { host->give(me, me.id, hot); });
            system({.name = "act", .reads = "position paired", .writes = "hot", .tier = LPL_TIER_BACKGROUND},
                   std::bind_front(&Chaos::act, this));
            system({.name = "stir", .with = "paired", .writes = "velocity.y drive.x rotation"},
                   std::bind_front(&Chaos::stir, this));
            system({.phase = LPL_AFTER_PHYSICS, .name = "cool", .reads = "hot", .writes = "health"},
                   [this](const lpl_batch* batch) {
                       const auto* heats = LPL_READ(host, batch, int32_t, heat);
                       auto* healths = LPL_WRITE(host, batch, int32_t, health);
                       std::transform(healths, healths + batch->count, heats, healths, std::bit_xor{});
                   });
        };
        tick = [this](lpl_actor me) { host->give(me, 1 + host->random(me, 0) % 600, hot); };
        start = [this](lpl_actor me) {
            for (uint64_t id = 1; id < 600; id += 2) {
                host->give(me, id, hot);
            }
        };
        contact = [this](lpl_actor me, const lpl_touch* touch) {
            host->add(me, touch->b, heat, touch->speed % 100);
        };
    }

    void act(const lpl_batch* batch) const {
        auto* heats = LPL_WRITE(host, batch, int32_t, heat);
        const auto* xs = LPL_READ(host, batch, lpl_fixed, x);
        for (uint32_t row = 0; row < batch->count; ++row) {
            const lpl_actor me = lpl_row(batch, row);
            const uint64_t random = host->random(me, 0);
            const int64_t place = batch->origin.x + xs[row];
            heats[row] = static_cast<int32_t>((heats[row] + place) % 1000);
            if (random % 16 != 0) {
                continue;
            }
            lpl_neighbour near[2] = {};
            host->nearest(me, {place, 0, 0}, LPL_Q16(50), nullptr, near, 2);
            const uint64_t other = near[1].entity;
            switch (random / 16 % 10) {
            case 0: {
                const uint64_t child = spawn(me, to_double(place), 3, LPL_BODY_REPORTS);
                host->give(me, me.id, paired);
                host->set(me, me.id, mate, static_cast<int64_t>(child));
                host->start_timer(me, child, fuse, 3, 0);
                break;
            }
            case 1:
                host->despawn(me, static_cast<uint64_t>(get(me, me.id, mate)));
                break;
            case 2:
                host->set(me, other, heat, heats[row]);
                break;
            case 3:
                host->teleport(me, other, {place + LPL_Q16(20), LPL_Q16(2), LPL_Q16(5)});
                break;
            case 4:
                host->push(me, other, {LPL_Q16(3), LPL_Q16(3), 0});
                break;
            case 5:
                host->update(me, table, random % 5, LPL_UPDATE_SET, heats[row]);
                break;
            case 6:
                host->attach(me, static_cast<uint64_t>(get(me, me.id, mate)), me.id, {LPL_Q16(2), 0, 0},
                             true);
                break;
            case 7:
                host->take(me, other, hot);
                break;
            default:
                host->send_all(me, LPL_RELIABLE, &random, sizeof random);
            }
        }
    }

    void stir(const lpl_batch* batch) const {
        for (uint32_t row = 0; row < batch->count; ++row) {
            if (const uint64_t random = host->random(lpl_row(batch, row), 0); random % 40 == 0) {
                LPL_WRITE(host, batch, lpl_fixed, rise)[row] = LPL_Q16(2);
                LPL_WRITE(host, batch, lpl_fixed, drive)[row] = static_cast<lpl_fixed>(random >> 46);
                LPL_WRITE(host, batch, int64_t, rotation)
                [row] = host->rotation({0, LPL_Q16(1), 0}, static_cast<lpl_angle>(random >> 8));
            }
        }
    }

    lpl_component_id hot{}, paired{};
    lpl_field_id heat{}, mate{}, x{}, rise{}, drive{}, health{}, rotation{};
    lpl_table_id table{};
    lpl_timer_id fuse{};
};

} // namespace

TEST_CASE("a system runs once for each entity that has its components, in few calls") {
    const auto [one_in, most_calls] =
        GENERATE(table<uint64_t, int>({{1, 4}, {2, 4}, {500, 10}, {0, 4 + 10}}));
    // With 0, all but a few have it.
    const auto chosen = [=](uint64_t id) { return one_in == 0 ? id % 500 != 0 : id % one_in == 0; };
    SimulationSettings settings = small_world();
    settings.world.chunk_metres = 1024;
    Counting script(5000, chosen);
    Play play(set_up({&script}), crowd(5000, "idle"), settings, 4);
    play.run(1);
    CHECK(script.calls <= most_calls);
    play.run(39);
    size_t wrong = 0;
    for (uint64_t id = 1; id <= 5000; ++id) {
        wrong += play.value(id, "counter.ticks") != (chosen(id) ? std::optional<int64_t>(40) : std::nullopt);
    }
    CHECK(wrong == 0);
}

TEST_CASE(
    "a chunk with more rows than a batch is cut, and one without the component takes no memory for it") {
    Scene scene;
    for (int index = 0; index < 9000; ++index) {
        const std::div_t place = std::div(index, 100);
        scene.add(box(point(1 + place.rem, 0.5, 1 + place.quot), vec(0.5, 1, 0.5), trait::fixed));
    }
    const EntityId apart = scene.add(box(point(-500, 0.5, 0)));
    Counting script(9000, [](uint64_t) { return true; });
    Play play(set_up({&script}), scene);
    play.run(2);
    CHECK(script.calls == 6);
    CHECK(std::ranges::all_of(play.all_with("counter"),
                              [&](uint64_t id) { return play.value(id, "counter.ticks") == 2; }));
    CHECK_FALSE(play.stage[apart].chunk->has(play.stage->world().schema().find("counter")->place.group));
}

TEST_CASE("a chunk in which all had the component is looked at again after an arrival or a take") {
    Scene scene;
    scene.add(box(point(5, 0.5, 5)));
    scene.add(box(point(9, 0.5, 5)));
    const bool arrival = GENERATE(false, true);
    Counting script(2, [](uint64_t) { return true; });
    script.tick = [&](lpl_actor me) {
        (void)(host->tick(me) == 3 &&
               (arrival ? spawn(me, 1, 1) : uint64_t{host->take(me, 2, script.counter)}));
    };
    Play play(set_up({&script}), scene);
    play.run(6);
    const Column<uint16_t> ticks{play.stage->world().schema().find("counter.ticks")->place};
    CHECK(play.stage[arrival ? World::id_for(3, 0) : EntityId{2}][ticks] == 0);
    CHECK(play.value(1, "counter.ticks") == 6);
}

TEST_CASE("a system's tier says how far from the players it runs, for fixtures too") {
    const uint32_t traits = GENERATE(0U, trait::fixed);
    const lpl_tier tier = GENERATE(LPL_TIER_ACTIVE, LPL_TIER_BACKGROUND);
    Scene scene;
    for (const double x : {10, 100, 300}) {
        scene.add(box(point(x, 0.5, 0), vec(1, 1, 1), traits));
    }
    scene.anchors.push_back({"here", {}});
    SimulationSettings settings = small_world();
    settings.world.chunk_metres = GENERATE(16U, 1024U);
    settings.tiers = {.enabled = true, .radii = {32, 128}};
    Counting script(3, [](uint64_t) { return true; }, tier);
    Play play(set_up({&script}), scene, settings);
    play.run(60);
    CHECK(play.value(1, "counter.ticks") == 60);
    CHECK(play.value(2, "counter.ticks") == (tier == LPL_TIER_BACKGROUND ? 60 : 0));
    CHECK(play.value(3, "counter.ticks") == 0);
}

TEST_CASE("an entity column takes a provisional id") {
    Script script;
    lpl_field_id pet{};
    script.setup = [&] {
        const lpl_component_id keeper = script.component("keeper");
        pet = script.field(keeper, "pet", LPL_TYPE_ENTITY);
        script.start = [=](lpl_actor me) { host->give(me, 2, keeper), host->give(me, 3, keeper); };
        script.system({.name = "adopt", .writes = "keeper"}, [&](const lpl_batch* batch) {
            for (uint32_t row = 0; row < batch->count; ++row) {
                LPL_WRITE(host, batch, uint64_t, pet)[row] = spawn(lpl_row(batch, row), 50, 50);
            }
        });
    };
    Play play(set_up({&script}), crowd(4), small_world(), 4, true);
    play.run(1);
    CHECK(play.value(2, "keeper.pet") == static_cast<int64_t>(World::id_for(1, 0)));
    CHECK(play.value(3, "keeper.pet") == static_cast<int64_t>(World::id_for(1, 1)));
    CHECK_FALSE(play.game->fault());
}

TEST_CASE("undeclared access is refused") {
    Script script;
    lpl_field_id read{}, written{}, hidden{};
    script.setup = [&] {
        const lpl_component_id tank = script.component("tank");
        read = script.field(tank, "read");
        written = script.field(tank, "written");
        hidden = script.field(tank, "hidden");
        script.start = [=](lpl_actor me) { host->give(me, 1, tank); };
        script.system(
            {.name = "peek", .reads = "tank.read", .writes = "tank.written"}, [&](const lpl_batch* batch) {
                int64_t value = 0;
                CHECK(LPL_READ(host, batch, int32_t, hidden) == nullptr);
                CHECK(LPL_WRITE(host, batch, int32_t, read) == nullptr);
                CHECK(LPL_READ(host, batch, int64_t, read) == nullptr);
                CHECK(LPL_READ(host, batch, int32_t, lpl_field_id{}) == nullptr);
                CHECK(host->get(lpl_row(batch, 0), 1, hidden, &value) == LPL_ERROR_ACCESS);
                CHECK(host->get(lpl_row(batch, 0), 1, written, &value) == LPL_ERROR_ACCESS);
                CHECK(host->get(lpl_row(batch, 0), 1, read, &value) == LPL_OK);
                CHECK(LPL_READ(host, batch, int32_t, written) == LPL_WRITE(host, batch, int32_t, written));
            });
    };
    Play play(set_up({&script}), crowd(1));
    play.run(1);
    CHECK(script.self->mistakes == 6);
    CHECK_THAT(play.log, Contains("read_column in 'game.peek' was refused: its reads lack tank.hidden"));
}

TEST_CASE(
    "a write to a built-in column wakes a sleeper, is cut to the limit, and leaves a static body alone") {
    Scene scene;
    const EntityId sleeper = scene.add(box(point(0, 0.5, 0)));
    const EntityId wall = scene.add(box(point(5, 0.5, 5), vec(1, 1, 1), trait::fixed));
    Script script;
    lpl_field_id speed{};
    script.setup = [&] {
        speed = host->find_field(script.self, "velocity.x");
        script.system({.name = "shove", .writes = "velocity"}, [&](const lpl_batch* batch) {
            if (host->tick(lpl_row(batch, 0)) == 100) {
                std::fill_n(LPL_WRITE(host, batch, lpl_fixed, speed), batch->count, INT32_MAX);
            }
        });
    };
    Play play(set_up({&script}), scene);
    play.run(99);
    REQUIRE(play.stage.asleep(sleeper));
    play.run(1);
    CHECK(play.stage.at(sleeper, axis_x) == Approx(1000.0 / 60).margin(0.2));
    CHECK(play.stage.speed(wall, axis_x) == 0);
}

TEST_CASE("the hash and the effects do not depend on threads, chunks, back end, or the check") {
    const bool tiers = GENERATE(false, true);
    const uint32_t max_commands = GENERATE(1U << 18, 12U);
    struct Way {
        unsigned workers;
        uint32_t chunk_metres;
        BackendKind backend;
        bool check;
    };
    std::set<std::pair<uint64_t, size_t>> outcomes;
    for (const Way way : {Way{1, 128, BackendKind::cpu, false}, Way{8, 16, BackendKind::cpu, false},
                          Way{3, 32, BackendKind::cuda_host, false}, Way{2, 64, BackendKind::cpu, true}}) {
        SimulationSettings settings = small_world();
        settings.world.chunk_metres = way.chunk_metres;
        settings.world.max_commands = max_commands;
        settings.backend = way.backend;
        settings.scene.shuffle_seed = way.workers;
        settings.tiers = {.enabled = tiers, .radii = {16, 40}};
        Scene scene = crowd(600, "idle");
        scene.anchors.push_back({"here", {}});
        Chaos script;
        Play play(set_up({&script}), scene, settings, way.workers, way.check);
        uint64_t digest = 0;
        for (int tick = 0; tick < 70; ++tick) {
            play.run(1);
            digest = mix64(digest + play.stage->hash());
        }
        std::string sent;
        for (const auto& [effect, bytes] : play.effects) {
            sent += bytes;
        }
        outcomes.emplace(digest, std::hash<std::string>{}(sent));
        CHECK(play.game->fault().value_or(Error{}).message.empty());
        CHECK(play.stage->world().entity_count() > 600);
        CHECK((play.stage->counters().world.refused_queue_full != 0) == (max_commands == 12));
    }
    CHECK(outcomes.size() == 1);
}

TEST_CASE("the check names the routine that is not deterministic") {
    Script script;
    lpl_field_id mark{}, x{};
    int64_t hidden = 0;
    using Rule = std::function<void(const lpl_batch*, int64_t* marks)>;
    const std::map<std::string, Rule> rules = {
        {"a sound rule", [&](auto* batch, auto* marks) { std::copy_n(batch->ids, batch->count, marks); }},
        {"state of its own", [&](auto*, auto* marks) { marks[0] = ++hidden; }},
        {"the order of rows", [&](auto* batch, auto* marks) { std::iota(marks, marks + batch->count, 0); }},
        {"an offset taken for a place",
         [&](auto* batch, auto* marks) {
             std::copy_n(LPL_READ(host, batch, lpl_fixed, x), batch->count, marks);
         }},
        {"one row acting for the batch", [&](auto* batch, auto*) { spawn(lpl_row(batch, 0), 0, 0); }},
        {"a provisional id in a column of numbers",
         [&](auto* batch, auto* marks) {
             for (uint32_t row = 0; row < batch->count; ++row) {
                 marks[row] = static_cast<int64_t>(spawn(lpl_row(batch, row), 0, 0));
             }
         }},
    };
    for (const auto& [name, rule] : rules) {
        script.setup = [&] {
            const lpl_component_id marked = script.component("marked");
            mark = script.field(marked, "mark", LPL_TYPE_I64);
            x = host->find_field(script.self, "position.x");
            script.start = [=](lpl_actor me) {
                for (uint64_t id = 1; id <= 100; ++id) {
                    host->give(me, id, marked);
                    host->add(me, id, mark, 5);
                }
            };
            script.system({.name = "idle", .reads = "marked"});
            script.system(
                {.name = "rule", .reads = "position", .writes = "marked"},
                [&](const lpl_batch* batch) { rule(batch, LPL_WRITE(host, batch, int64_t, mark)); });
        };
        Play play(set_up({&script}), crowd(100), small_world(), 1, true);
        play.run(1);
        CAPTURE(name);
        CHECK(play.game->fault().value_or(Error{}).message.starts_with(
                  "plugin 'game': 'game.rule' is not deterministic: in tick 1") == (name != "a sound rule"));
    }

    script.tick = [&](lpl_actor me) { (void)(host->tick(me) == 3 && host->set(me, 1, mark, ++hidden)); };
    script.start = nullptr;
    script.setup = [&] { mark = host->find_field(script.self, "health"); };
    Play play(set_up({&script}), crowd(1), small_world(), 1, true);
    play.run(5);
    CHECK_THAT(play.game->fault().value().message,
               Contains("'game.on_tick' is not deterministic: in tick 3"));
}
