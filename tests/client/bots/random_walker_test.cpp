#include "client/bots/random_walker.hpp"

#include <catch2/catch.hpp>

#include <cmath>
#include <set>

using namespace lpl;

TEST_CASE("in a minute a random walker keeps walking, turns about, and jumps now and then") {
    RandomWalker random_walker(GENERATE(1, 2, 3));
    std::set<long> headings;
    int jumps = 0;
    float slowest = 1;
    for (int frame = 0; frame < 3600; ++frame) {
        const lpl_input input = random_walker.next(1.0F / 60);
        slowest = std::min(slowest, std::hypot(input.move_x, input.move_z));
        headings.insert(std::lround(input.yaw * 10));
        jumps += input.jump ? 1 : 0;
    }
    CHECK(slowest == Approx(1));
    CHECK(headings.size() > 15);
    CHECK(jumps >= 7);
    CHECK(jumps <= 30);
}
