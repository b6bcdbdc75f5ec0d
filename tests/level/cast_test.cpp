// Casts against a level, held against every triangle in turn and against geometry done in floating point.

#include "core/maths/random.hpp"
#include "level/cast.hpp"
#include "support/brute_force.hpp"
#include "support/levels.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;

namespace {

using Real3 = std::array<double, 3>;

Real3 minus(Real3 a, Real3 b) {
    return {a[0] - b[0], a[1] - b[1], a[2] - b[2]};
}

double triple(Real3 a, Real3 b, Real3 c) {
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) +
           a[2] * (b[0] * c[1] - b[1] * c[0]);
}

Real3 real(WideVec3 place) {
    return {to_double(place.x), to_double(place.y), to_double(place.z)};
}

// The share of the way at which a segment crosses a triangle, by Cramer's rule, or 2.
double crossing(Real3 from, Real3 by, Real3 a, Real3 b, Real3 c) {
    const Real3 ab = minus(b, a);
    const Real3 ac = minus(c, a);
    const Real3 start = minus(from, a);
    const double whole = triple(ab, ac, by);
    const double u = triple(start, ac, by) / whole;
    const double v = triple(ab, start, by) / whole;
    const double share = -triple(ab, ac, start) / whole;
    return u >= 0 && v >= 0 && u + v <= 1 && share >= 0 && share <= 1 ? share : 2;
}

// A moving box first touches a triangle with a corner on its face, a face on its corner, or an edge on its
// edge.
double first_touch(Real3 from, Real3 half, Real3 by, const std::array<Real3, 3>& triangle) {
    const auto corner = [&](int bits) {
        return Real3{from[0] + ((bits & 1) != 0 ? half[0] : -half[0]),
                     from[1] + ((bits & 2) != 0 ? half[1] : -half[1]),
                     from[2] + ((bits & 4) != 0 ? half[2] : -half[2])};
    };
    double first = 2;
    // In the space of differences, each such pair is a triangle or a parallelogram that a ray crosses.
    const auto patch = [&](Real3 a, Real3 b, Real3 c, Real3 d) {
        first = std::min({first, crossing({}, by, a, b, c), crossing({}, by, a, c, d)});
    };
    for (int bits = 0; bits < 8; ++bits) {
        first = std::min(first, crossing(corner(bits), by, triangle[0], triangle[1], triangle[2]));
        for (size_t index = 0; index < 3; ++index) {
            const Real3 p = triangle[index];
            const Real3 q = triangle[(index + 1) % 3];
            for (int axis = 0; axis < 3; ++axis) {
                const int along = bits ^ 1 << axis;
                const int across = 1 << (axis + 1) % 3;
                patch(minus(p, corner(bits)), minus(q, corner(bits)), minus(q, corner(along)),
                      minus(p, corner(along)));
                patch(minus(p, corner(bits)), minus(p, corner(along)), minus(p, corner(along ^ across)),
                      minus(p, corner(bits ^ across)));
            }
        }
    }
    return first;
}

} // namespace

TEST_CASE("a sweep meets a triangle of any size when floating point says that it does") {
    const int32_t size = GENERATE(int32_t{metres(1)}, int32_t{metres(40)}, int32_t{metres(1500)});
    Random random(static_cast<uint64_t>(size));
    int hits = 0;
    for (int trial = 0; trial < 400; ++trial) {
        lpl_solid solid{};
        std::array<Real3, 3> corners{};
        for (size_t corner = 0; corner < 3; ++corner) {
            const WideVec3 place = widen(random_vector(random, -size, size));
            corners[corner] = real(place);
            for (int axis = 0; axis < 3; ++axis) {
                solid.shape.corners[corner][axis] = static_cast<int32_t>(place[axis]);
            }
        }
        lpl_bound_triangle(&solid);
        const WideVec3 from = widen(random_vector(random, -2 * size, 2 * size));
        const Vec3 by = random_vector(random, -size, size) -
                        Vec3{{int32_t(from.x)}, {int32_t(from.y)}, {int32_t(from.z)}};
        const Vec3 half = trial % 3 == 0 ? Vec3{} : random_vector(random, 1, size / 3);
        const lpl_sweep sweep = to_sweep(from, half, by);
        lpl_impact impact{};
        const lpl_meeting meeting = lpl_sweep_solid(&sweep, &solid, &impact);
        if (meeting != LPL_STARTS_INSIDE) {
            CAPTURE(size, trial);
            const double share = share_of(meeting == LPL_HITS ? std::optional(impact) : std::nullopt);
            REQUIRE(
                share ==
                Approx(first_touch(real(from), real(widen(half)), real(widen(by)), corners)).margin(1e-6));
            hits += meeting == LPL_HITS ? 1 : 0;
        }
    }
    CHECK(hits > 40);
}

