#include "level/builder.hpp"
#include "sim/game/schema.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "store/kept_world.hpp"
#include "store/records/player_records.hpp"
#include "store/replay/export.hpp"
#include "support/seeds.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

using Lookup = PlayerLookup::State;

/// A disk that refuses to write, or to find players, for as long as it is told to.
struct MoodyStore final : Store {
    struct Mood {
        bool refuses_writes = false;
        bool refuses_searches = false;
    };

    MoodyStore(std::unique_ptr<Store> own, const Mood& shared) : inner(std::move(own)), mood(shared) {}

    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        return mood.refuses_writes ? fail("the disk is full") : inner->write(records, erased);
    }
    Result<std::vector<Listed>> list(const Listing& which) override {
        return mood.refuses_searches && which.kind == RecordKind::player ? fail("the disk has a bad block")
                                                                         : inner->list(which);
    }
    Result<Bytes> read(const RecordId& id) override { return inner->read(id); }
    Result<uint64_t> size_bytes() override { return inner->size_bytes(); }

    std::unique_ptr<Store> inner;
    const Mood& mood;
};

/// An empty world with no game, in which every offline player moves to the store at once.
struct Inn {
    Inn() {
        world.scene = {};
        world.rules = KeptWorld::rules_for(0);
        world.settings = busy_settings(false);
        world.settings.max_absent_players = 0;
        world.wrap = [this](std::unique_ptr<Store> own) {
            return std::make_unique<MoodyStore>(std::move(own), disk);
        };
    }

    void idle(int ticks) {
        for (; ticks != 0; --ticks) {
            world.step({});
        }
    }
    EntityId enter(PlayerId player) {
        Frame frame;
        frame.joins = {player};
        world.step(frame);
        return world.simulation->avatar_of(player);
    }
    void leave(PlayerId player) {
        Frame frame;
        frame.leaves = {player};
        world.step(frame);
    }
    /// Gives the avatar, which has this mood and has left memory.
    EntityId visit(PlayerId player, int16_t value = 0) {
        const EntityId avatar = enter(player);
        Simulation& simulation = *world.simulation;
        if (value != 0) {
            simulation.world().commands(0).push({}, avatar, edit::SetValue(mood(), value));
        }
        idle(1);
        leave(player);
        idle(2);
        return avatar;
    }
    void remove(PlayerId player) {
        Frame frame;
        frame.deleted_players = {player};
        world.step(frame);
    }
    [[nodiscard]] Column<int16_t> mood() const {
        return {world.simulation->world().schema().find("mood")->place};
    }
    [[nodiscard]] RecordId record_of(PlayerId player) const {
        return find_player(*open_to_read(world.storage.folder).value(), player, tick_limit).value().value();
    }
    /// From the latest checkpoint on, as `backup` does.
    std::string back_up(const std::string& name) {
        const auto from = open_to_read(world.storage.folder).value();
        const Extent extent = read_extent(*from).value();
        const StoreLog log{.warning = [&](const std::string& line) { world.note(line); }};
        const WorldFolder target = WorldFolder::claim(folder.path(name)).value();
        REQUIRE(error_of(create_store(target.file(), [&](Store& to) {
                    return export_ticks(*from, extent, extent.checkpoints.back(), extent.last, to,
                                        no_progress, log);
                })) == "");
        return folder.path(name);
    }

    ScratchFolder folder;
    MoodyStore::Mood disk;
    KeptWorld world{folder.path("w")};
};

// Neighbours share a place in the store's index, and the largest ids use its last.
PlayerId guest(Random& random) {
    const uint64_t number = random.below(12);
    return PlayerId{number < 8 ? number : UINT64_MAX - (number - 8)};
}

lpl_player_input any_step(Random& random) {
    lpl_player_input input{};
    input.move_x = static_cast<int16_t>(random.next());
    return input;
}

