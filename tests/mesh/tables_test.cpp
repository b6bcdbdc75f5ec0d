#include "mesh/simulated_mesh.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

TEST_CASE("on a mesh a handler reads back its own update, and every node applies each update once") {
    Scene scene;
    for (int x = -400; x <= 400; x += 20) {
        scene.add(box(point(x, 0.5, 0)));
    }
    Script script;
    lpl_table_id totals{};
    int misreads = 0;
    script.setup = [&] {
        totals = host->add_table(script.self, "totals");
        script.system({.name = "count"}, [&](const lpl_batch* batch) {
            for (uint32_t row = 0; row < batch->count; ++row) {
                const lpl_actor me = lpl_row(batch, row);
                host->update(me, totals, 2, LPL_UPDATE_ADD, host->tick(me) <= 20 ? 1 : 0);
                host->update(me, totals, 3, LPL_UPDATE_SET, static_cast<int64_t>(me.id));
            }
        });
    };
    script.tick = [&](lpl_actor me) {
        int64_t ticks = 0;
        host->update(me, totals, 1, LPL_UPDATE_ADD, 1);
        host->lookup(me, totals, 1, &ticks);
        misreads += static_cast<uint64_t>(ticks) != host->tick(me) ? 1 : 0;
    };
    SimulatedMesh mesh(small_world(), scene, 2, 1, set_up({&script}).value());
    mesh.run_to_tick(40);
    (void)mesh.census();
    CHECK(misreads == 0);
    CHECK(mesh["a"].simulation->tables().hash() == mesh["b"].simulation->tables().hash());
    CHECK(mesh["b"].simulation->tables().find(0, 2) == 20 * std::ssize(scene.bodies));
}

TEST_CASE("on a mesh an entity's bytes cross borders with it, and every node has a table's") {
    Scene scene;
    for (int x = -400; x <= 400; x += 20) {
        scene.add(box(point(x, 0.5, 0)));
    }
    Script script;
    lpl_component_id diary{};
    lpl_field_id ticks{};
    lpl_table_id notes{};
    int misreads = 0;
    script.setup = [&] {
        diary = script.component("diary");
        const lpl_field_def field{sizeof field, LPL_TYPE_ARRAY, "ticks", LPL_SERVER_ONLY, 0, 0, 0, 8};
        ticks = host->add_field(script.self, diary, &field);
        const lpl_table_def table{sizeof table, LPL_SERVER_ONLY, "notes", 200};
        notes = host->add_table_with(script.self, &table);
        script.system({.name = "write"}, [&](const lpl_batch* batch) {
            for (uint32_t row = 0; row < batch->count; ++row) {
                const lpl_actor me = lpl_row(batch, row);
                const uint64_t tick = host->tick(me);
                const void* bytes = nullptr;
                size_t count = 0;
                host->get_bytes(me, me.id, ticks, &bytes, &count);
                // An element is added in every fourth tick, so most rounds carry an unchanged value.
                misreads += count != (tick + 2) / 4 * 8 ? 1 : 0;
                misreads += count != 0 && static_cast<const uint64_t*>(bytes)[0] != me.id ? 1 : 0;
                host->give(me, me.id, diary);
                if (tick % 4 == 1) {
                    host->set_elements(me, me.id, ticks, static_cast<uint32_t>(tick / 4), &me.id, 1);
                }
                if (tick % 10 == 0) {
                    const double x = (tick % 20 == 0 ? 20.0 : -20.0) * (static_cast<double>(me.id) - 21);
                    host->teleport(me, me.id, to_abi(point(x, 0.5, 0)));
                }
            }
        });
    };
    script.tick = [&](lpl_actor me) {
        const std::string note(150, 'n');
        host->update_bytes(me, notes, host->tick(me), note.data(), note.size());
    };
    SimulatedMesh mesh(small_world(), scene, 2, 1, set_up({&script}).value());
    mesh.run_to_tick(40);
    (void)mesh.census();
    CHECK(misreads == 0);
    for (const char* node : {"a", "b"}) {
        Simulation& simulation = *mesh[node].simulation;
        const auto note = static_cast<BlobId>(simulation.tables().find(0, 30).value());
        CHECK(simulation.world().blobs().get(note).size() == 150);
    }
}
