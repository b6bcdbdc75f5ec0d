#include "sim/tiers/map.hpp"
#include "support/bodies.hpp"

#include <catch2/catch.hpp>

#include <map>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr int64_t cell_side = int64_t{1} << TierMap::cell_shift;

// The rule for one cell, written out.
Tier expected_tier(WideVec3 corner, Tier before, std::span<const WideVec3> observers, TierRadii radii) {
    const auto within = [&](uint32_t radius_m, bool had) {
        const int64_t radius = metres(radius_m + (had ? TierMap::hysteresis_m : 0));
        return std::ranges::any_of(observers, [&](WideVec3 observer) {
            const int64_t x = std::clamp(observer.x, corner.x, corner.x + cell_side - 1) - observer.x;
            const int64_t z = std::clamp(observer.z, corner.z, corner.z + cell_side - 1) - observer.z;
            return x * x + z * z <= radius * radius;
        });
    };
    if (within(radii.active_m, before == Tier::active)) {
        return Tier::active;
    }
    return within(radii.background_m, before != Tier::hibernated) ? Tier::background : Tier::hibernated;
}

bool is_listed(const TierMap& map, WideVec3 position) {
    return std::ranges::any_of(map.changes(), [&](const TierMap::Change& change) {
        return change.coord == TierMap::tile_at(position) &&
               (change.cells & TierMap::square_around(position, TierMap::cell_shift)) != 0;
    });
}

} // namespace

TEST_CASE("the tier map and its list of changes agree with brute force as observers move") {
    const WideVec3 centre = GENERATE(point(0, 0, 0), point(-15'999'488, 0, 15'999'488));
    Random random(1);
    const auto within = [&](int range_m) {
        const auto range = static_cast<int32_t>(metres(range_m));
        return WideVec3{random.between(-range, range), 0, random.between(-range, range)};
    };
    TierMap map;
    std::vector<WideVec3> observers;
    std::map<std::pair<int, int>, Tier> tiers;
    std::map<Tier, int> seen;
    int wrong = 0;
    for (int round = 0; round < 20; ++round) {
        observers.resize(round == 19 ? 0 : 1 + random.below(4), centre + within(60));
        for (WideVec3& observer : observers) {
            observer = observer + within(12);
        }
        TierRadii radii{.active_m = 40 + random.below(20)};
        radii.background_m = radii.active_m + random.below(80);
        map.recompute(observers, radii);
        for (int z = -28; z < 28; ++z) {
            for (int x = -28; x < 28; ++x) {
                const WideVec3 corner = centre + WideVec3{x * cell_side, 0, z * cell_side};
                Tier& tier = tiers.try_emplace({x, z}, Tier::hibernated).first->second;
                const Tier before = std::exchange(tier, expected_tier(corner, tier, observers, radii));
                wrong += map.at(corner) != tier || is_listed(map, corner) != (tier != before);
                ++seen[tier];
            }
        }
    }
    CHECK(wrong == 0);
    CHECK(seen.size() == 3);
    CHECK(map.tiles().empty());
}

TEST_CASE("a crowd's tier map agrees with brute force, and each tile that is away is asked about once") {
    const int spread_m = GENERATE(50, 200);
    const TierRadii radii = GENERATE(TierRadii{16, 16}, TierRadii{48, 64}, TierRadii{170, 230});
    constexpr TierMap::TileCoord away{0, -1};
    Random random(2);
    const auto within = [&](int range_m) {
        const auto range = static_cast<int32_t>(metres(range_m));
        return WideVec3{random.between(-range, range), 0, random.between(-range, range)};
    };
    std::vector<WideVec3> observers(60);
    for (WideVec3& observer : observers) {
        observer = within(spread_m);
    }
    TierMap map;
    std::map<std::pair<int, int>, Tier> tiers;
    int wrong = 0;
    for (int round = 0; round < 6; ++round) {
        for (WideVec3& observer : observers) {
            observer = observer + within(8);
        }
        // Exactly a radius from the nearest point of a cell.
        observers[0] = point(-256, 0, 16 * round);
        observers[1] = point(10, 0, -10);
        int asked = 0;
        map.recompute(observers, radii, [&](TierMap::TileCoord tile) {
            asked += tile == away;
            return tile == away;
        });
        CHECK(asked == 1);
        for (int z = -24; z < 24; ++z) {
            for (int x = -34; x < 24; ++x) {
                const WideVec3 corner{x * cell_side, 0, z * cell_side};
                Tier& tier = tiers.try_emplace({x, z}, Tier::hibernated).first->second;
                const Tier before = tier;
                if (TierMap::tile_at(corner) != away) {
                    tier = expected_tier(corner, before, observers, radii);
                }
                wrong += map.at(corner) != tier || is_listed(map, corner) != (tier != before);
            }
        }
    }
    CHECK(wrong == 0);
}

TEST_CASE("the tier map's hash follows its cells, not the order of the observers") {
    const auto hash_of = [](const std::vector<WideVec3>& observers) {
        TierMap map;
        map.recompute(observers, {});
        return map.hash();
    };
    const WideVec3 near = point(3, 0, 3);
    const WideVec3 far = point(900, 0, -40);
    CHECK(hash_of({near, far}) == hash_of({far, near, far}));
    CHECK(hash_of({near, far}) != hash_of({near}));
    CHECK(hash_of({near}) != hash_of({near + point(128, 0, 0)}));
}

TEST_CASE("a chunk's square has its own cells of a tile") {
    CHECK(TierMap::square_around(point(-1, 0, -1), TierMap::cell_shift) == uint64_t{1} << 63);
    CHECK(TierMap::square_around(point(50, 0, 17), TierMap::cell_shift + 1) == 0x0c0c);
    CHECK(TierMap::square_around(point(64, 0, 64), TierMap::cell_shift + 2) == 0xf0f0f0f000000000);
    CHECK(TierMap::square_around(point(64, 0, 64), TierMap::tile_shift + 1) == ~uint64_t{0});
}
