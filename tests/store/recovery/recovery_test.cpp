#include "store/kept_world.hpp"
#include "store/replay/export.hpp"
#include "support/allocation_count.hpp"
#include "support/seeds.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

TEST_CASE("after each crash the world is back at a recent tick, as that tick was") {
    const uint64_t seed = GENERATE_SEEDS(1, 2, 3, 4);
    const ScratchFolder folder;
    KeptWorld world(folder.path("new/world"), seed % 2 + 1);
    world.settings = busy_settings(seed != 2);
    world.storage.threads = seed > 2;
    world.rollback = {seed % 2 == 0, 8, 8};
    Random random(seed);
    REQUIRE(error_of(world.start()) == "");
    for (int crash = 0; crash < 4; ++crash) {
        for (uint32_t left = 40 + random.below(80); left != 0; --left) {
            if (const Tick late = world.tick() - random.below(8); random.below(6) == 0) {
                (void)world.timeline->amend(late, busy_frame(9, late).inputs[random.below(8)]);
            }
            world.run(1);
        }
        const Tick reached = world.tick();
        const Tick durable = world.recorder->counters().durable_tick;
        CHECK((world.released <= durable || world.storage.threads));
        world.crash();
        world.settings.world.chunk_metres = 16U << random.below(5);
        REQUIRE(error_of(world.start()) == "");
        CHECK(world.tick() >= (world.storage.threads ? durable : reached - 30));
        REQUIRE(world.is_true());
    }
    const auto verified = world.verify();
    REQUIRE(error_of(verified) == "");
    CHECK((verified->ticks == world.tick() && verified->gaps == 0 && verified->hashes >= world.tick() / 10));
}

TEST_CASE("each checkpoint has the state of its tick, however its copying is spread") {
    const bool rolls_back = GENERATE(false, true);
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    // Sleepers in chunks that are awake, in more chunks than one tick copies.
    world.scene = make_scene({"idle", 6000, 3, {}}).value();
    world.settings = busy_settings(false, 32);
    world.settings.world.max_entities = 9000;
    world.storage.checkpoint_seconds = 2;
    world.rollback = {rolls_back, 8, 8};
    REQUIRE(world.start());
    while (world.tick() < 200) {
        if (const Tick late = world.tick() - world.tick() % 5; world.tick() % 3 == 0) {
            (void)world.timeline->amend(late, busy_frame(9, late).inputs[late % 8]);
        }
        world.run(1);
        if (world.tick() % 50 == 0) {
            world.recorder->save();
        }
    }
    REQUIRE(world.stop());
    const auto store = world.open();
    const Extent extent = read_extent(*store).value();
    CHECK(extent.checkpoints.size() >= 5);
    Replayer replayer(*store, extent, world.maker());
    for (const Tick tick : std::span(extent.checkpoints).subspan(1)) {
        REQUIRE(error_of(replayer.load(tick)) == "");
        CHECK(replayer.simulation()->hash() == world.hashes.at(tick));
    }
}

TEST_CASE("a checkpoint writes only what has changed") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.rules = KeptWorld::rules_for(0);
    world.scene = make_scene({"crowd", 3900, 1, {}}).value();
    world.scene.anchors.push_back({"corner", point(100, 0, 100)});
    world.settings.world.chunk_metres = 16;
    world.storage.paging = false;
    world.notes_hashes = false;
    REQUIRE(world.start());
    const auto checkpoint = [&] {
        for (const uint64_t before = world.recorder->counters().checkpoints;
             world.recorder->counters().checkpoints == before;) {
            world.step({});
        }
        return world.recorder->counters().last_checkpoint_bytes;
    };
    const uint64_t full = checkpoint();
    CHECK(checkpoint() < full / 3);
}

TEST_CASE("a steady tick allocates nothing for the journal, the pager or rollback") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.rules = KeptWorld::rules_for(0);
    world.scene = make_scene({"pile", 300, 1, {}}).value();
    world.storage.checkpoint_seconds = 100;
    world.rollback = {true, 8, 8};
    world.notes_hashes = false;
    REQUIRE(world.start());
    Frame frame;
    frame.joins.push_back(PlayerId{1});
    frame.inputs.push_back({PlayerId{1}, {}});
    // Time stands still, so the disk's work, which here has no thread of its own, waits for the flush.
    const auto allocations_in_a_while = [&] {
        REQUIRE(world.recorder->flush());
        const uint64_t before = allocation_count();
        for (uint16_t count = 1; count <= 100; ++count) {
            world.timeline->step(frame);
            (void)world.timeline->between_ticks(false);
            PlayerInput late = frame.inputs[0];
            late.input.yaw = count;
            (void)world.timeline->amend(world.tick() - count % 8, late);
        }
        return allocation_count() - before;
    };
    for (int warm = 0; warm < 4; ++warm) {
        (void)allocations_in_a_while();
    }
    CHECK(allocations_in_a_while() == 0);
    CHECK(world.timeline->counters().rollbacks > 200);
}

TEST_CASE("a clean stop leaves nothing to replay, even for another version") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(100);
    REQUIRE(world.stop());
    world.rules.simulation_version += 1;
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() == 100 && world.is_true()));
    CHECK_THAT(world.log, !Contains("replayed"));
    REQUIRE(world.stop());
    world.rules.simulation_version -= 1;
    world.storage.accept_loss = true;
    CHECK_THAT(error_of(world.start()), Contains("is newer than this one's"));
}

