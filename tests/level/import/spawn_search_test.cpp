#include "level/import/spawn_search.hpp"
#include "models.hpp"

using namespace lpl;
using namespace lpl::test;

namespace {

/// Also checks that an avatar is free at each, and stands on something.
std::vector<WideVec3> points_in(const std::string& obj, std::optional<Fixed32> ground = {},
                                std::span<const Box> boxes = {}) {
    const auto level = loaded(import_model("m.obj", obj)).level;
    std::vector<WideVec3> points = import::find_spawn_points(*level, ground, boxes);
    constexpr Vec3 half = import::standard_avatar_half_size;
    for (const WideVec3& feet : points) {
        const WideVec3 centre = feet + WideVec3{0, half.y.raw, 0};
        CHECK(!overlaps_level(*level, centre, half));
        CHECK((ground || !boxes.empty() || overlaps_level(*level, centre - place_at(0, 0.01, 0), half)));
    }
    return points;
}

bool all_within(const std::vector<WideVec3>& points, WideVec3 min, WideVec3 max) {
    return points.size() >= 8 &&
           std::ranges::all_of(points, [&](WideVec3 point) { return Box{min, max}.meets({point, point}); });
}

} // namespace

TEST_CASE("spawn points are inside a building, and not on its roof") {
    const std::string room = obj_box({1, -6, 1}, {21, -2, 21}, true);
    CHECK(all_within(points_in(room), place_at(1, -6, 1), place_at(21, -6, 21)));
    CHECK(all_within(points_in(room + obj_box({0, -7, 0}, {22, -1, 22})), place_at(1, -6, 1),
                     place_at(21, -6, 21)));
}

TEST_CASE("spawn points keep from the void, from low ceilings and from the insides of blocks") {
    const std::string obj =
        obj_floor(2, 2, 30, 30, 0) + obj_box({2, 1.5, 2}, {30, 40, 8}) + obj_box({24, -1, 8}, {30, 40, 30});
    CHECK(all_within(points_in(obj), place_at(5, 0, 8), place_at(24, 0, 27)));
}

TEST_CASE("spawn points are in the town, and not far out on the plain") {
    std::string obj = obj_floor(-1000, -1000, 1000, 1000, 0);
    for (int house = 0; house < 16; ++house) {
        const int row = house / 4;
        const Point corner{600.0 + 10 * (house % 4), 0, -400.0 + 10 * row};
        obj += obj_box(corner, corner + Point{5, 4, 5});
    }
    CHECK(all_within(points_in(obj), place_at(590, 0, -410), place_at(645, 0, -355)));
}

TEST_CASE("spawn points follow a slope that can be walked, and there are none on one that cannot") {
    const auto ramp = [](int rise) {
        return fmt::format("v 0 0 0\nv 0 0 20\nv 20 {0} 20\nv 20 {0} 0\nf 1 2 3 4\n", rise);
    };
    CHECK(all_within(points_in(ramp(15)), place_at(2, 1, 2), place_at(18, 14, 18)));
    CHECK(points_in(ramp(30)).empty());
}

TEST_CASE("the ground plane and static boxes are floors and walls to the search") {
    const std::string post = obj_box({4, -3, 4}, {5, 3, 5});
    CHECK(all_within(points_in(post, -3_fx), place_at(-8, -3, -8), place_at(40, -3, 40)));
    const Box boxes[] = {{place_at(0, -4, 0), place_at(30, -3, 30)},
                         {place_at(0, -3, 20), place_at(30, 9, 21)}};
    CHECK(all_within(points_in(post, {}, boxes), place_at(0, -3, 0), place_at(30, -3, 19.7)));
}
