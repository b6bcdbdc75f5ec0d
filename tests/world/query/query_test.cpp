#include "support/allocation_count.hpp"
#include "support/jumble.hpp"
#include "support/plain_settings.hpp"
#include "support/seeds.hpp"
#include "support/simd_targets.hpp"
#include "world/query/reference.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr Box everywhere{{INT64_MIN, INT64_MIN, INT64_MIN}, {INT64_MAX, INT64_MAX, INT64_MAX}};

// What a round of random queries came to. Workers fill these in, because Catch2 is for one thread.
struct Round {
    std::string wrong;
    size_t found = 0;
    size_t truncated = 0;
    size_t faces_hit = 0;
    size_t misses = 0;
};

Round ask_at_random(const World& world, Random random, WideVec3 centre) {
    const auto up_to = [&](int64_t limit) { return Fixed32{random.between(0, int32_t(metres(limit)))}; };
    const auto within = [&](int64_t limit) { return up_to(2 * limit) - Fixed32{int32_t(metres(limit))}; };
    const QueryFilter filter{.layers = static_cast<uint16_t>(1 + random.below(3)),
                             .ignore = World::id_for(0, random.below(500)),
                             .triggers = random.below(2) == 0,
                             .ground = random.below(2) == 0};
    const QueryReference reference(world, filter);
    Round round;
    const auto expect = [&](bool right, const char* query) { round.wrong += right ? "" : query; };

    for (int repeat = 0; repeat < 8; ++repeat) {
        const int64_t scale = repeat == 0 ? 600 : 12;
        const WideVec3 at = centre + widen({within(40 + scale), up_to(5), within(40 + scale)});
        std::vector<EntityId> ids(random.below(2) == 0 ? 1000 : random.below(8));
        const auto same = [&](std::span<EntityId> got, std::vector<EntityId> all) {
            const bool too_many = all.size() > ids.size();
            all.resize(std::min(all.size(), ids.size()));
            round.found += all.size();
            round.truncated += too_many;
            return std::ranges::equal(got, all);
        };
        const Box area = Box::around(at, {up_to(scale), up_to(scale), up_to(scale)});
        expect(same(query_box(world, area, ids, filter), reference.in_box(area)), "box ");

        const Fixed32 radius = up_to(2 * scale);
        std::vector<Neighbour> near = reference.in_sphere(at, radius);
        std::vector<EntityId> near_ids(near.size());
        std::ranges::transform(near, near_ids.begin(), &Neighbour::id);
        expect(same(query_sphere(world, at, radius, ids, filter), near_ids), "sphere ");

        std::vector<Neighbour> nearest(1 + random.below(12));
        std::ranges::sort(near, {}, [](Neighbour body) { return std::pair(body.distance_squared, body.id); });
        near.resize(std::min(near.size(), nearest.size()));
        expect(std::ranges::equal(query_nearest(world, at, radius, nearest, filter), near), "nearest ");

        // Aimed through the thick of the scene.
        const WideVec3 way = (centre + widen({within(24), up_to(2), within(24)}) - at) * 2;
        const Vec3 by{{int32_t(way.x)}, {repeat % 3 == 0 ? 0 : int32_t(way.y)}, {int32_t(way.z)}};
        const auto same_hit = [&](std::optional<Hit> hit, Vec3 half_size) {
            round.misses += !hit;
            if (hit) {
                round.faces_hit += hit->entity != EntityId::none && hit->normal != Vec3{};
            }
            return hit == reference.cast(at, half_size, by);
        };
        expect(same_hit(query_ray(world, at, by, filter), {}), "ray ");
        const Vec3 half_size{up_to(repeat == 1 ? 30 : 2), up_to(1), up_to(2)};
        expect(same_hit(query_sweep(world, at, half_size, by, filter), half_size), "sweep ");
    }
    return round;
}

Scene scene_of(std::initializer_list<BodyDef> bodies) {
    Scene scene;
    for (const BodyDef& body : bodies) {
        scene.add(body);
    }
    return scene;
}

constexpr EntityId first = World::id_for(0, 0);

} // namespace

TEST_CASE("queries from several workers at once agree with brute force, in a jumble in motion") {
    const uint32_t chunk_metres = GENERATE(16U, 128U);
    const uint64_t seed = GENERATE_SEEDS(1U, 2U, 3U);
    const WideVec3 centre = seed == 1 ? WideVec3{} : point(-10'000'000, 0, 15'999'990 - 40);
    SimulationSettings settings = plain_settings();
    settings.world.chunk_metres = chunk_metres;
    settings.world.max_entities = 10'000;
    settings.scene.shuffle_seed = chunk_metres;
    settings.tiers = {.enabled = seed == 3, .radii = {.active_m = 16, .background_m = 64}};
    Scene scene = jumble(seed, centre);
    for (int x = -200; x < -30; x += 8) {
        scene.add(box(centre + point(x, 0.5, 0), vec(1, 1, 1), trait::driven));
    }
    Stage stage(scene, settings, 4);

    Round total;
    for (int tick = 0; tick < 200; ++tick) {
        jostle(stage, seed, centre);
        if (tick % 10 != 0) {
            continue;
        }
        for_each_simd_target([&] {
            const World& world = stage->world();
            std::array<Round, 4> rounds;
            world.pool().parallel_for(rounds.size(), [&](size_t job, unsigned) {
                rounds[job] = ask_at_random(world, Random(seed, stage->tick(), job), centre);
            });
            for (const Round& round : rounds) {
                CAPTURE(chunk_metres, seed, tick, simd_target_name(), round.wrong);
                REQUIRE(round.wrong.empty());
                total.found += round.found;
                total.truncated += round.truncated;
                total.faces_hit += round.faces_hit;
                total.misses += round.misses;
            }
        });
    }
    if (settings.tiers.enabled) {
        CHECK(stage->counters().tiers.background > 0);
        CHECK(stage->counters().tiers.hibernated > 0);
    }
    CHECK(total.found > 1000);
    CHECK(total.truncated > 50);
    CHECK(total.faces_hit > 200);
    CHECK(total.misses > 20);
}

