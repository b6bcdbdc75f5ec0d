#include "core/maths/quat.hpp"
#include "core/maths/random.hpp"

#include <catch2/catch.hpp>

#include <cmath>
#include <numbers>

using namespace lpl;

namespace {

constexpr double turn = 4294967296.0;

// Of any magnitude, and often at an end of the range.
int32_t any_raw(Random& random) {
    constexpr int32_t ends[] = {0, 1, -1, INT32_MAX, INT32_MIN};
    return random.below(8) == 0 ? ends[random.below(5)]
                                : static_cast<int32_t>(random.next()) >> random.below(32);
}

int32_t saturated(long double value) {
    return static_cast<int32_t>(std::clamp<long double>(std::trunc(value), -INT32_MAX, INT32_MAX));
}

} // namespace

TEST_CASE("Fixed32 saturates, and rounds toward zero") {
    Random random(1);
    for (int round = 0; round < 20'000; ++round) {
        const Fixed32 a{any_raw(random)};
        const Fixed32 b{any_raw(random)};
        const long double x = a.raw;
        CAPTURE(a.raw, b.raw);
        REQUIRE((a + b).raw == saturated(x + b.raw));
        REQUIRE((a - b).raw == saturated(x - b.raw));
        REQUIRE((a * b).raw == saturated(x * b.raw / 65536));
        REQUIRE((a / b).raw == (a.raw == 0 ? 0 : saturated(x * 65536 / b.raw)));
        REQUIRE((-a).raw == saturated(-x));
    }
}

TEST_CASE("a number from outside is rounded, or refused") {
    CHECK(to_fixed(1.5)->raw == 98304);
    CHECK(to_fixed(-0.00001)->raw == -1);
    CHECK_FALSE(to_fixed(NAN));
    CHECK_FALSE(to_fixed(-INFINITY));
    CHECK_FALSE(to_fixed(32768));
}

TEST_CASE("the integer square root is exact") {
    Random random(2);
    for (int round = 0; round < 20'000; ++round) {
        const uint64_t root = static_cast<uint32_t>(any_raw(random));
        REQUIRE(lpl_isqrt(root * root) == root);
        REQUIRE(lpl_isqrt(root * root + 2 * root) == root);
    }
    CHECK(sqrt(2.25_fx) == 1.5_fx);
    CHECK(sqrt(-1_fx) == 0_fx);
}

TEST_CASE("CORDIC agrees with the library's trigonometry") {
    Random random(3);
    for (uint32_t round = 0; round < 20'000; ++round) {
        const uint32_t angle = round < 8 ? round << 29 : static_cast<uint32_t>(random.next());
        const SinCos result = sin_cos({angle});
        const double radians = angle / turn * 2 * std::numbers::pi;
        REQUIRE(std::abs(result.sin.raw - std::sin(radians) * 65536) <= 1);
        REQUIRE(std::abs(result.cos.raw - std::cos(radians) * 65536) <= 1);

        const Fixed32 x{any_raw(random)};
        const Fixed32 y{any_raw(random)};
        const auto expected =
            static_cast<uint32_t>(std::llround(std::atan2(y.raw, x.raw) / (2 * std::numbers::pi) * turn));
        REQUIRE(std::abs(static_cast<int32_t>(lpl_atan2(y.raw, x.raw) - expected)) <= 1024);
    }
}

TEST_CASE("vectors and rotations follow the right-hand rule") {
    const auto near = [](Vec3 a, Vec3 b) { return length(a - b) < 0.001_fx; };
    const Vec3 x{1_fx, 0_fx, 0_fx};
    const Vec3 y{0_fx, 1_fx, 0_fx};
    const Vec3 z{0_fx, 0_fx, 1_fx};
    CHECK(cross(x, y) == z);
    CHECK(length({3000_fx, 0_fx, -4000_fx}) == 5000_fx);
    CHECK(near(normalized({0_fx, -7_fx, 0_fx}), Vec3{} - y));
    CHECK(normalized({}) == Vec3{});

    const Quat yaw = Quat::from_yaw({LPL_QUARTER_TURN});
    const Quat roll = Quat::about(z, {LPL_QUARTER_TURN});
    CHECK(near(yaw.rotate(z), x));
    CHECK(near(roll.rotate(x), y));
    CHECK(near(unpack(pack(yaw)).rotate(z), x));
}
