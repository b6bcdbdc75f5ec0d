#include "replication/interest.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

std::vector<EntityId> seen_by(Stage& stage, EntityId avatar, const ReplicationSettings& settings = {}) {
    Interest interest(settings);
    std::vector<EntityId> ids;
    for (const lpl_replica& replica : interest.look(stage->world(), stage[avatar]).visible) {
        ids.push_back(EntityId{replica.id});
    }
    std::ranges::sort(ids);
    return ids;
}

} // namespace

TEST_CASE("a large body is seen, once, when its nearest point is in range") {
    Scene scene;
    const EntityId floor = scene.add(box(point(3000, -0.5, 3000), vec(8000, 1, 8000), trait::fixed));
    const EntityId wall = scene.add(box(point(900, 2, 32), vec(2000, 4, 1), trait::fixed));
    const EntityId house = scene.add(box(point(-10, 2, 0), vec(10, 4, 10), trait::fixed));
    const EntityId barge = scene.add(box(point(70, 1, -10), vec(100, 2, 4), trait::sleepless));
    scene.add(box(point(900, 2, 33), vec(2000, 4, 1), trait::fixed));
    // Its corner is in the square around the avatar, and not in the circle.
    scene.add(box(point(-40, 2, -40), vec(20, 4, 20), trait::fixed));
    Stage stage(scene);
    const EntityId avatar = stage.join(PlayerId{1}, point(0, 0.9, 0));
    CHECK(seen_by(stage, avatar) == std::vector{floor, wall, house, barge, avatar});
}

TEST_CASE("in a crowd, the floor underfoot keeps its place in the view") {
    Scene scene;
    const EntityId floor = scene.add(box(point(400, -0.5, 0), vec(1000, 1, 1000), trait::fixed));
    const EntityId nearest = scene.add(box(point(2, 0.5, 0)));
    for (int index = 0; index < 20; ++index) {
        scene.add(box(point(index - 10, 0.5, 5)));
    }
    Stage stage(scene);
    const EntityId avatar = stage.join(PlayerId{1}, point(0, 0.9, 0));
    ReplicationSettings settings;
    settings.max_visible = 3;
    CHECK(seen_by(stage, avatar, settings) == std::vector{floor, nearest, avatar});
}