TEST_CASE("rays and sweeps through a level agree with trying every triangle") {
    const WideVec3 centre = GENERATE(WideVec3{}, point(-15'000'000, -3000, 9'000'017));
    const auto level = rough_level(5, centre);
    CHECK(compare_casts(*level, Box::around(centre + point(0, 2, 0), vec(60, 5, 60)), 60) > 15);
}

TEST_CASE("no ray slips through a corner or an edge that triangles share") {
    const TriangleList triangles = generate_ruins(2, 34);
    LevelBuilder builder;
    for (const auto& [a, b, c] : triangles) {
        REQUIRE(builder.add_triangle(a, b, c));
    }
    // Longer than an edge may be, so it is split.
    REQUIRE(builder.add_triangle(point(100, 0, -3000), point(100, 90, 3000), point(9000, 700, 0)));
    const auto level = builder.build({}).value();
    int slipped = 0;
    for_each_triangle(*level, [&](const lpl_solid& solid, WideVec3 origin) {
        const auto corner = [&](int index) {
            return origin + WideVec3{solid.shape.corners[index][0], solid.shape.corners[index][1],
                                     solid.shape.corners[index][2]};
        };
        const WideVec3 sum = corner(0) + corner(1);
        for (const WideVec3 target : {corner(0), WideVec3{sum.x / 2, sum.y / 2, sum.z / 2}}) {
            const Vec3 way = vec(0.375, -1, 0.125);
            slipped +=
                target.x < metres(100) && !cast_level(*level, target - widen(way), {}, way + way) ? 1 : 0;
        }
    });
    for (int x = 101; x < 8900; x += 37) {
        slipped += cast_level(*level, point(x, 1000, 0), {}, vec(0, -1100, 0)) ? 0 : 1;
    }
    CHECK(slipped == 0);
}

TEST_CASE("a triangle stops a ray from either side, and one that starts on it only from the front") {
    const auto level = Sketch().profile({{-5, 0}, {5, 0}}).build();
    CHECK(cast_level(*level, point(1, 2, 3), {}, vec(0, -4, 0))->normal[axis_y] > 0);
    CHECK(cast_level(*level, point(1, -2, 3), {}, vec(0, 4, 0))->normal[axis_y] < 0);
    CHECK(cast_level(*level, point(1, 0, 3), {}, vec(0, -4, 0)));
    CHECK_FALSE(cast_level(*level, point(1, 0, 3), {}, vec(0, 4, 0)));
    CHECK(overlaps_level(*level, point(1, 0.4, 3), vec(0.5, 0.5, 0.5)));
    CHECK_FALSE(overlaps_level(*level, point(1, 0.5, 3), vec(0.5, 0.5, 0.5)));
}

TEST_CASE("a cooked level reads back with the same hash, and no damage goes unnoticed") {
    LevelBuilder builder;
    for (const auto& [a, b, c] : generate_ruins(3, 6)) {
        REQUIRE(builder.add_triangle(a, b, c));
    }
    REQUIRE(builder.add_terrain(generate_hills(3, 6)));
    REQUIRE(builder.add_triangle(point(-50, 0, 0), point(50, 90, 0), point(0, 0, 20)));
    const auto level =
        builder.build({.ground = -3_fx, .fall_limit = -9_fx, .spawn_points = {point(1, 2, 3)}}).value();
    Bytes bytes = write_cooked(*level);
    const auto again = read_cooked(bytes).value();
    CHECK(again->hash() == level->hash());
    CHECK(write_cooked(*again) == bytes);
    int accepted = 0;
    for (size_t index = 0; index < bytes.size(); index += 3) {
        bytes[index] ^= 4;
        const auto read = read_cooked(bytes);
        accepted += read && write_cooked(**read) != write_cooked(*level) ? 1 : 0;
        bytes[index] ^= 4;
        accepted += read_cooked(ByteView(bytes).first(index)) ? 1 : 0;
    }
    CHECK(accepted == 0);
    CHECK(Level::flat()->hash() == 0);
    CHECK(Level::bare({.ground = std::nullopt})->hash() != 0);
}

TEST_CASE("the builder counts degenerate triangles, and refuses what is past a limit") {
    LevelBuilder builder;
    CHECK(builder.add_triangle(point(0, 0, 0), point(1, 1, 1), point(2, 2, 2)));
    CHECK(builder.add_triangle(point(0, 0, 0), point(0.0001, 0, 0), point(0, 0, 1)));
    CHECK(builder.counts().degenerate_triangles == 2);
    CHECK_FALSE(builder.counts().bounds);
    CHECK_THAT(builder.add_triangle(point(0, 0, 0), point(1, 17'000, 0), point(0, 0, 1)).error().message,
               Catch::Contains("outside the world"));
    CHECK_THAT(builder.add_triangle(point(0, 0, 0), point(1e6, 0, 0), point(0, 0, 1e6)).error().message,
               Catch::Contains("tiles"));
    CHECK_THAT(builder.add_terrain({{}, point(0.01, 1, 1), 2, 2, {0, 0, 0, 0}}).error().message,
               Catch::Contains("apart"));
    CHECK(builder.build({}).value()->empty());
}
