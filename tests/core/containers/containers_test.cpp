#include "core/containers/bitset.hpp"
#include "core/containers/growing_array.hpp"
#include "core/containers/index_table.hpp"
#include "core/containers/page_arena.hpp"

#include <catch2/catch.hpp>

#include <algorithm>
#include <map>
#include <set>
#include <span>

using namespace lpl;

TEST_CASE("the index allocator always gives the lowest free index") {
    Random random(1);
    IndexAllocator allocator(10'000);
    std::set<uint32_t> free;
    while (!allocator.full()) {
        const uint32_t expected = allocator.size();
        REQUIRE(allocator.acquire() == expected);
    }
    for (int round = 0; round < 20'000; ++round) {
        const uint32_t index = random.below(10'000);
        REQUIRE(allocator.in_use(index) != free.contains(index));
        if (random.below(2) == 0 && free.insert(index).second) {
            allocator.release(index);
        } else if (!free.empty() && random.below(3) != 0) {
            REQUIRE(allocator.acquire() == free.extract(free.begin()).value());
        }
    }
}

TEST_CASE("a bitset walks its members in order, and forgets them when cleared") {
    Random random(2);
    Bitset bits;
    bits.reserve(100'000);
    for (int round = 0; round < 5; ++round) {
        std::set<uint32_t> model;
        for (int change = 0; change < 500; ++change) {
            const uint32_t index = random.below(100'000) >> random.below(12);
            if (random.below(4) == 0) {
                bits.erase(index);
                model.erase(index);
            } else {
                REQUIRE(bits.insert(index) == model.insert(index).second);
            }
        }
        std::vector<uint32_t> walked;
        bits.for_each([&](uint32_t index) { walked.push_back(index); });
        REQUIRE(walked == std::vector(model.begin(), model.end()));
        bits.clear();
    }
}

TEST_CASE("the index table agrees with a map as it grows and shrinks") {
    Random random(3);
    IndexTable table;
    std::vector<uint64_t> keys;
    std::map<uint64_t, uint32_t> model;
    const auto key_of = [&](uint32_t index) { return keys[index]; };
    for (int round = 0; round < 30'000; ++round) {
        const uint64_t key = random.below(2000);
        const auto known = model.find(key);
        REQUIRE(table.find(key, key_of) == (known == model.end() ? no_index : known->second));
        if (known == model.end()) {
            keys.push_back(key);
            table.insert(model[key] = static_cast<uint32_t>(keys.size() - 1), key_of);
        } else {
            table.erase(key, key_of);
            model.erase(known);
        }
    }
}

TEST_CASE("the arena's blocks never overlap, and its holes are used again") {
    Random random(4);
    PageArena arena;
    REQUIRE(arena.reserve(size_t{1} << 30));
    std::map<std::byte*, size_t> blocks;
    size_t live_bytes = 0;
    size_t most_live_bytes = 0;
    for (int round = 0; round < 20'000; ++round) {
        if (blocks.size() > 200) {
            const auto victim = std::next(blocks.begin(), random.below(200));
            arena.release(victim->first, victim->second);
            live_bytes -= victim->second;
            blocks.erase(victim);
        }
        const size_t bytes = 1 + (random.below(200'000) >> random.below(8));
        const auto [block, added] = blocks.emplace(arena.allocate(bytes), bytes);
        REQUIRE(added);
        REQUIRE(
            (block == blocks.begin() || std::prev(block)->first + std::prev(block)->second <= block->first));
        REQUIRE((std::next(block) == blocks.end() || block->first + bytes <= std::next(block)->first));
        most_live_bytes = std::max(most_live_bytes, live_bytes += bytes);
    }
    CHECK(arena.high_water_bytes() < most_live_bytes * 3 / 2);
}

TEST_CASE("a full arena grows, moves no block, and uses the holes of each segment again") {
    PageArena arena;
    REQUIRE(arena.reserve(4096));
    std::vector<std::span<std::byte>> blocks;
    for (size_t bytes = 1000; bytes < size_t{8} << 20; bytes *= 3) {
        std::ranges::fill(blocks.emplace_back(arena.allocate(bytes), bytes),
                          static_cast<std::byte>(bytes % 251));
    }
    const size_t spanned_bytes = arena.high_water_bytes();
    for (const std::span<std::byte> block : blocks) {
        CHECK(std::ranges::count(block, static_cast<std::byte>(block.size() % 251)) == std::ssize(block));
        arena.release(block.data(), block.size());
    }
    arena.trim();
    for (const std::span<std::byte> block : blocks) {
        CHECK((arena.allocate(block.size()) == block.data()));
    }
    CHECK(arena.high_water_bytes() == spanned_bytes);
}

TEST_CASE("a growing array starts as zeros, and its elements never move") {
    constexpr uint32_t count = 2 * GrowingArray<uint32_t>::block_size + 1;
    GrowingArray<uint32_t> array;
    REQUIRE(array.reserve(UINT32_MAX));
    const uint32_t* first = &array[0];
    uint32_t wrong = 0;
    for (uint32_t index = 0; index < count; ++index) {
        array.grow_to(index);
        wrong += std::exchange(array[index], index) != 0 ? 1U : 0U;
    }
    for (uint32_t index = 0; index < count; ++index) {
        wrong += array[index] != index ? 1U : 0U;
    }
    CHECK(wrong == 0);
    CHECK(&array[0] == first);
}

TEST_CASE("a reservation that cannot be had says what to change") {
    const auto refused = Reservation::create(size_t{1} << 62);
    REQUIRE_FALSE(refused);
    CHECK_THAT(refused.error().message, Catch::Contains("world.max_entities"));
}
