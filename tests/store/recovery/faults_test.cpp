#include "store/kept_world.hpp"
#include "store/replay/export.hpp"
#include "store/simulated_disk.hpp"

#include <catch2/catch.hpp>
#include <sqlite3.h>

#include <condition_variable>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

std::string contents(const std::string& path) {
    std::ifstream file(path, std::ios::binary);
    return {std::istreambuf_iterator<char>(file), {}};
}

Frame chatty_frame(Tick tick) {
    Frame frame = busy_frame(1, tick);
    frame.add_message(PlayerId{1}, true, Bytes(12'000, static_cast<uint8_t>(tick)));
    return frame;
}

/// A disk that answers only while it is let.
struct Gate {
    std::mutex mutex;
    std::condition_variable changed;
    bool open = true;

    void set(bool now_open) {
        const std::lock_guard lock(mutex);
        open = now_open;
        changed.notify_all();
    }
};

struct GatedStore : Store {
    GatedStore(std::unique_ptr<Store> own, Gate& shared) : inner(std::move(own)), gate(shared) {}

    Store& pass() {
        std::unique_lock lock(gate.mutex);
        gate.changed.wait(lock, [&] { return gate.open; });
        return *inner;
    }
    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        return pass().write(records, erased);
    }
    Result<std::vector<Listed>> list(const Listing& which) override { return pass().list(which); }
    Result<Bytes> read(const RecordId& id) override { return pass().read(id); }
    Result<uint64_t> size_bytes() override { return pass().size_bytes(); }

    std::unique_ptr<Store> inner;
    Gate& gate;
};

} // namespace

// LPL_POWER_CUTS sets how many.
TEST_CASE("a loss of power in the middle of any write loses under a second, and nothing that was released") {
    const char* asked = std::getenv("LPL_POWER_CUTS");
    const size_t wanted = asked != nullptr ? std::stoul(asked) : 25;
    const ScratchFolder folder;
    struct Outage {
        Tick tick;
        Tick released;
    };
    std::vector<Outage> outages;
    std::map<Tick, uint64_t> hashes;
    {
        SimulatedDisk disk;
        KeptWorld world(folder.path("w"));
        world.storage.keep_minutes = 0;
        world.storage.page_after_seconds = 1;
        world.storage.prefetch_m = 0;
        world.rollback.enabled = true;
        REQUIRE(world.start());
        Random random(1);
        disk.before_each = [&] {
            if (outages.size() < wanted && random.below(150) == 0) {
                SimulatedDisk::cut_power(folder.path("w"), folder.path(std::to_string(outages.size())),
                                         random);
                outages.push_back({world.tick(), world.released});
            }
        };
        while (outages.size() < wanted) {
            world.run(1);
        }
        CHECK(world.recorder->counters().checkpoints >= 2);
        hashes = world.hashes;
    }
    size_t torn = 0;
    for (size_t index = 0; index < outages.size(); ++index) {
        KeptWorld world(folder.path(std::to_string(index)));
        world.hashes = hashes;
        INFO("outage " << index << " in tick " << outages[index].tick);
        REQUIRE(error_of(world.start()) == "");
        CHECK((world.tick() == 0 || world.is_true()));
        CHECK((world.tick() + 60 >= outages[index].tick && world.tick() >= outages[index].released));
        torn += world.log.contains("dropped a torn write") ? 1 : 0;
        world.run(5);
        CHECK(world.stop());
    }
    CHECK(torn != 0);
}

TEST_CASE("the journal's torn end is dropped with a word, and damage before that is refused") {
    const bool at_end = GENERATE(true, false);
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.storage.checkpoint_seconds = 100;
    REQUIRE(world.start());
    world.run(200);
    world.crash();
    const std::vector<Listed> journal = world.list(RecordKind::journal);
    const RecordId victim = (at_end ? journal.back() : journal[1]).id;
    world.damage(victim);
    if (!at_end) {
        CHECK_THAT(error_of(world.start()),
                   Contains(describe(victim) + " fails its checksum") && Contains("--accept-loss"));
        world.storage.accept_loss = true;
    }
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() == victim.key - 1 && world.is_true()));
    CHECK_THAT(world.log, Contains(at_end ? "dropped the torn end of the journal" : "loss is accepted"));
    world.frames_seed = 2;
    world.run(70);
    world.crash();
    CHECK(error_of(world.verify()) == "");
}

