#include "store/kept_world.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

constexpr PlayerId walker{1};
constexpr uint32_t posts = 1000;

// A strip 3 km long, of walkers, crates with lids, and posts.
Scene long_strip() {
    Scene scene;
    Random random(1);
    for (int index = 0; index < 3000; ++index) {
        const WideVec3 place = point(index, 0.5, 10 + random.below(100));
        if (index % 3 == 0) {
            scene.add_wanderer(box(place), 2_fx, 1);
        } else if (const EntityId id = scene.add(box(place, vec(1, 1, 1), index % 3 == 1 ? trait::fixed : 0));
                   index % 30 == 2) {
            scene.attachments.push_back({scene.add(box({})), {id, vec(0, 1, 0)}});
        }
    }
    scene.spawn_areas.push_back({point(0, 0, 2), 0_fx, 0_fx});
    return scene;
}

void set_up(KeptWorld& world) {
    world.rules = KeptWorld::rules_for(0);
    world.scene = long_strip();
    world.settings.avatar.rules.walk_speed = (200_fx).raw;
    world.settings.avatar.rules.ground_acceleration = (1000_fx).raw;
    world.storage.page_after_seconds = 1;
    world.storage.checkpoint_seconds = 4;
}

Frame walking(int direction) {
    Frame frame;
    frame.joins.push_back(walker);
    frame.inputs.push_back({walker, {}});
    frame.inputs[0].input.move_x = static_cast<int16_t>(direction * INT16_MAX);
    return frame;
}

uint64_t all_entities(const KeptWorld& world) {
    return world.simulation->counters().entities + world.simulation->counters().paged_entities;
}

} // namespace

TEST_CASE("a walk across a world that is paged gives the hashes of one that is not, through crashes") {
    const bool rolls_back = GENERATE(false, true);
    const ScratchFolder folder;
    KeptWorld paged(folder.path("paged"));
    set_up(paged);
    paged.settings.world.max_entities = 2400;
    paged.settings.world.chunk_metres = rolls_back ? 512 : 32;
    paged.storage.keep_minutes = rolls_back ? 0 : 60;
    paged.rollback = {rolls_back, 8, 8};
    REQUIRE(error_of(paged.start()) == "");
    CHECK(paged.simulation->counters().entities == posts);
    // Time for the first pages to come, and an anchor to ask for them.
    const auto frame_of = [](Tick tick) {
        return tick < 20 ? Frame() : walking(tick < 40 ? 0 : tick < 900 ? 1 : -1);
    };
    Frame first;
    first.anchors.push_back({"start", point(0, 0, -100)});

    SimulationSettings roomy = paged.settings;
    roomy.world.max_entities = 4000;
    Stage whole(long_strip(), roomy);
    std::vector<uint64_t> hashes{0};
    for (Tick tick = 1; tick <= 1700; ++tick) {
        whole.frame = tick == 1 ? first : frame_of(tick);
        whole.run(1);
        hashes.push_back(whole->hash());
    }

    paged.step(first);
    uint64_t moves = 0;
    for (int steps = 1; paged.tick() < 1700; ++steps) {
        Frame frame = frame_of(paged.tick() + 1);
        const bool late = rolls_back && steps % 7 == 0 && !frame.inputs.empty();
        paged.step(late ? walking(0) : frame);
        if (late) {
            REQUIRE(paged.timeline->amend(paged.tick(), frame.inputs[0]));
        } else if (paged.tick() > 20) {
            INFO("tick " << paged.tick() << ", refused " << paged.recorder->counters().pages_refused);
            REQUIRE(paged.simulation->hash() == hashes[paged.tick()]);
        }
        REQUIRE(all_entities(paged) == 3100 + (paged.tick() >= 20));
        if (steps % 501 == 0) {
            moves += paged.recorder->counters().pages_in;
            paged.crash();
            REQUIRE(error_of(paged.start()) == "");
        }
    }
    CHECK(moves > 30);
    REQUIRE(paged.stop());
    const auto verified = paged.verify();
    REQUIRE(error_of(verified) == "");
    CHECK(verified->pages > 10);
    CHECK((!rolls_back || paged.list(RecordKind::page).size() < verified->pages + 30));
}

