// Blocks of a store's files that the disk has lost.

#include "store/kept_world.hpp"
#include "store/recovery/rebuild.hpp"
#include "store/replay/export.hpp"

#include <catch2/catch.hpp>

#include <filesystem>
#include <fstream>

using namespace lpl;
using namespace lpl::test;
using Catch::Contains;

namespace {

namespace fs = std::filesystem;

constexpr size_t block_bytes = 4096;

std::string bytes_of(const std::string& path) {
    std::string bytes(fs::file_size(path), '\0');
    std::ifstream(path, std::ios::binary).read(bytes.data(), std::ssize(bytes));
    return bytes;
}

std::string with_zeroed(std::string bytes, std::initializer_list<size_t> blocks) {
    for (const size_t block : blocks) {
        std::fill_n(&bytes[block * block_bytes], std::min(block_bytes, bytes.size() - block * block_bytes),
                    '\0');
    }
    return bytes;
}

/// Makes the folder "w" anew, with this world.db.
void put_world(const ScratchFolder& folder, const std::string& bytes) {
    fs::remove_all(folder.path("w"));
    fs::create_directory(folder.path("w"));
    folder.write("w/world.db", bytes);
}

/// Records that mean nothing, of which one kind is no release's.
struct DrawnRecords {
    static constexpr std::array kinds = {RecordKind::journal, RecordKind::page, static_cast<RecordKind>(200)};

