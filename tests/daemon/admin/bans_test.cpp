#include "core/host/clock.hpp"
#include "daemon/admin/bans.hpp"
#include "session/sessions.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

namespace {

struct JumpingClock final : Clock {
    [[nodiscard]] uint64_t now_ns() const override { return seconds * ns_per_second; }
    [[nodiscard]] uint64_t unix_seconds() const override { return start + seconds + ahead_seconds; }
    void sleep_until(uint64_t /*deadline_ns*/) override {}

    static constexpr uint64_t start = 1'800'000'000;
    static constexpr uint64_t day = 86'400;
    uint64_t seconds = 0;
    uint64_t ahead_seconds = 0;
};

Result<Report> outcome_of(const Pending<Result<Report>>& pending) {
    while (pending.get() == nullptr) {
        std::this_thread::yield();
    }
    return *pending.get();
}

} // namespace

TEST_CASE("a clock that is ahead for a moment erases no ban, and time that has truly passed does") {
    constexpr uint64_t day = JumpingClock::day;
    const bool ahead_at_start = GENERATE(false, true);
    const test::ScratchFolder folder;
    const std::string path = folder.path("bans.toml");
    JumpingClock clock;
    clock.ahead_seconds = ahead_at_start ? 1000 * day : 0;
    Bans bans(path, {{PlayerId{1}, {JumpingClock::start + 7 * day, "aimbot"}}}, clock);
    const auto is_listed = [&] { return outcome_of(bans.list()).value().to_text(false).contains("aimbot"); };
    const auto is_saved = [&] {
        REQUIRE(outcome_of(bans.add(PlayerId{2}, {})));
        REQUIRE(outcome_of(bans.remove(PlayerId{2})));
        return read_bans(path).value().contains(PlayerId{1});
    };
    for (const uint64_t seconds : {uint64_t{5}, 2 * day}) {
        clock.seconds = seconds;
        clock.ahead_seconds = 1000 * day;
        CHECK(!is_listed());
        CHECK(is_saved());
        clock.ahead_seconds = 0;
        CHECK(is_listed());
    }
    clock.seconds = 8 * day;
    CHECK(!is_listed());
    CHECK(!is_saved());
}

TEST_CASE("a full list of bans gives up only the one that ended first") {
    JumpingClock clock;
    BanList full;
    for (uint64_t player = 1; player <= Sessions::max_bans; ++player) {
        full[PlayerId{player}] = {JumpingClock::start + player};
    }
    Bans bans("", std::move(full), clock);
    clock.ahead_seconds = JumpingClock::day;
    REQUIRE(outcome_of(bans.add(PlayerId{0}, {})));
    clock.ahead_seconds = 0;
    CHECK(!outcome_of(bans.remove(PlayerId{1})));
    CHECK(outcome_of(bans.remove(PlayerId{2})));
}

TEST_CASE("bans are read as release 0.1 wrote them") {
    const test::ScratchFolder folder;
    folder.write("bans.toml",
                 R"(# Written by 'lplserverd ctl ban', and read at the start. 'until' is in Unix seconds.

[[ban]]
player = "7"

[[ban]]
player = "18446744073709551615"
until = 1800000000
reason = "said \"no\""
)");
    const BanList list = read_bans(folder.path("bans.toml")).value();
    REQUIRE(list.size() == 2);
    CHECK(list.at(PlayerId{7}).until_unix_seconds == Ban::forever);
    CHECK(list.at(PlayerId{UINT64_MAX}).until_unix_seconds == 1'800'000'000);
    CHECK(list.at(PlayerId{UINT64_MAX}).reason == "said \"no\"");
}
