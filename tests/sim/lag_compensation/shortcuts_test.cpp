// What lag compensation does to save work, each against the plain way.
#include "support/mischief.hpp"
#include "support/stage.hpp"

#include <catch2/catch.hpp>

#include <map>
#include <set>

using namespace lpl;
using namespace lpl::test;

namespace {

/// Compares World::displaced() with the positions of all entities before and after each flush.
struct DisplacementCheck final : FlushObserver {
    void before_flush(const World& world) override {
        before.clear();
        world.for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                before[chunk[column::id][row]] = chunk.position(row);
            }
        });
    }
    void after_flush(const World& world) override {
        for (const auto& [id, position] : before) {
            const EntityView entity = world.find(id);
            const bool has_moved = entity && entity.position() != position;
            wrong += std::ranges::count(world.displaced(), id) != (has_moved ? 1 : 0);
            moves += has_moved;
        }
    }

    std::map<EntityId, WideVec3> before;
    int wrong = 0;
    int moves = 0;
};

} // namespace

TEST_CASE("a flush lists exactly the entities that it has moved") {
    DisplacementCheck check;
    Stage stage(busy_scene(1), busy_settings());
    add_mischief(*stage, 1);
    stage->world().add_observer(check);
    for (Tick tick = 1; tick <= 60; ++tick) {
        stage.frame = busy_frame(1, tick);
        stage.run(1);
    }
    CHECK(check.wrong == 0);
    CHECK(check.moves > 0);
}

TEST_CASE("tracks that are hashed side by side add up to their hashes one by one") {
    Scene scene;
    std::vector<EntityId> ids;
    ids.reserve(11);
    for (int index = 0; index < 11; ++index) {
        ids.push_back(
            scene.add(moving(box(point(0, 1, 3 * index), vec(1, 1, 1), trait::kinematic | trait::rewindable),
                             vec(index, 0, 0))));
    }
    Stage stage(scene);
    stage.run(40);
    stage.edit(ids[2], edit::Teleport{point(-9, 1, 0)});
    stage.run(3);
    const RewindHistory& history = stage->state().rewind.history();
    uint64_t sum = 0;
    for (const EntityId id : ids) {
        sum += history.hash([&](EntityId each) { return each == id; });
    }
    CHECK(sum != 0);
    CHECK(history.hash() == sum);
}

TEST_CASE("the index finds the trails in a region, and along a ray all that the ray touches but few others") {
    const WideVec3 centre = GENERATE(point(0, 0, 0), point(-15'999'000, 0, 15'999'000));
    Random random(3);
    const auto within = [&](int range_m) {
        const auto range = static_cast<int32_t>(metres(range_m));
        return Vec3{{random.between(-range, range)}, {}, {random.between(-range, range)}};
    };
    std::vector<Trail> trails{{EntityId{1000}, Box::around(point(15'999'000, 0, -15'999'000), vec(1, 1, 1))}};
    for (uint64_t id = 1; id <= 500; ++id) {
        trails.push_back({EntityId{id}, Box::around(centre + widen(within(40)), vec(0.5, 1, 0.5))});
    }
    RewindIndex index;
    index.build(trails);
    int wrong = 0;
    size_t near_total = 0;
    size_t along_total = 0;
    for (int ray = 0; ray < 40; ++ray) {
        const WideVec3 from = centre + widen(within(30));
        const Vec3 by = ray == 0 ? Vec3{} : ray == 1 ? vec(0, 0, -20) : within(20);
        const Box region = Box{from, from}.swept(widen(by)).grown(1);
        std::set<EntityId> near;
        std::set<EntityId> along;
        index.for_each_near(region, [&](EntityId id) { near.insert(id); });
        index.for_each_along(region, from, by, [&](EntityId id) { along.insert(id); });
        for (const Trail& trail : trails) {
            wrong += near.contains(trail.id) != trail.bounds.meets(region);
            for (int64_t step = 0; step <= 200 && near.contains(trail.id); ++step) {
                const WideVec3 place = from + WideVec3{by.x.raw * step / 200, 0, by.z.raw * step / 200};
                wrong += trail.bounds.meets(Box{place, place}) && !along.contains(trail.id);
            }
        }
        near_total += near.size();
        along_total += along.size();
    }
    CHECK(wrong == 0);
    CHECK(along_total > 0);
    CHECK(along_total < near_total / 2);
}
