#include "system/trial.hpp"

#include <catch2/catch.hpp>
#include <fmt/format.h>

#include <charconv>

using namespace lpl;

namespace {

// See GENERATE_SEEDS.
#ifdef LPL_TSAN
constexpr uint64_t usual_seeds = 1;
#else
constexpr uint64_t usual_seeds = 10;
#endif

// A run in which one of these never happened would pass and show nothing about it.
constexpr const char* must_happen[] = {
    // clang-format off
    "joins", "leaves", "timeouts", "replaced connections", "automatic reconnections", "messages answered",
    "messages to all", "views that converged", "fields compared", "rollbacks", "pages out", "pages in",
    "ticks that waited for a page", "checkpoints", "reloads", "refused reloads", "ctl spawn", "ctl despawn",
    "ctl pause", "ctl save", "ticks with load shed", "spawns refused by a full world", "clean stops",
    "crashes", "power cuts", "deaths in a write", "deaths in a start", "changes of rules",
    "ticks lost in the window", "refused writes", "holds for the journal", "holds for messages",
    "deaths while messages wait for a stuck disk", "returns of a disk that messages wait for",
    "effects dropped in a burst", "bytes of junk in frames", "uploads over a budget",
    "entities counted in memory", "entities counted in a page", "entities counted with an absent player",
    "entities counted in a player's record", "records that failed to load", "ticks that waited for a player",
    "hashes verified", "edits of the level", "damaged blocks", "changed builds after a recovery",
    "fixtures edited", "fixtures compared", "renamed fields", "looks at a pen in the background",
    "texts compared", "arrays compared", "hidden entities in range",
    // clang-format on
};

/// From "FIRST-LAST" or "SEED".
std::pair<uint64_t, uint64_t> seeds_in(std::string_view text) {
    const auto number = [](std::string_view digits) {
        uint64_t value = 0;
        const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
        INFO("LPL_SYSTEM_SEEDS must be SEED or FIRST-LAST");
        REQUIRE((error == std::errc{} && end == digits.end()));
        return value;
    };
    return {number(text.substr(0, text.find('-'))), number(text.substr(text.find('-') + 1))};
}

} // namespace

TEST_CASE("through every kind of trouble, clients converge, no entity is lost or doubled, and the replay "
          "verifies") {
    const char* const asked = std::getenv("LPL_SYSTEM_SEEDS");
    const auto [first, last] = asked != nullptr ? seeds_in(asked) : std::pair{uint64_t{1}, usual_seeds};
    REQUIRE(first <= last);
    std::map<std::string, uint64_t> exercised;
    for (uint64_t seed = first; seed <= last; ++seed) {
        INFO("LPL_SYSTEM_SEEDS=" << seed);
        const test::Findings findings = test::Trial(seed).run();
        INFO((first == last ? findings.story : "Run that seed alone for its story."));
        CHECK(fmt::format("{}", fmt::join(findings.faults, "\n")) == "");
        for (const auto& [what, count] : findings.exercised) {
            exercised[what] += count;
        }
    }
    if (asked != nullptr) {
        for (const auto& [what, count] : exercised) {
            fmt::print("{:>12} {}\n", count, what);
        }
    } else if (usual_seeds > 1) {
        for (const char* what : must_happen) {
            INFO("No seed had any " << what << ". Add seeds, or make that likelier.");
            CHECK(exercised[what] != 0);
        }
    }
}