TEST_CASE("a damaged checkpoint falls back to the one before, and loses nothing") {
    const auto [kind, erases] =
        GENERATE(std::pair(RecordKind::checkpoint, false), std::pair(RecordKind::chunk, false),
                 std::pair(RecordKind::chunk, true), std::pair(RecordKind::section, false));
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(150);
    REQUIRE(world.stop());
    const std::vector<Listed> newest = world.list(kind, 150);
    const RecordId victim = std::ranges::max(newest, {}, &Listed::bytes).id;
    if (erases) {
        REQUIRE(world.open()->write({}, {&victim, 1}));
    } else {
        world.damage(victim);
    }
    CHECK_THAT(error_of(world.verify()), Contains("checkpoint of tick 150"));
    REQUIRE(error_of(world.start()) == "");
    CHECK_THAT(world.log, Contains("falling back"));
    CHECK((world.tick() == 150 && world.is_true()));
    CHECK(error_of(world.verify()) == "");
}

TEST_CASE("damage to a piece that has not changed for long loses nothing either") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.storage.keep_minutes = 0;
    world.scene = jumble(1);
    REQUIRE(world.start());
    world.run(800);
    REQUIRE(world.stop());
    CHECK(world.list(RecordKind::checkpoint).front().id.tick > 400);
    std::vector<Listed> scenery = world.list(RecordKind::section);
    std::erase_if(
        scenery, [](const Listed& piece) { return piece.id.key != static_cast<uint64_t>(Section::scenery); });
    world.damage(scenery.back().id);
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() == 800 && world.is_true()));
}

TEST_CASE("without the record of its rules, accepted loss is the journal and no more") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(110);
    const Tick checkpoint = world.recorder->counters().checkpoint_tick;
    world.crash();
    world.damage({RecordKind::rules});
    SECTION("under the same rules, which need no record") {
        REQUIRE(error_of(world.start()) == "");
        CHECK((world.tick() > checkpoint && world.is_true()));
    }
    SECTION("under others") {
        world.rules = KeptWorld::rules_for(2);
        CHECK_THAT(error_of(world.start()), Contains("--accept-loss"));
        world.storage.accept_loss = true;
        REQUIRE(error_of(world.start()) == "");
        CHECK((world.tick() == checkpoint && world.is_true()));
    }
}

TEST_CASE("a world that cannot be read is never replaced by a new one") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.storage.accept_loss = true;
    REQUIRE(world.start());
    world.run(70);
    REQUIRE(world.stop());
    const std::string file = folder.path("w/world.db");
    const std::string sound = contents(file);
    const auto is_refused = [&](const char* cause) {
        const std::string before = contents(file);
        CHECK_THAT(error_of(world.start()), Contains(cause));
        const bool untouched = contents(file) == before;
        CHECK(untouched);
    };
    const auto run_sql = [&](const char* sql) {
        sqlite3* database = nullptr;
        sqlite3_open(file.c_str(), &database);
        REQUIRE(sqlite3_exec(database, sql, nullptr, nullptr, nullptr) == SQLITE_OK);
        sqlite3_close(database);
    };
    SECTION("every checkpoint damaged") {
        for (const Listed& checkpoint : world.list(RecordKind::checkpoint)) {
            world.damage(checkpoint.id);
        }
        world.storage.accept_loss = false;
        is_refused("no older one can be used");
    }
    SECTION("no records") {
        run_sql("DELETE FROM records");
        is_refused("has no checkpoint");
    }
    SECTION("a newer format") {
        run_sql("PRAGMA user_version = 3");
        is_refused("has format 3, and this version reads up to 2");
    }
    SECTION("another program's") {
        run_sql("PRAGMA application_id = 7");
        is_refused("neither a world nor a recording");
    }
    SECTION("empty") {
        folder.write("w/world.db", "");
        is_refused("is empty");
    }
    SECTION("cut short") {
        const std::string half = sound.substr(0, sound.size() / 2);
        folder.write("w/world.db", half);
        world.storage.accept_loss = false;
        CHECK_THAT(error_of(world.start()), Contains("lplserverd serve --accept-loss"));
        // If the index has survived, the file has been rebuilt.
        const std::string moved = folder.path("w/original-1/world.db");
        const bool is_kept = contents(std::filesystem::exists(moved) ? moved : file) == half;
        CHECK(is_kept);
    }
    SECTION("text") {
        folder.write("w/world.db", "hello");
        is_refused("world.db");
    }
    SECTION("only its log") {
        std::filesystem::rename(file, file + "-wal");
        is_refused("missing, and its log is there");
    }
    SECTION("too large for the limit") {
        world.settings.world.max_entities = 100;
        is_refused("world.max_entities is 100");
    }
}

