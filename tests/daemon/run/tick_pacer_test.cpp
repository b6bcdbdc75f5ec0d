#include "daemon/run/tick_pacer.hpp"

#include "core/maths/random.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

namespace {

/// Runs ticks that take no time until one has to sleep, and returns how many did not.
uint64_t ticks_due_now(TickPacer& pacer, const Clock& clock) {
    const uint64_t now_ns = clock.now_ns();
    uint64_t ticks = 0;
    while (pacer.wait() && clock.now_ns() == now_ns) {
        ++ticks;
    }
    return ticks;
}

class RestlessClock final : public Clock {
public:
    [[nodiscard]] uint64_t now_ns() const override { return now_ns_; }
    [[nodiscard]] uint64_t unix_seconds() const override { return 0; }
    void sleep_until(uint64_t deadline_ns) override { now_ns_ = std::min(deadline_ns, now_ns_ + ns_per_ms); }

private:
    uint64_t now_ns_ = 0;
};

} // namespace

TEST_CASE("an hour of uneven work ends on the hour to the nanosecond") {
    const uint32_t rate_hz = GENERATE(1, 7, 60, 144);
    SimulatedClock clock;
    clock.advance(12'345);
    TickPacer pacer(clock, rate_hz, 4);
    Random random(rate_hz);
    uint64_t ticks = 0;
    while (ticks < uint64_t{3600} * rate_hz && pacer.wait()) {
        ++ticks;
        clock.advance(random.below(static_cast<uint32_t>(pacer.period_ns())));
    }
    REQUIRE(pacer.wait());
    CHECK(clock.now_ns() == 12'345 + 3600 * ns_per_second);
    CHECK(pacer.skipped_ticks() == 0);
}

TEST_CASE("a stall is repaid up to the limit, and the rest is counted") {
    const auto [limit, stall_ms, due, skipped] = GENERATE(table<uint32_t, uint64_t, uint64_t, uint64_t>(
        {{4, 15, 1, 0}, {4, 35, 3, 0}, {4, 55, 5, 0}, {4, 65, 5, 1}, {4, 1005, 5, 95}, {0, 35, 1, 2}}));
    SimulatedClock clock;
    TickPacer pacer(clock, 100, limit);
    REQUIRE(pacer.wait());
    clock.advance(stall_ms * ns_per_ms);
    CHECK(ticks_due_now(pacer, clock) == due);
    CHECK(pacer.skipped_ticks() == skipped);
    CHECK(clock.now_ns() == (stall_ms + 5) * ns_per_ms); // back on the original grid
}

TEST_CASE("under lasting overload the debt stays bounded") {
    SimulatedClock clock;
    TickPacer pacer(clock, 100, 4);
    for (int tick = 0; tick < 1000 && pacer.wait(); ++tick) {
        clock.advance(20 * ns_per_ms);
    }
    const uint64_t due = ticks_due_now(pacer, clock);
    CHECK(due == 5);
    CHECK(1000 + due + pacer.skipped_ticks() == 2001);
}

TEST_CASE("a century of uptime does not overflow the schedule") {
    constexpr uint64_t seconds = uint64_t{100} * 365 * 86'400;
    SimulatedClock clock;
    TickPacer pacer(clock, 1000, 0);
    clock.advance(seconds * ns_per_second);
    CHECK(ticks_due_now(pacer, clock) == 1);
    CHECK(pacer.skipped_ticks() == seconds * 1000);
    CHECK(clock.now_ns() == seconds * ns_per_second + ns_per_ms);
}

TEST_CASE("waking early does not start a tick") {
    RestlessClock clock;
    TickPacer pacer(clock, 100, 4);
    REQUIRE(pacer.wait());
    int early_wakes = 0;
    while (!pacer.wait()) {
        ++early_wakes;
    }
    CHECK(early_wakes == 9);
    CHECK(clock.now_ns() == 10 * ns_per_ms);
}