TEST_CASE("a recovery leaves nothing to replay, so that another build of the game opens the world whole") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(110);
    world.crash();
    REQUIRE(error_of(world.start()) == "");
    REQUIRE_THAT(world.log, Contains("replayed"));
    const Tick recovered = world.tick();
    // In its first new tick.
    world.crash();
    world.flaw = 1;
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() == recovered && world.is_true()));
}

TEST_CASE("a journal is never replayed into another world without a word") {
    const bool by_version = GENERATE(false, true);
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(110);
    const Tick checkpoint = world.recorder->counters().checkpoint_tick;
    world.crash();
    const size_t records = world.list(RecordKind::journal).size();
    world.rules.simulation_version += by_version ? 1 : 0;
    world.flaw = by_version ? 0 : 1;
    CHECK_THAT(error_of(world.start()),
               Contains("cannot be replayed") &&
                   Contains(by_version ? fmt::format("simulation version {}", simulation_version)
                                       : "replays with the hash") &&
                   Contains("--accept-loss"));
    CHECK(world.list(RecordKind::journal).size() == records);

    world.storage.accept_loss = true;
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() == checkpoint && world.is_true()));
    world.run(30);
    world.crash();
    world.storage.accept_loss = false;
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() > checkpoint && world.is_true()));
}

TEST_CASE("after a crash the journal is replayed under its own rules, and only then do new ones begin") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(110);
    world.crash();
    world.rules = KeptWorld::rules_for(2);
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() > 90 && world.is_true()));
    CHECK_THAT(world.log, Contains("the world's rules change to 2"));
    world.run(100);
    world.crash();
    const auto verified = world.verify();
    REQUIRE(error_of(verified) == "");
    CHECK(verified->ticks > 180);
}

TEST_CASE("the past is cut by age and by size, and what is left replays") {
    const bool by_size = GENERATE(false, true);
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.storage.keep_minutes = by_size ? 60 : 0;
    world.storage.max_bytes = by_size ? 1 : UINT64_MAX;
    world.notes_hashes = false;
    for (int run = 0; run < 2; ++run) {
        REQUIRE(world.start());
        world.run(400);

        REQUIRE(world.stop());
    }
    const size_t checkpoints = world.list(RecordKind::checkpoint).size();
    // The last of the first run, and the second's.
    CHECK((checkpoints >= 8 && checkpoints <= 9));
    CHECK(world.list(RecordKind::journal).front().id.tick >
          world.list(RecordKind::checkpoint).front().id.tick);
    const auto verified = world.verify();
    REQUIRE(error_of(verified) == "");
    CHECK(verified->checkpoints == checkpoints);
}

TEST_CASE("any tick can be sought, and any range exported, replayed and run on from") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(260);
    // While it runs.
    const auto store = open_to_read(folder.path("w")).value();
    world.run(20);
    const Extent extent = read_extent(*store).value();
    Replayer replayer(*store, extent, world.maker());
    for (const Tick tick : {Tick{200}, Tick{201}, Tick{3}, extent.checkpoints[2], extent.last}) {
        REQUIRE(error_of(replayer.seek(tick)) == "");
        CHECK(replayer.simulation()->hash() == world.hashes.at(tick));
    }
    CHECK_THAT(error_of(replayer.seek(extent.last + 1)), Contains("there is no tick"));

    const Tick first = GENERATE(75, 130);
    const Tick last = first == 75 ? 211 : first;
    std::filesystem::create_directory(folder.path("copy"));
    const std::string file = folder.path("copy/world.db");
    const auto fill = [&](Store& to) { return export_ticks(*store, extent, first, last, to); };
    REQUIRE(error_of(create_store(file, fill)) == "");
    CHECK_THAT(error_of(create_store(file, fill)), Contains("exists already"));
    const auto verified = world.verify(file);
    REQUIRE(error_of(verified) == "");
    CHECK((verified->ticks == last - first && verified->hash == world.hashes.at(last)));

    KeptWorld restored(folder.path("copy"));
    REQUIRE(error_of(restored.start()) == "");
    restored.run(270 - last);
    CHECK(restored.simulation->hash() == world.hashes.at(270));
}

TEST_CASE("two runs part at the tick, the entity and the field at which they first differ") {
    const ScratchFolder folder;
    KeptWorld left(folder.path("left"));
    KeptWorld right(folder.path("right"));
    right.settings.world.chunk_metres = 16;
    REQUIRE((left.start() && right.start()));
    left.run(200);
    right.run(99);
    const Players::Player player = right.simulation->players().all().front();
    Frame frame = busy_frame(1, 100);
    frame.inputs[7 - static_cast<size_t>(player.id)].input.yaw = 999;
    right.step(frame);
    right.run(100);
    REQUIRE((left.stop() && right.stop()));

    const auto here = left.open();
    const auto there = right.open();
    Replayer one(*here, read_extent(*here).value(), left.maker());
    Replayer other(*there, read_extent(*there).value(), right.maker());
    CHECK(!find_divergence(one, other, 0, 99).value());
    const Divergence divergence = find_divergence(one, other, 20, 200).value().value();
    CHECK(divergence.tick == 100);
    CHECK(divergence.difference.value().entity == player.avatar);
    CHECK(divergence.difference->field == "rotation");
}

TEST_CASE("a game that does not replay is caught, with an entity and a field") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(33);
    // No frame has this.
    world.simulation->world().commands(0).push({}, World::id_for(0, 0), edit::SetValue(column::health, 1234));
    world.run(60);
    REQUIRE(world.stop());
    CHECK_THAT(error_of(world.verify()), Contains("tick 40 replays with the hash") &&
                                             Contains("agreed was tick 30's") &&
                                             Contains("entity 1, health: 100 and 1234"));
}