TEST_CASE("a file with any one stretch of it overwritten gives the true world or none") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(75);
    REQUIRE(world.stop());
    const std::string sound = contents(folder.path("w/world.db"));
    Random random(4);
    int opened = 0;
    for (int round = 0; round < 60; ++round) {
        std::string bytes = sound;
        // The heads of pages, half of the time.
        const size_t at =
            random.below(static_cast<uint32_t>(bytes.size() - 64)) & (round % 2 == 0 ? ~0xff0U : ~0U);
        std::generate_n(&bytes[at], 1 + random.below(16), [&] { return static_cast<char>(random.next()); });
        std::filesystem::remove_all(folder.path("w"));
        std::filesystem::create_directory(folder.path("w"));
        folder.write("w/world.db", bytes);
        if (world.start()) {
            ++opened;
            CHECK((world.tick() == 75 && world.is_true()));
            world.crash();
        }
    }
    CHECK(opened > 20);
}

TEST_CASE("a folder has one daemon at a time") {
    const ScratchFolder folder;
    KeptWorld first(folder.path("w"));
    KeptWorld second(folder.path("w/../w/"));
    REQUIRE(first.start());
    CHECK_THAT(error_of(second.start()), Contains("another lplserverd is using"));
    first.crash();
    CHECK(second.start());
}

TEST_CASE("a size that a record declares is not taken on trust") {
    const RecordId id{RecordKind::journal, 1, 1};
    const Bytes content(3'000'000, 7);
    const Record record = seal(id, content);
    CHECK(unseal(id, record.blob).value() == content);
    CHECK(!unseal({RecordKind::journal, 2, 1}, record.blob));
    // A frame of one segment, with a size of four bytes and one raw block of one byte.
    for (const uint32_t size : {2U, 800'000'000U, UINT32_MAX}) {
        Bytes frame;
        ByteWriter(frame).put(uint32_t{0xfd2fb528}, uint8_t{0xa0}, size, uint8_t{9}, uint16_t{0},
                              uint8_t{42});
        Bytes blob;
        ByteWriter(blob).put(checksum(frame, mix64(mix64(mix64(3) + 1) + 1)));
        blob.insert(blob.end(), frame.begin(), frame.end());
        CHECK_THAT(error_of(unseal(id, blob)),
                   Contains(size == 2 ? "cannot be decompressed" : "more than it can hold"));
    }
}

TEST_CASE("on a full disk the game runs on, and saving resumes when there is room") {
    const ScratchFolder folder;
    SimulatedDisk disk;
    KeptWorld world(folder.path("w"));
    world.storage.page_after_seconds = 1;
    world.storage.prefetch_m = 0;
    REQUIRE(world.start());
    const auto run = [&](int ticks) {
        for (; ticks > 0; --ticks) {
            world.step(chatty_frame(world.tick() + 1));
        }
    };
    run(100);
    disk.full = true;
    run(300);
    const StorageCounters during = world.recorder->counters();
    CHECK((during.failing && during.write_errors > 5 && during.durable_tick < 200));
    CHECK(world.released == during.durable_tick);
    CHECK_THAT(world.log, Contains("disk is full"));
    CHECK(std::ranges::count(world.log, '\n') < 8);

    SECTION("and then a crash") {
        world.crash();
        disk.full = false;
        REQUIRE(error_of(world.start()) == "");
        CHECK((world.tick() == during.durable_tick && world.is_true()));
    }
    SECTION("and then a stop") {
        CHECK_THAT(error_of(world.stop()), Contains("disk is full"));
    }
    SECTION("and then room") {
        disk.full = false;
        run(60);
        CHECK(!world.recorder->counters().failing);
        CHECK_THAT(world.log, Contains("saving works again"));
        world.crash();
        REQUIRE(error_of(world.start()) == "");
        CHECK((world.tick() > 440 && world.is_true()));
        const auto verified = world.verify();
        REQUIRE(error_of(verified) == "");
        CHECK(verified->gaps == 0);
    }
}

