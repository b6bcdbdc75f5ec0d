// What a store or a recording holds behind sound checksums: one record of a small world is replaced, and the
// world is then loaded and its journal replayed.

#include "fuzz.hpp"
#include "sim/simulation.hpp"
#include "store/records/levels.hpp"
#include "store/replay/replayer.hpp"
#include "store/writing/checkpoint_encoder.hpp"
#include "support/meadows.hpp"
#include "support/plain_settings.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl::fuzz {
namespace {

using namespace lpl::test;

Goal loaded("worlds loaded");
Goal refused("worlds refused");
Goal replayed("ticks replayed");

struct MemoryStore final : Store {
    Result<> write(std::span<const Record> added, std::span<const RecordId>) override {
        for (const Record& record : added) {
            records[record.id] = record.blob;
        }
        return {};
    }
    Result<std::vector<Listed>> list(const Listing& which) override {
        std::vector<Listed> listed;
        for (const auto& [id, blob] : records) {
            if (id.kind == which.kind && id.tick >= which.first && id.tick <= which.last) {
                listed.insert(which.newest_first ? listed.begin() : listed.end(), {id, blob.size()});
            }
        }
        listed.resize(std::min<size_t>(listed.size(), which.limit));
        return listed;
    }
    Result<Bytes> read(const RecordId& id) override {
        return records.contains(id) ? Result<Bytes>(records[id]) : fail("missing");
    }
    Result<uint64_t> size_bytes() override { return 0; }

    std::map<RecordId, Bytes> records;
};

std::shared_ptr<Simulation> make_simulation(Scene scene) {
    static WorkerPool pool(1);
    SimulationSettings settings = plain_settings();
    settings.world.max_entities = 64;
    settings.world.tick_rate_hz = 10;
    settings.backend = BackendKind::scalar;
    settings.tiers.enabled = true;
    settings.max_absent_players = 2;
    settings.game.timers = {"fuse"};
    settings.game.tables = {"score"};
    return Simulation::create(settings, std::move(scene), pool).value();
}

std::shared_ptr<const Level> make_level(double height) {
    LevelBuilder builder;
    add_deck(builder, point(0, height, 0), 12);
    FUZZ_REQUIRE(builder.add_terrain({point(1026, height, 4), point(8, 1, 8), 2, 2, {0, 9, 999, 65'535}}));
    LevelLayout layout = over_void();
    layout.spawn_points = {point(1, height, 1)};
    return builder.build(std::move(layout)).value();
}

// It has something in every section, a page, and a journal in which the level changes, and a page and a
// player come back.
MemoryStore make_store() {
    Scene scene;
    const EntityId parent =
        scene.add(box(point(3, 0.5, 0), vec(1, 1, 1), trait::reports | trait::rewindable));
    scene.attachments.push_back({scene.add(box({})), {parent, vec(0, 2, 0)}});
    scene.names.emplace_back(parent, *Name::from("crate"));
    scene.add_wanderer(box(point(-5, 0.5, 0)), 2_fx, 1);
    scene.routes.push_back(
        {scene.add(box(point(0, 4, 4), vec(2, 1, 2), trait::kinematic)), {point(9, 4, 4)}, 1_fx, 0_fx});
    const EntityId far = scene.add(box(point(1030, 0.5, 9), vec(1, 1, 1), trait::rewindable));
    scene.attachments.push_back({scene.add(box({})), {far, vec(0, 2, 0)}});
    scene.anchors.push_back({"square", {}});
    const auto simulation = make_simulation(std::move(scene));
    simulation->timers().start(0, {parent, 99});
    simulation->tables().update(0, 1, Update::add, 2);
    Frame frame;
    frame.level_change = LevelChange::to(make_level(0));
    frame.joins = {PlayerId{1}, PlayerId{2}};
    simulation->step(frame);
    frame.clear();
    frame.leaves = {PlayerId{2}};
    frame.page_outs = {{8, 0}};
    simulation->step(frame);

    MemoryStore store;
    const Rules rules{simulation_version, 10, "fuzz", {"a=1"}, {"timer fuse"}, {{"game", 1, true}}};
    const Page page = simulation->pages().moves().out.at(0);
    frame.clear();
    frame.joins = {PlayerId{2}};
    frame.inputs = {{PlayerId{1}, {}}};
    frame.add_connection(PlayerId{2}, false, Bytes{1});
    frame.add_message(PlayerId{1}, true, Bytes{2});
    frame.anchors.push_back({"far", point(1030, 0, 0)});
    frame.page_ins = {page};
    frame.level_change = LevelChange::to(make_level(3), {{point(2, 0, 2), 1_fx, 1_fx}});
    FUZZ_REQUIRE(write_level(store, simulation->world().level()) &&
                 write_level(store, *frame.level_change->level));
    JournalPart journal;
    journal.add(3, frame, 5);
    frame.clear();
    frame.leaves = {PlayerId{1}};
    frame.joins = {PlayerId{3}};
    journal.add(4, frame, std::nullopt);
    const Record records[] = {to_record(0, rules), to_record(page, simulation->world().schema()),
                              seal(journal.id(), journal.content)};
    // Under other rules, so that a state which is changed is not refused for its hash alone.
    FUZZ_REQUIRE(store.write(records, {}) && save_checkpoint(store, *simulation, {}, 0));
    return store;
}

const MemoryStore& sound_store() {
    static const MemoryStore store = make_store();
    return store;
}

} // namespace

void run(Reader input) {
    MemoryStore store = sound_store();
    const auto choice = input.get<uint8_t>();
    auto& [id, blob] = *std::next(store.records.begin(), choice % 128 % std::ssize(store.records));
    const uint64_t old_seal = seal_of(blob);
    const Bytes content = input.rest();
    if (choice < 128) {
        blob = seal(id, content).blob;
    } else {
        // The compressed bytes themselves.
        blob.clear();
        ByteWriter out(blob);
        out.put(checksum(content, mix64(mix64(mix64(static_cast<uint64_t>(id.kind)) + id.tick) + id.key)));
        out.raw(content.data(), content.size());
    }
    if (id.kind == RecordKind::chunk || id.kind == RecordKind::section) {
        Checkpoint checkpoint = read_checkpoint(store, 2).value();
        checkpoint.seals += seal_of(blob) - old_seal;
        checkpoint.entities = 64;
        FUZZ_REQUIRE(store.write({{to_record(checkpoint)}}, {}));
    }

    Replayer replayer(store, read_extent(store).value(), [](const Rules&) { return make_simulation({}); });
    if (const Result<> sought = replayer.seek(2); !sought) {
        FUZZ_REQUIRE(!sought.error().message.empty());
        ++refused.count;
        return;
    }
    ++loaded.count;
    while (!replayer.at_end() && replayer.step()) {
        ++replayed.count;
        (void)replayer.simulation()->hash();
    }
}

std::vector<Bytes> seeds() {
    std::vector<Bytes> all;
    uint8_t choice = 0;
    for (const auto& [id, blob] : sound_store().records) {
        all.push_back(Script().put(choice).raw(unseal(id, blob).value()).bytes);
        all.push_back(Script().put(static_cast<uint8_t>(128 + choice++)).raw(View(blob).subspan(8)).bytes);
    }
    return all;
}

} // namespace lpl::fuzz
