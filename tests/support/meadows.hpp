#pragma once

// Small levels that differ in known tiles, for tests of what an edit does.

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "level/builder.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "support/bodies.hpp"

namespace lpl::test {

/// Two triangles.
inline void add_panel(LevelBuilder& builder, WideVec3 corner, WideVec3 along, WideVec3 across) {
    LPL_CHECK(builder.add_triangle(corner, corner + along, corner + along + across));
    LPL_CHECK(builder.add_triangle(corner, corner + along + across, corner + across));
}

/// A level square around a point.
inline void add_deck(LevelBuilder& builder, WideVec3 centre, double side) {
    add_panel(builder, centre - point(side / 2, 0, side / 2), point(0, 0, side), point(side, 0, 0));
}

/// Terrain at y = 0 from -64 to 64 m on x and z, with a sample every 4 m. From 40 to 56 m on both, which is
/// inside the tile (1, 1), it is at the height `plateau`, of up to 64 m.
inline void add_meadow(LevelBuilder& builder, uint16_t plateau) {
    constexpr uint32_t side = 33;
    HeightField field{point(-64, 0, -64), point(128, 65'535 / 1024.0, 128), side, side,
                      std::vector<uint16_t>(size_t{side} * side)};
    for (size_t row = 26; row <= 30; ++row) {
        std::fill_n(&field.samples[row * side + 26], 5, static_cast<uint16_t>(plateau * 1024));
    }
    LPL_CHECK(builder.add_terrain(std::move(field)));
}

inline LevelLayout over_void() {
    return {.ground = std::nullopt, .fall_limit = {static_cast<int32_t>(metres(-40))}};
}

inline std::shared_ptr<const Level> meadow(uint16_t plateau, LevelLayout layout = over_void()) {
    LevelBuilder builder;
    add_meadow(builder, plateau);
    return builder.build(std::move(layout)).value();
}

/// Noise on the ground plane, out of everyone's way, that takes about two bytes a sample to store.
inline std::shared_ptr<const Level> badlands(uint64_t seed, uint32_t side = 17) {
    HeightField field{point(4000, 0, 4000), point(side - 1, 9, side - 1), side, side,
                      std::vector<uint16_t>(size_t{side} * side)};
    Random random(seed);
    std::ranges::generate(field.samples, [&] { return static_cast<uint16_t>(random.next()); });
    LevelBuilder builder;
    LPL_CHECK(builder.add_terrain(std::move(field)));
    return builder.build({}).value();
}

} // namespace lpl::test