    Record draw() {
        const uint64_t tick = ++drawn;
        const RecordKind kind = kinds[random.below(3)];
        // The key of a journal's record is its first tick.
        const RecordId id{kind, tick,
                          kind == RecordKind::journal || random.below(2) == 0 ? tick
                                                                              : random.next() | 1ULL << 63};
        Bytes content(random.below(40) == 0 ? random.below(12'000) : random.below(100));
        std::ranges::generate(content, [&] { return static_cast<uint8_t>(random.next()); });
        const Record record = random.below(10) == 0 ? Record{id} : seal(id, content);
        records[id] = record.blob;
        return record;
    }

    /// With pages that have been freed, and more than one level in the table and the index.
    void fill(const std::string& path) {
        std::vector<Record> all(500);
        std::ranges::generate(all, [&] { return draw(); });
        std::vector<RecordId> erased(100);
        std::ranges::transform(std::span(all).first(100), erased.begin(), &Record::id);
        REQUIRE(create_store(path, [&](Store& store) {
            return then(store.write(all, {}), [&] { return store.write({}, erased); });
        }));
        for (const RecordId& id : erased) {
            records.erase(id);
        }
    }

    /// The store must list these records and no others, and give each as it was or fail its seal.
    size_t count_lost(Store& store) const {
        size_t listed = 0;
        size_t unknown = 0;
        size_t lost = 0;
        for (const RecordKind kind : kinds) {
            const auto all = store.list({kind});
            REQUIRE(error_of(all) == "");
            for (const auto& [id, bytes] : *all) {
                const Bytes blob = store.read(id).value();
                const bool is_lost = !blob.empty() && !check_seal(id, blob);
                ++listed;
                lost += is_lost ? 1 : 0;
                unknown += !records.contains(id) || (!is_lost && blob != records.at(id)) ? 1 : 0;
            }
        }
        CHECK((listed == records.size() && unknown == 0));
        return lost;
    }

    Random random{1};
    uint64_t drawn = 0;
    std::map<RecordId, Bytes> records;
};

void make_small(KeptWorld& world) {
    world.scene = make_scene({"crowd", 60, 1, {}}).value();
    world.storage.hash_ticks = 1;
}

/// Fails wherever a call touches a tick below `sound_from`, as a store does that cannot be rebuilt.
struct PartlyDamagedStore final : Store {
    PartlyDamagedStore(std::unique_ptr<Store> own, const Tick& first_sound)
        : inner(std::move(own)), sound_from(first_sound) {}

    Result<> write(std::span<const Record> records, std::span<const RecordId> erased) override {
        return std::ranges::any_of(erased, [&](const RecordId& id) { return id.tick < sound_from; })
                   ? fail("a page is damaged")
                   : inner->write(records, erased);
    }
    Result<std::vector<Listed>> list(const Listing& which) override {
        auto listed = inner->list(which);
        return std::ranges::any_of(*listed, [&](const Listed& each) { return each.id.tick < sound_from; })
                   ? fail("a page is damaged")
                   : listed;
    }
    Result<Bytes> read(const RecordId& id) override { return inner->read(id); }
    Result<uint64_t> size_bytes() override { return inner->size_bytes(); }
    [[nodiscard]] bool damaged() const override { return sound_from != 0; }

    std::unique_ptr<Store> inner;
    const Tick& sound_from;
};

} // namespace

TEST_CASE("any one zeroed block costs a store only the records that lay in it, of whatever kind") {
    const ScratchFolder folder;
    DrawnRecords sample;
    sample.fill(folder.path("sound"));
    const std::string sound = bytes_of(folder.path("sound"));
    size_t rebuilt = 0;
    for (size_t block = 0; block < sound.size() / block_bytes; ++block) {
        INFO("block " << block);
        put_world(folder, with_zeroed(sound, {block}));
        const WorldFolder claimed = WorldFolder::claim(folder.path("w")).value();
        const auto store = WorldStore::open(claimed, false, {});
        REQUIRE(error_of(store) == "");
        // Only a leaf of the table has the start of any record. Of any other page, at most one record has a
        // part.
        const std::string_view page = std::string_view(sound).substr(block * block_bytes);
        const size_t most = page[0] == 13 ? static_cast<uint8_t>(page[4]) : page[0] == 0 ? 1 : 0;
        CHECK(sample.count_lost(**store) <= most);

        std::vector<RecordId> all;
        all.reserve(sample.records.size());
        for (const auto& [id, blob] : sample.records) {
            all.push_back(id);
        }
        CHECK(error_of((*store)->write({{Record{{RecordKind::page}, Bytes(sound.size(), 1)}}}, all)) == "");
        if (const std::string kept = folder.path("w/original-1/world.db"); fs::exists(kept)) {
            ++rebuilt;
            // Opening it for writing changes the header.
            const bool is_as_found = bytes_of(kept).substr(100) == with_zeroed(sound, {block}).substr(100);
            CHECK(is_as_found);
        }
    }
    CHECK(rebuilt > 10);
}

TEST_CASE("a zeroed block in the log does not drop the writes after it") {
    const ScratchFolder folder;
    DrawnRecords sample;
    sample.fill(folder.path("sound"));
    const auto writer = open_sqlite(folder.path("sound"), Access::write).value();
    size_t early_blocks = 0;
    for (int commit = 0; commit < 12; ++commit) {
        early_blocks = commit == 8 ? fs::file_size(folder.path("sound-wal")) / block_bytes : early_blocks;
        REQUIRE(writer->write({{sample.draw()}}, {}));
    }
    const std::string file = bytes_of(folder.path("sound"));
    const std::string log = bytes_of(folder.path("sound-wal"));
    REQUIRE(early_blocks > 10);
    size_t lossless = 0;
    for (size_t block = 0; block < early_blocks; ++block) {
        INFO("block " << block);
        put_world(folder, file);
        folder.write("w/world.db-wal", with_zeroed(log, {block}));
        const WorldFolder claimed = WorldFolder::claim(folder.path("w")).value();
        const auto store = WorldStore::open(claimed, false, {});
        REQUIRE(error_of(store) == "");
        const auto& [last, blob] = *std::ranges::max_element(
            sample.records, {}, [](const auto& record) { return record.first.tick; });
        CHECK((*store)->read(last).value() == blob);
        lossless += sample.count_lost(**store) == 0 ? 1 : 0;
        CHECK(fs::exists(folder.path("w/original-1/world.db-wal")));
    }
    CHECK(lossless > early_blocks / 2);
}

TEST_CASE("a store that has lost both of its lists of records is rebuilt only if loss is accepted") {
    const ScratchFolder folder;
    DrawnRecords sample;
    sample.fill(folder.path("sound"));
    const std::string damaged = with_zeroed(bytes_of(folder.path("sound")), {0, 1, 2});
    put_world(folder, damaged);
    const WorldFolder claimed = WorldFolder::claim(folder.path("w")).value();
    CHECK_THAT(error_of(WorldStore::open(claimed, false, {})), Contains("lplserverd serve --accept-loss"));
    CHECK(std::distance(fs::directory_iterator(folder.path("w")), {}) == 1);
    const auto store = WorldStore::open(claimed, true, {});
    REQUIRE(error_of(store) == "");
    const bool is_as_found = bytes_of(folder.path("w/original-1/world.db")) == damaged;
    CHECK(is_as_found);
    CHECK(std::ranges::all_of(sample.records, [&](const auto& record) {
        return (*store)->read(record.first).value_or(Bytes(1)) == record.second;
    }));
}

TEST_CASE("a replacement of the store that a crash has cut short is finished by the next start") {
    const int moved = GENERATE(0, 1, 2);
    const ScratchFolder folder;
    fs::create_directories(folder.path("w/original-1"));
    folder.write(moved >= 1 ? "w/original-1/world.db-wal" : "w/world.db-wal", "log");
    folder.write(moved >= 2 ? "w/original-1/world.db" : "w/world.db", "old");
    folder.write(replacement_of("w/world.db"), "new");
    CHECK(WorldFolder::claim(folder.path("w")).value().has_world().value());
    CHECK((bytes_of(folder.path("w/world.db")) == "new" && !fs::exists(folder.path("w/world.db-wal"))));
    CHECK(bytes_of(folder.path("w/original-1/world.db")) +
              bytes_of(folder.path("w/original-1/world.db-wal")) ==
          "oldlog");
}

TEST_CASE("after any one zeroed block the world starts whole, or by the command that the refusal names") {
    const bool crashed = GENERATE(false, true);
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    make_small(world);
    REQUIRE(world.start());
    world.hashes[0] = world.simulation->hash();
    world.run(crashed ? 170 : 130);
    REQUIRE((crashed ? world.recorder->flush() : world.stop()));
    world.crash();
    const Tick last = world.hashes.rbegin()->first;
    const std::string sound = bytes_of(folder.path("w/world.db"));
    world.notes_hashes = false;
    world.storage.keep_minutes = 0;
    size_t whole = 0;
    for (size_t block = 0; block < sound.size() / block_bytes; ++block) {
        put_world(folder, with_zeroed(sound, {block}));
        world.log.clear();
        world.storage.accept_loss = false;
        const Result<> started = world.start();
        INFO("block " << block << ": " << error_of(started) << "\n" << world.log);
        if (started) {
            CHECK((world.tick() == last || world.log.contains("the torn end of the journal")));
            ++whole;
        } else {
            REQUIRE_THAT(error_of(started), Contains("lplserverd serve --accept-loss"));
            world.storage.accept_loss = true;
            REQUIRE(error_of(world.start()) == "");
            CHECK(fs::exists(folder.path("w/original-1/world.db")));
        }
        // Only a state that is pieced together is one that the world never had.
        CHECK((world.is_true() || (!started && world.log.contains("salvaged"))));
        world.run(16);
        const StorageCounters counters = world.recorder->counters();
        CHECK((!counters.failing && !counters.retention_failing));
        const uint64_t hash = world.simulation->hash();
        REQUIRE(error_of(world.stop()) == "");
        world.storage.accept_loss = false;
        REQUIRE(error_of(world.start()) == "");
        CHECK(world.simulation->hash() == hash);
        world.crash();
    }
    // The header and the two roots hold nothing that is not elsewhere too.
    CHECK(whole >= 3);
}

TEST_CASE("a backup has one checkpoint, and any one damaged record of that costs only what it held") {
    const ScratchFolder folder;
    KeptWorld world(folder.path("w"));
    world.storage.page_after_seconds = 1;
    world.scene.add(box(point(9000, 0.5, 9000)));
    world.notes_hashes = false;
    REQUIRE(world.start());
    world.run(210);
    const auto count_entities = [&] {
        return world.simulation->world().entity_count() + world.simulation->pages().entity_count();
    };
    const uint64_t entities = count_entities();
    REQUIRE(world.simulation->pages().entity_count() != 0);
    REQUIRE(world.stop());
    REQUIRE(create_store(folder.path("backup"), [&](Store& to) {
        const auto from = world.open();
        return export_ticks(*from, read_extent(*from).value(), 210, 210, to);
    }));
    const std::string sound = bytes_of(folder.path("backup"));
    put_world(folder, sound);
    std::vector<Listed> victims = world.list(RecordKind::section);
    victims.push_back(world.list(RecordKind::checkpoint).front());
    victims.push_back(std::ranges::max(world.list(RecordKind::chunk), {}, &Listed::bytes));
    for (const auto& [id, bytes] : victims) {
        INFO(describe(id));
        put_world(folder, sound);
        world.damage(id);
        world.storage.accept_loss = false;
        CHECK_THAT(error_of(world.start()), Contains("lplserverd serve --accept-loss"));
        world.storage.accept_loss = true;
        REQUIRE(error_of(world.start()) == "");
        CHECK(world.tick() == 210);
        CHECK((id.kind == RecordKind::chunk ? count_entities() < entities && count_entities() > entities / 2
                                            : count_entities() == entities));
        CHECK(open_to_read(folder.path("w/original-1")).value()->read(id).value().size() == bytes);
        world.run(16);
        world.crash();
        CHECK(error_of(world.verify()) == "");
    }
}

TEST_CASE("retention that meets damage says so, and the store still stops growing") {
    const ScratchFolder folder;
    Tick sound_from = 0;
    KeptWorld world(folder.path("w"));
    make_small(world);
    world.notes_hashes = false;
    world.storage.keep_minutes = 0;
    world.wrap = [&](std::unique_ptr<Store> store) {
        return std::make_unique<PartlyDamagedStore>(std::move(store), sound_from);
    };
    REQUIRE(world.start());
    world.run(200);
    sound_from = 100;
    world.run(1500);
    CHECK(world.recorder->counters().retention_failing);
    CHECK(!world.recorder->counters().failing);
    CHECK(world.log.find("old history cannot be erased") == world.log.rfind("old history cannot be erased"));
    CHECK_THAT(world.log, Contains("old history cannot be erased"));
    CHECK(world.list(RecordKind::checkpoint, sound_from).size() <= 10);
    CHECK(world.list(RecordKind::journal, 200).front().id.tick > 1000);
    CHECK(world.list(RecordKind::chunk, 200).front().id.tick > 600);

    sound_from = 0;
    world.run(70);
    CHECK(!world.recorder->counters().retention_failing);
    world.crash();
    CHECK(error_of(world.verify()) == "");
}