TEST_CASE("what comes to a tile that is paged out joins its page") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    set_up(world);
    REQUIRE(world.start());
    const auto idle = [&](int ticks) {
        for (; ticks > 0; --ticks) {
            world.step({});
        }
    };
    idle(200);
    REQUIRE(world.simulation->counters().entities == posts);
    world.simulation->world().commands(0).spawn({}, box(point(700, 0.5, 3)));
    idle(400);
    CHECK((world.simulation->counters().entities == posts && all_entities(world) == 3101));
    REQUIRE(world.stop());

    // All comes back when paging is turned off, or the tiers are.
    if (GENERATE(true, false)) {
        world.storage.paging = false;
    } else {
        world.settings.tiers.enabled = false;
        world.rules.settings.emplace_back("no tiers");
    }
    REQUIRE(error_of(world.start()) == "");
    idle(60);
    CHECK(world.simulation->counters().entities == 3101);
}

TEST_CASE("a camera has the tiles around it brought back") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    set_up(world);
    world.settings.world.max_entities = 2400;
    REQUIRE(world.start());
    for (int tick = 0; tick < 200; ++tick) {
        world.timeline->watch(point(1500, 0, 0));
        world.timeline->watch({INT64_MAX, INT64_MIN, 0});
        world.step({});
    }
    CHECK(world.simulation->pages().find(TierMap::tile_at(point(1500, 0, 0))) == nullptr);
    CHECK(world.recorder->counters().pages_out == 0);
}

TEST_CASE("a damaged page stops its tile and nothing else, until its loss is accepted") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    set_up(world);
    world.settings.world.max_entities = 1200;
    REQUIRE(world.start());
    world.crash();
    world.damage({RecordKind::page, 0, TierMap::TileCoord{0, 0}.key()});
    CHECK_THAT(error_of(world.verify()), Contains("the page of tile (0, 0) from tick 0 fails its checksum"));
    const auto walk = [&] {
        REQUIRE(error_of(world.start()) == "");
        for (int tick = 0; tick < 30; ++tick) {
            world.step(walking(1));
        }
        return world.simulation->world().find(world.simulation->avatar_of(walker)).position().x;
    };
    CHECK(walk() == 0);
    CHECK(world.recorder->counters().page_errors == 1);
    CHECK(world.recorder->counters().waiting_ticks == 30);
    CHECK_THAT(world.log, Contains("that tile stands still"));
    REQUIRE(world.stop());

    world.storage.accept_loss = true;
    CHECK(walk() > 0);
    world.crash();
    world.storage.accept_loss = false;
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() > 30 && world.is_true() && all_entities(world) < 3000));
}

TEST_CASE("a wall stops a ray though its tile is paged out, and the ray has the tile brought back") {
    const bool has_room = GENERATE(true, false);
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    set_up(world);
    const EntityId wall = world.scene.add(box(point(200, 2, 4), vec(1, 4, 4), trait::fixed));
    const EntityId crate = world.scene.add(box(point(190, 0.5, 4)));
    world.settings.world.max_entities = has_room ? 2400 : 1600;
    REQUIRE(error_of(world.start()) == "");
    const auto shoot = [&](double y) {
        return query_ray(world.simulation->world(), point(150, y, 4), vec(100, 0, 0));
    };
    REQUIRE(!world.simulation->world().find(crate));
    // With no room for the wall, all of its tile is solid.
    CHECK(shoot(2).value().entity == (has_room ? wall : EntityId::none));

    for (int tick = 0; tick < 30; ++tick) {
        world.step({});
    }
    CHECK(shoot(2).value().entity == wall);
    CHECK(shoot(0.5).value().entity == crate);
}

TEST_CASE("a shot waits for a tile whose walls are paged out, and then hits the wall") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    set_up(world);
    world.scene.add(box(point(20, 2, 4), vec(1, 4, 4), trait::fixed));
    world.settings.world.max_entities = 1600;
    REQUIRE(error_of(world.start()) == "");
    REQUIRE(world.simulation->world().paged_tiles().any_sealed({point(20, 2, 4), point(20, 2, 4)}));
    BodyDef shot = moving(box(point(-12, 2, 4), vec(0.2, 0.2, 0.2), trait::weightless), vec(1000, 0, 0));
    shot.restitution = 0_fx;
    world.simulation->world().commands(0).spawn({}, shot);
    for (int tick = 0; tick < 30; ++tick) {
        world.step({});
    }
    const EntityView body = world.simulation->world().find(World::id_for(1, 0));
    REQUIRE(body);
    CHECK(to_double(body.position().x) == Approx(19.4).margin(0.01));
}
