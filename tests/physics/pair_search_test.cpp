#include "physics/cpu/pair_search.hpp"
#include "support/simd_targets.hpp"
#include "world/chunks/traits.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

TEST_CASE("the pair search agrees with brute force on random worlds") {
    const uint32_t seed = GENERATE(range(0U, 40U));
    CAPTURE(seed);
    Random random(seed);
    // In a throng, the sweep gives up.
    const bool throng = seed % 4 == 1;
    const uint32_t count = throng ? 900 : random.below(700) >> random.below(5);
    const uint32_t own_count = count - random.below(count / 4 + 1);
    // Some worlds are thin lines, and whole metres make many boxes touch exactly.
    constexpr int32_t widest = metres(600);
    const Triple<int32_t> extent{widest >> random.below(7), metres(20), widest >> random.below(7)};
    const int64_t snap = seed % 3 == 0 ? ~int64_t{0xffff} : ~int64_t{0};

    std::vector<Box> boxes(count);
    std::vector<uint32_t> layers(count);
    BoxColumns columns;
    columns.reset(count);
    for (uint32_t index = 0; index < count; ++index) {
        const int32_t largest = random.below(50) == 0 ? metres(200) : metres(3);
        for (int axis = 0; axis < 3; ++axis) {
            const int32_t range =
                !throng ? extent[axis] : int32_t{metres(1)} * (index % 8 == 0 ? 64 : 1) / 16;
            boxes[index].min[axis] = random.between(-range, range) & snap;
            boxes[index].max[axis] = boxes[index].min[axis] + (random.between(0, largest) & snap);
        }
        layers[index] = random.below(8) == 0 ? 0x00020002 : 0xffff0001;
        columns.set(index, boxes[index], {});
    }

    using Pairs = std::vector<std::pair<uint32_t, uint32_t>>;
    const auto accepts = [](uint32_t own, uint32_t foreign) { return (own + foreign) % 5 != 0; };
    const auto meet = [&](uint32_t a, uint32_t b) {
        return a != b && boxes[a].meets(boxes[b]) && layers_meet(layers[a], layers[b]);
    };
    Pairs all;
    std::vector<uint32_t> neighbours(count);
    for (uint32_t a = 0; a < count; ++a) {
        for (uint32_t b = a + 1; b < count; ++b) {
            neighbours[a] += meet(a, b);
            neighbours[b] += meet(a, b);
            if (meet(a, b) && a < own_count && (b < own_count || accepts(a, b))) {
                all.emplace_back(a, b);
            }
        }
    }

    test::for_each_simd_target([&] {
        PairList list;
        PairSearch().find(columns, {layers.data(), own_count, accepts}, list);
        Pairs found;
        std::vector<bool> marked(count);
        for (const auto [a, b] : list.pairs()) {
            if (a == b) {
                REQUIRE(neighbours[a] > crowded_neighbours);
                marked[a] = true;
            } else {
                found.emplace_back(std::min(a, b), std::max(a, b));
            }
        }
        std::ranges::sort(found);
        CHECK(std::ranges::includes(all, found));
        CHECK(found.size() <= size_t{count} * (crowded_neighbours + 1));
        // A pair may be left out only if the marks say why.
        Pairs missing;
        std::ranges::set_difference(all, found, std::back_inserter(missing));
        CHECK(std::ranges::all_of(missing,
                                  [&](auto pair) { return marked[pair.first] && marked[pair.second]; }));
    });
}

TEST_CASE("the work for boxes on one point is linear in their number") {
    constexpr uint32_t count = 20'000;
    BoxColumns columns;
    columns.reset(count);
    for (uint32_t index = 0; index < count; ++index) {
        columns.set(index, {{}, {metres(1), metres(1), metres(1)}}, {});
    }
    // With half of them another chunk's, the filter sees half of all pairs that the search comes to.
    const std::vector<uint32_t> layers(count, 0xffff0001);
    size_t asked = 0;
    const auto accepts = [&](uint32_t, uint32_t) { return ++asked != 0; };
    PairList list;
    PairSearch().find(columns, {layers.data(), count / 2, accepts}, list);
    CHECK(asked < size_t{200} * count);
    CHECK(list.pairs().size() == count);
}
