#include "harness/harness.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::bench;

TEST_CASE("a summary gives the order statistics of its samples") {
    std::vector<uint64_t> samples_ns;
    for (uint64_t ms = 101; ms >= 1; --ms) {
        samples_ns.push_back(ms * 1'000'000);
    }
    samples_ns[0] = 1111'000'000;
    const Timing timing = summarise(samples_ns);
    CHECK(timing.min_ms == Approx(1));
    CHECK(timing.median_ms == Approx(51));
    CHECK(timing.mean_ms == Approx(61));
    CHECK(timing.p99_ms == Approx(100));
    CHECK(timing.spread == Approx(50.0 / 51));
    CHECK(timing.budget_share() == Approx(3.06));

    CHECK(summarise({1'000'000, 2'000'000}).median_ms == Approx(1.5));
    CHECK(summarise({3'000'000}).p99_ms == Approx(3));
}

TEST_CASE("contenders run the same ticks in turns, and the warm-up is not recorded") {
    std::string log;
    const auto contender = [&](char name) {
        return Contender{.before = [&log, name](uint64_t) { log += name; },
                         .step = [&log](uint64_t tick) -> Result<> {
                             log += std::to_string(tick);
                             return {};
                         },
                         .after_timed = [&log] { log += '*'; }};
    };
    const auto timings = measure(std::array{contender('a'), contender('b')},
                                 {.warmup_ticks = 2, .timed_ticks = 3, .block_ticks = 3});
    CHECK(timings.value().size() == 2);
    CHECK(log == "a0a1a2*b0b1b2*a3*a4*b3*b4*");
}

TEST_CASE("a step that fails ends the measurement, in the warm-up too") {
    const Contender failing{{}, [](uint64_t tick) -> Result<> { return fail("at tick {}", tick); }, {}};
    const auto timings = measure({&failing, 1}, {.warmup_ticks = 5, .timed_ticks = 5});
    REQUIRE_FALSE(timings);
    CHECK(timings.error().message == "at tick 0");
}

TEST_CASE("a failed check ends the run, even in the warm-up") {
    int steps = 0;
    Contender contender;
    contender.step = [&](uint64_t) -> Result<> {
        ++steps;
        return {};
    };
    contender.check = [&]() -> Result<> { return steps < 2 ? Result<>{} : fail("lost"); };
    const auto timings = measure({&contender, 1}, {.warmup_ticks = 5});
    REQUIRE_FALSE(timings);
    CHECK(timings.error().message == "lost");
    CHECK(steps == 2);
}