Frame comings_and_goings(const Simulation& simulation, Random& random) {
    Frame frame;
    const PlayerId someone = guest(random);
    const bool is_in = simulation.players().find(someone) != nullptr;
    if (random.below(2) == 0) {
        (is_in ? frame.leaves : frame.joins).push_back(someone);
    }
    if (random.below(40) == 0 && (!is_in || !frame.leaves.empty())) {
        frame.deleted_players.push_back(someone);
    }
    for (const Players::Player& player : simulation.players().all()) {
        frame.inputs.push_back({player.id, any_step(random)});
    }
    return frame;
}

/// With no store, and so with every player in memory.
uint64_t hash_in_memory(KeptWorld& world, std::span<const Frame> frames) {
    const auto simulation = world.make(world.rules).value();
    for (Frame frame : frames) {
        frame.player_ins.clear();
        frame.player_outs.clear();
        simulation->step(frame);
    }
    return simulation->hash();
}

} // namespace

TEST_CASE_METHOD(Inn,
                 "offline players go through crashes, rollbacks, a full disk and backups as if in memory") {
    const uint64_t seed = GENERATE_SEEDS(4, 3, 2, 1);
    CAPTURE(seed);
    Random random(seed);
    world.settings.max_absent_players = static_cast<uint32_t>(seed % 3);
    world.rollback = {seed % 2 == 0, 4, 4};
    world.storage.keep_minutes = seed < 3 ? 0 : 60;
    world.storage.max_backlog_bytes = 4000;
    world.storage.sync_ms = 100;
    world.notes_hashes = false;
    std::vector<Frame> frames;
    size_t fetched = 0;
    for (int life = 0; life < 6; ++life) {
        disk = {};
        REQUIRE(error_of(world.start()) == "");
        frames.resize(world.tick());
        REQUIRE(world.simulation->hash() == hash_in_memory(world, frames));
        for (uint32_t left = 100 + random.below(100); left != 0; --left) {
            disk.refuses_writes = disk.refuses_writes != (random.below(disk.refuses_writes ? 20 : 100) == 0);
            if (const Tick now = world.tick(); now > 2 && !frames[now - 2].inputs.empty()) {
                const PlayerInput late{frames[now - 2].inputs.front().player, any_step(random)};
                const bool is_taken = world.timeline->amend(now - 1, late);
                for (Frame& amended : std::span(frames).last(is_taken ? 2 : 0)) {
                    std::ranges::replace_if(
                        amended.inputs, [&](const PlayerInput& each) { return each.player == late.player; },
                        late);
                }
            }
            frames.push_back(comings_and_goings(*world.simulation, random));
            world.timeline->step(frames.back());
            (void)world.timeline->between_ticks(false);
            world.clock.advance(ns_per_second / 60);
            fetched += frames.back().player_ins.size();
        }
        world.crash();
        if (life == 3) {
            disk = {};
            REQUIRE(world.start());
            REQUIRE(world.stop());
            world.storage.folder = back_up("copy");
        }
        REQUIRE(error_of(world.verify()) == "");
    }
    CHECK(fetched > 50);
}

TEST_CASE_METHOD(Inn, "memory holds no more offline players than its limit, and none for long") {
    world.settings.max_absent_players = 4;
    world.storage.page_after_seconds = 2;
    REQUIRE(world.start());
    std::vector<EntityId> avatars;
    for (uint64_t player = 0; player < 10; ++player) {
        avatars.push_back(visit(PlayerId{player}));
        CHECK(world.simulation->offline_players().by_age().size() <= 4);
    }
    CHECK(world.simulation->counters().stored_players == 6);
    idle(125);
    CHECK(world.simulation->counters().stored_players == 10);
    REQUIRE(world.stop());
    REQUIRE(world.start());
    CHECK(world.simulation->offline_players().by_age().empty());
    CHECK(world.simulation->counters().absent_players == 10);
    for (uint64_t player = 0; player < 10; ++player) {
        CHECK(enter(PlayerId{player}) == avatars[player]);
    }
}

