#include "core/maths/random.hpp"
#include "sim/game/tables.hpp"

#include <catch2/catch.hpp>

#include <set>

using namespace lpl;

TEST_CASE("a table's keys are in order after each change, and an undo leaves no trace") {
    const std::string name = "scores";
    Tables tables({&name, 1}, UINT32_MAX);
    std::set<uint64_t> model;
    Random random(7);
    for (uint32_t round = 0; round < 60; ++round) {
        const bool is_undone = round % 3 == 0;
        const uint64_t hash = tables.hash();
        for (int change = 0; change < 200; ++change) {
            const uint64_t key = random.below(1200);
            // The table fills, and then drains.
            const Update how = random.below(20) < (round < 20 ? 2U : 19U) ? Update::erase : Update::add;
            if (is_undone) {
                tables.update_provisionally(0, key, how, 1);
                continue;
            }
            tables.update(0, key, how, 1);
            if (how == Update::erase) {
                model.erase(key);
            } else {
                model.insert(key);
            }
        }
        tables.undo_to(0);
        REQUIRE((!is_undone || tables.hash() == hash));
        const uint64_t first = random.below(600);
        std::vector<uint64_t> walked;
        tables.walk(0, first, [&](uint64_t key) {
            walked.push_back(key);
            return true;
        });
        REQUIRE(walked == std::vector(model.lower_bound(first), model.end()));
        REQUIRE(tables.size() == model.size());
    }
}
