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