TEST_CASE("a ray gives the fraction, the point and the face") {
    Stage stage(scene_of({box(point(3000.5, 1, 4000), vec(1, 2, 8), trait::fixed)}));
    CHECK(query_ray(stage->world(), point(0, 1, 0), vec(12'000, 0, 16'000)) ==
          Hit{first, 0.25_fx, point(3000, 1, 4000), vec(-1, 0, 0)});
    CHECK(query_ray(stage->world(), point(0, 1, 0), vec(3000, 0, 4000)).value().fraction == 1_fx);
    CHECK_FALSE(query_ray(stage->world(), point(0, 1, 0), vec(2999.25, 0, 3999)));
    CHECK(query_ray(stage->world(), point(3000.5, 1, 4000), {}) ==
          Hit{first, 0_fx, point(3000.5, 1, 4000), {}});
}

TEST_CASE("a ray does not slip through a seam, and the lower id takes the tie") {
    const double side = GENERATE(-0.5, 0.5);
    Stage stage(scene_of({box(point(5, 0.5, side)), box(point(5, 0.5, -side), vec(1, 1, 1), trait::fixed)}));
    CHECK(query_ray(stage->world(), point(0, 0.5, 0), vec(10, 0, 0)).value().entity == first);
    Neighbour nearest[1];
    REQUIRE(query_nearest(stage->world(), point(0, 0.5, 0), 100_fx, nearest).size() == 1);
    CHECK(nearest[0].id == first);
    CHECK(nearest[0].distance_squared == length_squared(Vec3{4.5_fx, 0_fx, 0_fx}));
}

TEST_CASE("a box slides along a floor and may leave it, but cannot enter it") {
    Stage stage(scene_of({box(point(0, -0.5, 0), vec(20, 1, 20), trait::fixed)}));
    const auto sweep = [&](double x, Vec3 by) {
        return query_sweep(stage->world(), point(x, 0.5, 0), vec(0.5, 0.5, 0.5), by, {.ground = true});
    };
    CHECK_FALSE(sweep(0, vec(30, 0, 0)));
    CHECK_FALSE(sweep(0, vec(1, 1, 0)));
    CHECK(sweep(0, vec(1, -1, 0)) == Hit{first, 0_fx, point(0, 0.5, 0), vec(0, 1, 0)});
    CHECK(sweep(50, vec(1, -1, 0)) == Hit{EntityId::none, 0_fx, point(50, 0.5, 0), vec(0, 1, 0)});
}

TEST_CASE("extreme and senseless arguments have defined answers") {
    const double rim = 15'999'999;
    Stage stage(scene_of({box(point(rim, 16'000, rim)), box(point(-rim, 0, 0), vec(8192, 1, 1), trait::fixed),
                          box(point(0, 0.5, 0))}));
    const World& world = stage->world();
    constexpr Fixed32 most{INT32_MAX};
    constexpr Fixed32 least{INT32_MIN};
    EntityId ids[4];
    Neighbour nearest[4];

    CHECK(query_box(world, everywhere, ids).size() == 3);
    CHECK(query_box(world, everywhere, {}).empty());
    CHECK(query_box(world, Box{}.grown(-1), ids).empty());
    CHECK(query_box(world, {everywhere.max, everywhere.min}, ids).empty());
    CHECK(query_sphere(world, point(-rim - 30'000, 0, 0), most, ids).size() == 1);
    CHECK(query_sphere(world, point(30'000, 30'000, 30'000), most, ids).empty());
    CHECK(query_sphere(world, {}, least, ids).empty());
    CHECK(query_nearest(world, {}, most, nearest).size() == 1);
    CHECK(query_nearest(world, {}, least, nearest).empty());
    CHECK(query_nearest(world, {}, most, {}).empty());
    CHECK_FALSE(query_ray(world, point(0, 5, 0), {}));
    CHECK_FALSE(query_sweep(world, {}, {least, most, most}, vec(1, 0, 0)));
    CHECK(query_ray(world, point(32'768, 32'768.5, 32'768), {least, least, least}).value().point ==
          point(0.5, 1, 0.5));
    CHECK(query_sweep(world, point(60'000, 0, 0), {most, most, most}, {least, most, least}));
    for (const WideVec3 nowhere : {everywhere.min, everywhere.max}) {
        CHECK(query_sphere(world, nowhere, most, ids).empty());
        CHECK(query_nearest(world, nowhere, most, nearest).empty());
        CHECK_FALSE(query_sweep(world, nowhere, {most, most, most}, {least, most, least}));
    }
}

TEST_CASE("queries allocate nothing") {
    Stage stage(jumble(1));
    stage.run(5);
    const World& world = stage->world();
    EntityId ids[64];
    Neighbour nearest[8];
    const uint64_t before = allocation_count();
    const bool all_found = query_box(world, everywhere, ids).size() == 64 &&
                           query_sphere(world, {}, 50_fx, ids).size() == 64 &&
                           query_nearest(world, {}, 50_fx, nearest).size() == 8 &&
                           query_sweep(world, point(-90, 5, 0), vec(3, 3, 3), vec(200, 0, 0));
    const uint64_t allocations = allocation_count() - before;
    CHECK(all_found);
    CHECK(allocations == 0);
}