TEST_CASE_METHOD(Inn, "a player whose record has yet to be written comes back from it") {
    world.storage.sync_ms = 10'000;
    world.storage.checkpoint_seconds = 60;
    REQUIRE(world.start());
    const EntityId avatar = visit(PlayerId{1});
    REQUIRE(world.simulation->counters().stored_players == 1);
    REQUIRE(world.list(RecordKind::player).empty());
    CHECK(enter(PlayerId{1}) == avatar);
    CHECK(visit(PlayerId{1}) == avatar);
    remove(PlayerId{1});
    visit(PlayerId{2});
    CHECK(enter(PlayerId{1}) != avatar);
}

TEST_CASE_METHOD(Inn, "a record that cannot be read refuses its player, and is kept until they are deleted") {
    REQUIRE(world.start());
    const EntityId avatar = visit(PlayerId{2});
    const EntityId neighbour = visit(PlayerId{3});
    REQUIRE(world.stop());
    const RecordId id = record_of(PlayerId{2});
    const Bytes sound = world.open()->read(id).value();
    world.damage(id);
    CHECK_THAT(error_of(world.verify()), Contains("player 2") && Contains("ctl delete-player 2"));
    // Its copy is no better, and no worse.
    world.storage.folder = back_up("copy");
    CHECK_THAT(world.log, Contains("the copy has it damaged too"));

    REQUIRE(world.start());
    CHECK(enter(PlayerId{2}) == EntityId::none);
    CHECK(world.timeline->look_up(PlayerId{2}).state == Lookup::damaged);
    CHECK(world.recorder->counters().player_errors == 1);
    CHECK_THAT(world.log, Contains("player 2 cannot join, and their record is kept"));
    CHECK(enter(PlayerId{3}) == neighbour);

    SECTION("mended") {
        REQUIRE(world.store->write({{{id, sound}}}, {}));
        idle(300);
        CHECK(enter(PlayerId{2}) == avatar);
    }
    SECTION("deleted") {
        remove(PlayerId{2});
        const EntityId fresh = visit(PlayerId{2});
        CHECK((fresh != EntityId::none && fresh != avatar));
    }
    REQUIRE(world.stop());
    CHECK(error_of(world.verify()) == "");
}

TEST_CASE_METHOD(Inn, "a player whom the store cannot look for is neither taken for a new one nor deleted") {
    REQUIRE(world.start());
    const EntityId avatar = visit(PlayerId{1});
    idle(30);
    disk.refuses_searches = true;
    CHECK(enter(PlayerId{1}) == EntityId::none);
    CHECK(world.timeline->look_up(PlayerId{1}).state == Lookup::failed);
    remove(PlayerId{1});
    disk = {};
    idle(300);
    CHECK(enter(PlayerId{1}) == avatar);
}

TEST_CASE_METHOD(Inn,
                 "a replay needs no player's record, and an older checkpoint has the players of its time") {
    REQUIRE(world.start());
    const EntityId avatar = visit(PlayerId{1});
    REQUIRE(world.stop());
    const RecordId first = record_of(PlayerId{1});
    REQUIRE(world.start());
    CHECK(visit(PlayerId{1}) == avatar);
    const EntityId later = visit(PlayerId{2});
    const Tick last = world.tick();
    REQUIRE(world.stop());
    world.damage({RecordKind::checkpoint, last});

    SECTION("with the journal") {
        world.damage(first);
        REQUIRE(error_of(world.start()) == "");
        CHECK((world.tick() == last && world.is_true()));
        CHECK(enter(PlayerId{2}) == later);
    }
    SECTION("without it") {
        const auto store = world.open();
        for (const Listed& part : world.list(RecordKind::journal)) {
            REQUIRE(store->write({}, {&part.id, 1}));
        }
        world.storage.accept_loss = true;
        REQUIRE(error_of(world.start()) == "");
        CHECK(world.tick() < last);
        CHECK(record_of(PlayerId{1}) == first);
        CHECK(world.timeline->look_up(PlayerId{2}).state == Lookup::none);
    }
    CHECK(enter(PlayerId{1}) == avatar);
}

