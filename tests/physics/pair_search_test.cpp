#include "physics/cpu/pair_search.hpp"
#include "support/simd_targets.hpp"
#include "world/chunks/traits.hpp"

#include <catch2/catch.hpp>

using namespace lpl;

TEST_CASE("the pair search agrees with brute force on random worlds") {
    const uint32_t seed = GENERATE(range(0U, 40U));
    CAPTURE(seed);
    Random random(seed);
    const uint32_t count = random.below(700) >> random.below(5);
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
            boxes[index].min[axis] = random.between(-extent[axis], extent[axis]) & snap;
            boxes[index].max[axis] = boxes[index].min[axis] + (random.between(0, largest) & snap);
        }
        layers[index] = random.below(8) == 0 ? 0x00020002 : 0xffff0001;
        columns.set(index, boxes[index], {});
    }

    using Pairs = std::vector<std::pair<uint32_t, uint32_t>>;
    const auto without_crowded = [&](Pairs pairs) {
        std::vector<uint32_t> neighbours(count);
        for (const auto& [a, b] : pairs) {
            neighbours[a] += a != b;
            neighbours[b] += a != b;
        }
        std::erase_if(pairs, [&](auto pair) {
            return std::min(neighbours[pair.first], neighbours[pair.second]) > crowded_neighbours;
        });
        std::ranges::sort(pairs);
        return pairs;
    };
    const auto accepts = [](uint32_t own, uint32_t foreign) { return (own + foreign) % 5 != 0; };
    Pairs expected;
    for (uint32_t a = 0; a < own_count; ++a) {
        for (uint32_t b = a + 1; b < count; ++b) {
            if (boxes[a].meets(boxes[b]) && layers_meet(layers[a], layers[b]) &&
                (b < own_count || accepts(a, b))) {
                expected.emplace_back(a, b);
            }
        }
    }

    test::for_each_simd_target([&] {
        PairList list;
        PairSearch().find(columns, {layers.data(), own_count, accepts}, list);
        Pairs found;
        for (const Pair pair : list.pairs()) {
            found.emplace_back(std::min(pair.a, pair.b), std::max(pair.a, pair.b));
        }
        CHECK(without_crowded(found) == without_crowded(expected));
    });
}
