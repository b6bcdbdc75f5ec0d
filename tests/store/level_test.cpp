#include "store/kept_world.hpp"
#include "store/records/levels.hpp"
#include "store/replay/export.hpp"
#include "support/meadows.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

using Hashes = std::set<uint64_t>;

void step_onto(KeptWorld& world, const std::shared_ptr<const Level>& level) {
    Frame frame = busy_frame(world.frames_seed, world.tick() + 1);
    frame.level_change = LevelChange::to(level, {{point(3, 0, 3), 9_fx, 9_fx}});
    world.step(std::move(frame));
}

Hashes levels_in(const std::string& path) {
    Hashes hashes;
    const std::vector<Listed> parts = open_to_read(path).value()->list({RecordKind::level}).value();
    for (const Listed& part : parts) {
        hashes.insert(part.id.key);
    }
    return hashes;
}

Result<> export_to(const KeptWorld& world, const std::string& path, Tick first, Tick last) {
    const auto from = open_to_read(world.storage.folder).value();
    return create_store(
        path, [&](Store& to) { return export_ticks(*from, read_extent(*from).value(), first, last, to); });
}

/// Its writes fail once it has taken `left` of them.
struct RationedStore final : Store {
    RationedStore(std::unique_ptr<Store> own, int& ration) : inner(std::move(own)), left(ration) {}

    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        return left-- > 0 ? inner->write(records, erased) : fail("the disk is full");
    }
    Result<std::vector<Listed>> list(const Listing& which) override { return inner->list(which); }
    Result<Bytes> read(const RecordId& id) override { return inner->read(id); }
    Result<uint64_t> size_bytes() override { return inner->size_bytes(); }

    std::unique_ptr<Store> inner;
    int& left;
};

} // namespace

TEST_CASE("a large level is stored in parts, once for all checkpoints") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.scene.level = badlands(1, 1025);
    REQUIRE(error_of(world.start()) == "");
    const std::vector<Listed> parts = world.list(RecordKind::level);
    CHECK(parts.size() >= 3);
    CHECK(std::ranges::max(parts, {}, &Listed::bytes).bytes < 1'100'000);
    world.run(150);
    world.crash();
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.is_true() && world.simulation->world().level().hash() == world.scene.level->hash()));
    CHECK(world.list(RecordKind::level).size() == parts.size());
    CHECK(world.list(RecordKind::checkpoint).size() > 1);
}

TEST_CASE("a crash at any write of a change of level leaves a true tick, on the old level or the new") {
    const auto next = badlands(2);
    Hashes outcomes;
    for (int writes = 0; writes < 5; ++writes) {
        const ScratchFolder folder;
        KeptWorld world(folder.path("w"));
        int ration = INT32_MAX;
        world.wrap = [&](std::unique_ptr<Store> own) {
            return std::make_unique<RationedStore>(std::move(own), ration);
        };
        world.scene.level = badlands(1);
        world.rollback = {writes % 2 == 0, 4, 4};
        REQUIRE(world.start());
        world.run(5);
        world.timeline->settle();
        REQUIRE(world.recorder->flush());
        ration = writes;
        step_onto(world, next);
        world.run(25);
        world.crash();

        ration = INT32_MAX;
        REQUIRE(error_of(world.start()) == "");
        CHECK(world.is_true());
        const uint64_t hash = world.simulation->world().level().hash();
        CHECK(hash == (world.tick() > 5 ? next : world.scene.level)->hash());
        outcomes.insert(hash);
        step_onto(world, next);
        REQUIRE(world.stop());
        CHECK(error_of(world.verify()) == "");
    }
    CHECK(outcomes.size() == 2);
}

TEST_CASE("a level whose frame has waited for a failing disk is there after a crash") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    int ration = INT32_MAX;
    world.wrap = [&](std::unique_ptr<Store> own) {
        return std::make_unique<RationedStore>(std::move(own), ration);
    };
    REQUIRE(world.start());
    ration = 0;
    step_onto(world, badlands(2));
    world.run(60);
    ration = INT32_MAX;
    world.run(60);
    REQUIRE(world.recorder->counters().write_errors != 0);
    world.crash();
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.is_true() && world.simulation->world().level().hash() == badlands(2)->hash()));
    CHECK(world.simulation->players().spawn_areas().front().centre == point(3, 0, 3));
}

TEST_CASE("a recording has the levels of its ticks, and no other") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    const std::array levels{badlands(1), badlands(2), badlands(3)};
    world.scene.level = levels[0];
    REQUIRE(world.start());
    world.run(9);
    step_onto(world, levels[1]);
    world.run(139);
    step_onto(world, levels[2]);
    world.run(10);
    REQUIRE(world.stop());

    const auto [first, last, wanted] = GENERATE(table<Tick, Tick, std::vector<size_t>>(
        {{0, 9, {0}}, {0, 10, {0, 1}}, {140, 155, {1, 2}}, {160, 160, {2}}}));
    const std::string path = folder.path("cut.lpl");
    REQUIRE(error_of(export_to(world, path, first, last)) == "");
    Hashes hashes;
    for (const size_t index : wanted) {
        hashes.insert(levels.at(index)->hash());
    }
    CHECK(levels_in(path) == hashes);
    CHECK(world.verify(path).value().hash == world.hashes.at(last));
}

TEST_CASE("a level is kept for as long as a checkpoint or a frame has it") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.rules = KeptWorld::rules_for(0);
    world.scene = {};
    world.scene.level = badlands(1);
    world.storage.keep_minutes = 0;
    REQUIRE(world.start());
    // The last goes back to one that has been erased.
    for (const uint64_t seed : {2, 1}) {
        const auto level = badlands(seed);
        step_onto(world, level);
        world.run(30);
        CHECK(levels_in(world.storage.folder).size() == 2);
        for (int second = 0; second < 22; ++second) {
            world.run(60);
            REQUIRE(error_of(world.verify()) == "");
        }
        CHECK(levels_in(world.storage.folder) == Hashes{level->hash()});
        CHECK(world.list(RecordKind::level_use).size() == 1);
    }
}

TEST_CASE("a damaged level refuses a start and a backup, and the same level mends it") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.scene.level = badlands(1);
    REQUIRE(world.start());
    world.run(5);
    REQUIRE(world.stop());
    world.damage({RecordKind::level, 1, world.scene.level->hash()});
    CHECK_THAT(error_of(world.start()), Contains("part 1 of the level") && Contains("restore a backup"));
    CHECK_THAT(error_of(export_to(world, folder.path("copy"), 5, 5)), Contains("part 1 of the level"));
    REQUIRE(mend_level(*world.open(), *world.scene.level, {}));
    REQUIRE(error_of(world.start()) == "");
    CHECK(world.is_true());
}

TEST_CASE("a store of format 1 keeps that format until it is written to") {
    const ScratchFolder folder;
    const std::string path = folder.path("old.db");
    REQUIRE(create_store(
        path, [](Store& store) { return store.write({{Record{{RecordKind::start, 0}}}}, {}); }, 1));
    REQUIRE(open_sqlite(path, Access::write).value()->format() == 1);
    REQUIRE(open_to_read(path).value()->format() == 1);
    REQUIRE(open_sqlite(path, Access::write).value()->write({{level_use(1, 2)}}, {}));
    CHECK(open_to_read(path).value()->format() == 2);
}