TEST_CASE_METHOD(Inn,
                 "retention leaves one record for each offline player, and none for one who is deleted") {
    world.storage.keep_minutes = 0;
    world.notes_hashes = false;
    REQUIRE(world.start());
    for (uint64_t count = 0; count < 12; ++count) {
        visit(PlayerId{count % 4});
    }
    remove(PlayerId{0});
    enter(PlayerId{1});
    idle(20 * 60);
    CHECK(world.list(RecordKind::player).size() == 2);
    CHECK(world.list(RecordKind::player_move).empty());
    REQUIRE(world.stop());
    CHECK(world.verify().value().stored_players == 2);

    const RecordId lost = record_of(PlayerId{3});
    REQUIRE(world.open()->write({}, {&lost, 1}));
    CHECK_THAT(error_of(world.verify()), Contains("1 records of offline players are not the 2"));
}

TEST_CASE_METHOD(
    Inn, "a record opens under a later schema, on a later level, and in a world that leaves its store") {
    REQUIRE(world.start());
    const EntityId avatar = visit(PlayerId{1}, -7);
    REQUIRE(world.stop());

    world.settings.schema = {};
    const ColumnGroup group = world.settings.schema.add_group().value();
    REQUIRE(world.settings.schema.add<int64_t>("gold", group));
    REQUIRE(world.settings.schema.add<int16_t>("mood", group));
    world.rules.schema = {"gold"};
    REQUIRE(error_of(world.start()) == "");
    Frame frame;
    frame.level_change = LevelChange::to(LevelBuilder().build({.ground = 20_fx}).value());
    world.step(frame);

    SECTION("fetched") {
        CHECK(enter(PlayerId{1}) == avatar);
    }
    SECTION("taken in") {
        const uint64_t hash = world.simulation->hash();
        REQUIRE(take_in_players(*world.store, *world.simulation));
        CHECK(world.simulation->hash() == hash);
        Frame join;
        join.joins = {PlayerId{1}};
        world.simulation->step(join);
        CHECK(world.simulation->avatar_of(PlayerId{1}) == avatar);
    }
    CHECK(world.simulation->world().find(avatar).value(mood()) == -7);
    CHECK(world.simulation->world().find(avatar).position().y > metres(20));
}

TEST_CASE_METHOD(Inn, "an offline player's record keeps a field's value through a rename of that field") {
    // As a start does with what the plugins have declared.
    const auto declare = [&](const std::vector<std::string>& fields, const Migrations& migrations) {
        std::vector<std::string> lines{"component pet"};
        for (const std::string& name : fields) {
            lines.push_back("field " + name + " (i16)");
        }
        const SchemaChange change = compare_schemas(parse_schema(world.rules.schema), world.rules.keys,
                                                    parse_schema(lines), migrations);
        REQUIRE(change.losses.empty());
        world.rules.schema = lines;
        world.rules.keys = change.keys;
        world.settings.schema = {};
        Schema& schema = world.settings.schema;
        const ColumnGroup group = schema.add_group().value();
        for (const std::string& name : fields) {
            REQUIRE(schema.add<int16_t>(name, group));
            schema.store_as(name, change.keys.key_of({StateKind::field, name}));
        }
    };
    const auto column_named = [&](std::string_view name) {
        return Column<int16_t>{world.simulation->world().schema().find(name)->place};
    };
    declare({"pet.mood"}, {});
    REQUIRE(error_of(world.start()) == "");
    const EntityId avatar = enter(PlayerId{1});
    world.simulation->world().commands(0).push({}, avatar,
                                               edit::SetValue(column_named("pet.mood"), int16_t{-7}));
    idle(1);
    leave(PlayerId{1});
    idle(2);
    REQUIRE(world.simulation->counters().stored_players == 1);
    REQUIRE(world.stop());

    // A new field takes the former name, and must not get the value.
    Migrations migrations;
    migrations.renames.emplace_back(StateName{StateKind::field, "pet.temper"}, "mood");
    declare({"pet.mood", "pet.temper"}, migrations);
    REQUIRE(error_of(world.start()) == "");
    REQUIRE(world.simulation->counters().stored_players == 1);
    REQUIRE(enter(PlayerId{1}) == avatar);
    CHECK(world.simulation->world().find(avatar).value(column_named("pet.temper")) == -7);
    CHECK(world.simulation->world().find(avatar).value(column_named("pet.mood")) == 0);
}

