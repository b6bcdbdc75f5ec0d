// What is saved is hashed, and what is hashed is saved.

#include "level/builder.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "support/mischief.hpp"
#include "world/hash.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

std::unique_ptr<Simulation> covered_simulation(Scene scene, WorkerPool& pool) {
    SimulationSettings settings = busy_settings();
    settings.world.max_entities = 32;
    settings.world.tick_rate_hz = 10;
    settings.backend = BackendKind::scalar;
    auto simulation = Simulation::create(settings, std::move(scene), pool).value();
    simulation->starts().declare("a");
    simulation->starts().declare("c");
    return simulation;
}

/// It is small, and has something in every section.
std::unique_ptr<Simulation> crowded_state(WorkerPool& pool) {
    Scene scene;
    const EntityId crate = scene.add(box(point(3, 0.5, 0), vec(1, 1, 1), trait::reports));
    scene.attachments.push_back({scene.add(box({})), {crate, vec(0, 2, 0)}});
    scene.names.emplace_back(crate, *Name::from("crate"));
    scene.add(box(point(3, 0.5, 0), vec(2, 2, 2), trait::trigger | trait::fixed));
    scene.routes.push_back(
        {scene.add(box(point(0, 4, 4), vec(2, 1, 2), trait::kinematic)), {point(9, 4, 4)}, 1_fx, 0_fx});
    scene.add(box(point(1030, 0.5, 9)));
    scene.anchors.push_back({"square", {}});
    auto simulation = covered_simulation(std::move(scene), pool);
    simulation->timers().start(0, {crate, 99, 4});
    simulation->tables().update(0, 1, Update::add, 2);

    simulation->starts().start(0);
    Frame frame;
    frame.level_change =
        LevelChange::to(LevelBuilder().build({.ground = -1_fx}).value(), {{point(-9, 0, 0), 4_fx, 4_fx}});
    frame.joins = {PlayerId{1}, PlayerId{2}, PlayerId{3}};
    frame.add_connection(PlayerId{1}, false, {});
    frame.add_connection(PlayerId{8}, true, {});
    simulation->step(frame);
    frame.clear();
    frame.leaves = {PlayerId{2}, PlayerId{3}};
    frame.player_outs = {PlayerId{3}};
    frame.page_outs = {{8, 0}};
    simulation->step(frame);
    // Until the position history is full.
    for (int tick = 0; tick < 20; ++tick) {
        simulation->step({});
    }
    return simulation;
}

SavedState saved_state(Simulation& simulation) {
    SavedState state;
    state.tick = simulation.tick();
    state.level = simulation.world().shared_level();
    simulation.world().for_each_chunk([&](const Chunk& chunk) {
        state.rows.emplace_back().reset(simulation.world().schema(), chunk.coord(), chunk.origin());
        state.rows.back().append(chunk, 0, chunk.size());
    });
    simulation.for_each_section(
        [&](Section section, std::optional<uint64_t>) { simulation.save(section, state.sections[section]); });
    return state;
}

Bytes bytes_of_rows(const Rows& rows, const Schema& schema) {
    Bytes bytes;
    ByteWriter out(bytes);
    write_rows(out, {&rows, 1}, schema);
    return bytes;
}

} // namespace

TEST_CASE("a change to any byte of a saved section is refused, is undone by loading, or changes the hash") {
    WorkerPool pool(1);
    const auto original = crowded_state(pool);
    const uint64_t hash = original->hash();
    const SavedState state = saved_state(*original);
    const auto copy = covered_simulation({}, pool);
    REQUIRE(copy->load(state));
    REQUIRE(copy->hash() == hash);

    for (const auto& entry : state.sections) {
        const Section section = entry.first;
        const Bytes& sound = entry.second;
        CAPTURE(section);
        // Whoever adds a section must give it content here.
        CHECK((!sound.empty() || section >= Section::offline_players));
        // Only the entities in pages count, so that the hash does not depend on when tiles leave memory.
        if (section == Section::pages) {
            continue;
        }
        std::vector<size_t> unhashed;
        Bytes again;
        for (size_t index = 0; index < sound.size(); ++index) {
            Bytes changed = sound;
            changed[index] ^= 2;
            if (copy->restore(state.tick, {}, {}, {{{section, changed}}})) {
                copy->save(section, again);
                if (again != sound && copy->hash() == hash) {
                    unhashed.push_back(index);
                }
            }
            REQUIRE(copy->restore(state.tick, {}, {}, {{{section, sound}}}));
        }
        CHECK(unhashed == std::vector<size_t>());
    }
}

TEST_CASE("a column changes an entity's saved bytes exactly if it changes its hash") {
    WorkerPool pool(1);
    const auto simulation = crowded_state(pool);
    const Schema& schema = simulation->world().schema();
    Rows rows;
    rows.reset(schema, {}, {});
    rows.append_blank(1, (uint64_t{1} << schema.group_count()) - 1);
    const uint64_t hash = hash_chunk(rows.chunk(), schema);
    const Bytes bytes = bytes_of_rows(rows, schema);
    const BlobId blob = rows.blobs().intern(Bytes(8, 1));
    size_t saved = 0;
    schema.for_each_column(UINT64_MAX, [&](const ColumnSpec& spec) {
        CAPTURE(spec.name);
        std::byte* const value = rows.chunk().raw(spec.place);
        const uint64_t change = spec.is_blob ? blob : 1;
        const auto flip = [&] {
            for (size_t index = 0; index < std::min<size_t>(spec.place.bytes, sizeof change); ++index) {
                value[index] ^= static_cast<std::byte>(change >> 8 * index);
            }
        };
        flip();
        const bool is_saved = bytes_of_rows(rows, schema) != bytes;
        CHECK(is_saved == (hash_chunk(rows.chunk(), schema) != hash));
        saved += is_saved ? 1 : 0;
        flip();
    });
    CHECK(saved > 10);
}

TEST_CASE("a state of simulation version 1 keeps its hash through saving and loading, until its next tick") {
    WorkerPool pool(1);
    const auto original = covered_simulation({}, pool);
    SavedState state = saved_state(*original);
    const auto loaded_with = [&](const std::vector<PlayerId>& connected) {
        Bytes& bytes = state.sections[Section::players];
        bytes.clear();
        ByteWriter out(bytes);
        out.number(0);
        out.list(connected);
        auto simulation = covered_simulation({}, pool);
        REQUIRE(simulation->load(state));
        return simulation;
    };
    const auto empty = loaded_with({});
    const auto watched = loaded_with({PlayerId{8}});
    REQUIRE(copy_state(*watched, *original));
    CHECK((watched->hash() == empty->hash() && original->hash() == empty->hash()));
    empty->step({});
    watched->step({});
    CHECK(watched->hash() != empty->hash());
}