TEST_CASE(
    "a replay jumps a gap in the journal, as release 0.1 left after a full disk, and an export refuses it") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    REQUIRE(world.start());
    world.run(300);
    REQUIRE(world.stop());
    const RecordId lost = world.list(RecordKind::journal, 150).front().id;
    REQUIRE(world.open()->write({}, {&lost, 1}));
    const auto verified = world.verify();
    REQUIRE(error_of(verified) == "");
    CHECK(verified->gaps != 0);
    const auto store = open_to_read(folder.path("w")).value();
    const Result<> exported = create_store(folder.path("cut"), [&](Store& to) {
        return export_ticks(*store, read_extent(*store).value(), 100, lost.key, to);
    });
    CHECK_THAT(error_of(exported), Contains("the journal has a gap"));
    CHECK(!std::filesystem::exists(folder.path("cut")));
}

TEST_CASE(
    "a disk that does not answer, or is full, holds the world at the backlog's limit and loses no tick") {
    const bool is_stuck = GENERATE(true, false);
    const ScratchFolder folder;
    Gate gate;
    std::optional<SimulatedDisk> disk;
    KeptWorld world(folder.path("w"));
    if (is_stuck) {
        world.wrap = [&](std::unique_ptr<Store> store) {
            return std::make_unique<GatedStore>(std::move(store), gate);
        };
    } else {
        disk.emplace();
    }
    const auto set_working = [&](bool works) { is_stuck ? gate.set(works) : void(disk->full = !works); };
    world.storage.threads = is_stuck;
    world.storage.max_backlog_bytes = 3'000'000;
    REQUIRE(world.start());
    world.run(50);
    REQUIRE(world.recorder->flush());
    set_working(false);
    while (world.timeline->hold() == Hold::none && world.tick() < 1000) {
        world.step(chatty_frame(world.tick() + 1));
    }
    const Tick held_at = world.tick();
    const StorageCounters during = world.recorder->counters();
    CHECK(world.timeline->hold() == Hold::journal);
    CHECK((during.failing && during.backlog_bytes < 3'020'000 && world.released == during.durable_tick));
    // What is written to a full disk may fit in room that its files have already.
    CHECK(during.durable_tick <= (is_stuck ? 50 : held_at - 200));
    CHECK_THAT(world.log, Contains(is_stuck ? "the disk does not answer" : "disk is full"));

    set_working(true);
    world.clock.advance(ns_per_second);
    (void)world.timeline->between_ticks(true);
    // On a busy host, the backlog may take longer than one flush waits.
    for (int attempt = 0; attempt < 30 && !world.recorder->flush(); ++attempt) {
    }
    CHECK((world.timeline->hold() == Hold::none && world.timeline->between_ticks(true) == held_at));
    CHECK(world.stop());
    REQUIRE(error_of(world.start()) == "");
    CHECK((world.tick() == held_at && world.is_true()));
    CHECK(world.verify().value().gaps == 0);
}

TEST_CASE("only a reliable message or a kick, or a backlog that is half full, brings a sync forward") {
    const auto syncs_with = [](const Effect& effect, uint64_t max_backlog_bytes = 1 << 20) {
        const ScratchFolder folder;
        KeptWorld world(folder.path("w"));
        world.rules = KeptWorld::rules_for(0);
        world.storage.checkpoint_seconds = 60;
        world.storage.max_backlog_bytes = max_backlog_bytes;
        REQUIRE(world.start());
        while (world.tick() < 40) {
            world.simulation->effects().add(world.tick() + 1, effect, {});
            world.step(chatty_frame(world.tick() + 1));
            REQUIRE(world.timeline->hold() == Hold::none);
        }
        return world.recorder->counters().syncs;
    };
    CHECK(syncs_with({.kind = Effect::Kind::log}) == 2);
    CHECK(syncs_with({.kind = Effect::Kind::measure}) == 2);
    CHECK(syncs_with({.kind = Effect::Kind::message}) == 2);
    CHECK(syncs_with({.kind = Effect::Kind::message, .reliable = 1}) == 40);
    CHECK(syncs_with({.kind = Effect::Kind::kick}) == 40);
    CHECK(syncs_with({.kind = Effect::Kind::log}, 40'000) == 20);
}