TEST_CASE_METHOD(Inn, "a salvage keeps the offline players' records, and the world then verifies") {
    const bool is_backup = GENERATE(false, true);
    // The players' section has the count and the hash of the records.
    const bool damages_section = GENERATE(false, true);
    const RecordId victim = damages_section
                                ? RecordId{RecordKind::section, 0, static_cast<uint64_t>(Section::players)}
                                : RecordId{RecordKind::checkpoint};
    CAPTURE(is_backup, damages_section);
    REQUIRE(world.start());
    const EntityId first = visit(PlayerId{1}, -7);
    const EntityId second = visit(PlayerId{2}, 5);
    const Tick last = world.tick();
    REQUIRE(world.stop());
    if (is_backup) {
        world.storage.folder = back_up("copy");
    }
    const RecordId record = record_of(PlayerId{1});
    for (const Listed& checkpoint : world.list(RecordKind::checkpoint)) {
        world.damage({victim.kind, checkpoint.id.tick, victim.key});
    }
    // Older checkpoints stay damaged until retention erases them. A backup has none.
    const auto verify_since_salvage = [&] {
        const auto store = open_to_read(world.storage.folder).value();
        const Extent extent = read_extent(*store).value();
        return lpl::verify(*store, extent, world.maker(), is_backup ? extent.first : last, extent.last);
    };

    CHECK_THAT(error_of(world.start()), Contains("--accept-loss"));
    world.storage.accept_loss = true;
    REQUIRE(error_of(world.start()) == "");
    CHECK_THAT(world.log, Contains("salvaged"));
    CHECK(world.tick() == last);
    CHECK(world.simulation->counters().stored_players == 2);
    REQUIRE(world.stop());
    CHECK(record_of(PlayerId{1}) == record);
    const Result<Verification> verified = verify_since_salvage();
    REQUIRE(error_of(verified) == "");
    CHECK(verified->stored_players == 2);

    world.storage.accept_loss = false;
    REQUIRE(error_of(world.start()) == "");
    REQUIRE(enter(PlayerId{1}) == first);
    REQUIRE(enter(PlayerId{2}) == second);
    CHECK(world.simulation->world().find(first).value(mood()) == -7);
    CHECK(world.simulation->world().find(second).value(mood()) == 5);
    REQUIRE(world.stop());
    CHECK(error_of(verify_since_salvage()) == "");
}

TEST_CASE_METHOD(Inn, "a state that has lost its offline players gets them back from the records") {
    world.settings.max_absent_players = 1;
    world.storage.page_after_seconds = 1;
    REQUIRE(world.start());
    visit(PlayerId{1});
    visit(PlayerId{2});
    const auto salvaged = world.make(world.rules).value();
    REQUIRE(copy_state(*world.simulation, *salvaged));
    const uint64_t hash = salvaged->hash();
    REQUIRE(salvaged->counters().stored_players == 1);
    visit(PlayerId{3});
    idle(120);
    REQUIRE(world.list(RecordKind::player).size() == 3);

    salvaged->state().offline.erase(PlayerId{2});
    salvaged->state().offline.restore(OfflinePlayers::Ledger{});
    REQUIRE(recount_players(*world.store, *salvaged));
    CHECK(salvaged->counters().absent_players == 2);
    CHECK(salvaged->hash() == hash);
}

TEST_CASE_METHOD(Inn, "a walk over more players than are listed at once meets each of them once") {
    REQUIRE(world.start());
    std::vector<Record> records;
    constexpr uint64_t count = 3000;
    for (uint64_t player = 0; player < count; ++player) {
        for (Tick tick = 1; tick <= 3; ++tick) {
            records.push_back({player_record(PlayerId{player}, tick), Bytes(1)});
        }
    }
    REQUIRE(world.store->write(records, {}));
    uint64_t next = 0;
    REQUIRE(for_each_stored_player(*world.store, 2, [&](const RecordId& id) {
        return id == player_record(PlayerId{next++}, 2) ? Result<>() : fail("out of turn");
    }));
    CHECK(next == count);
}
