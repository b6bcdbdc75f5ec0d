#pragma once

#include "core/maths/random.hpp"
#include "level/builder.hpp"
#include "lpl/level.h"
#include "tick/server_rig.hpp"

namespace lpl::testing {

inline constexpr NetworkConditions distant{.delay_ns = 75 * ns_per_ms};

inline void add_quad(LevelBuilder& builder, WideVec3 a, WideVec3 b, WideVec3 c, WideVec3 d) {
    LPL_CHECK(builder.add_triangle(a, b, c) && builder.add_triangle(a, c, d));
}

/// A level square at that height.
inline void add_floor(LevelBuilder& builder, double x, double y, double z, double width, double depth) {
    using test::point;
    add_quad(builder, point(x, y, z), point(x, y, z + depth), point(x + width, y, z + depth),
             point(x + width, y, z));
}

/// Small triangles high over one tile, which make it large and are in nobody's way. Each takes about 12
/// bytes.
inline void add_clutter(LevelBuilder& builder, int32_t tile_x, int32_t tile_z, uint32_t triangles) {
    Random random(triangles);
    const auto within = [&](int32_t low, int32_t high) {
        return int64_t{random.between(low * LPL_FIXED_ONE, high * LPL_FIXED_ONE)};
    };
    for (uint32_t index = 0; index < triangles; ++index) {
        const WideVec3 at{metres(int64_t{32} * tile_x) + within(1, 30), within(40, 50),
                          metres(int64_t{32} * tile_z) + within(1, 30)};
        LPL_CHECK(builder.add_triangle(at, at + test::point(0.5, 0, 0), at + test::point(0, 0.1, 0.5)));
    }
}

/// Rolling ground around the origin, under y = 0, with a sample every 2 m.
inline void add_hills(LevelBuilder& builder, int64_t half_width_m, int64_t half_depth_m) {
    HeightField field{{metres(-half_width_m), metres(-4), metres(-half_depth_m)},
                      {metres(2 * half_width_m), metres(3), metres(2 * half_depth_m)},
                      static_cast<uint32_t>(half_width_m + 1),
                      static_cast<uint32_t>(half_depth_m + 1),
                      {}};
    for (uint32_t row = 0; row < field.rows; ++row) {
        for (uint32_t column = 0; column < field.columns; ++column) {
            field.samples.push_back(
                static_cast<uint16_t>(32'000 + 16'000 * (std::sin(column * 0.55) + std::sin(row * 0.4))));
        }
    }
    LPL_CHECK(builder.add_terrain(std::move(field)));
}

inline std::shared_ptr<const Level> without_ground(LevelBuilder& builder) {
    return builder.build({.ground = std::nullopt}).value();
}

/// Players spawn around that place.
inline Scene scene_on(std::shared_ptr<const Level> level, WideVec3 spawn = {}) {
    Scene scene;
    scene.level = std::move(level);
    scene.spawn_areas.push_back({spawn, 1_fx, 1_fx});
    return scene;
}

inline lpl_level_info level_of(const VirtualClient& client) {
    lpl_level_info info = lpl_level_info_default();
    (void)lpl_client_level(client.handle, &info);
    return info;
}

/// Whether it holds every tile of the level, and no other.
inline bool holds_all(const VirtualClient& client, const Level& level) {
    size_t count = 0;
    lpl_tile_info tile = lpl_tile_info_default();
    for (size_t cursor = 0; lpl_client_next_tile(client.handle, &cursor, &tile); ++count) {
        if (const lpl_tile* real = level.find_tile(tile.x, tile.z);
            real == nullptr || real->hash != tile.hash) {
            return false;
        }
    }
    return count == level.tiles().size() && level_of(client).hash == level.hash();
}

inline bool holds_tile(const VirtualClient& client, int32_t x, int32_t z) {
    lpl_tile_info tile = lpl_tile_info_default();
    return lpl_client_find_tile(client.handle, x, z, &tile);
}

/// Runs until the client holds the server's whole level, or for a minute. Returns the seconds that it took.
inline double download(ServerRig& rig, const VirtualClient& client) {
    uint32_t ticks = 0;
    for (; ticks < 60 * tick_rate && !holds_all(client, rig.simulation->world().level()); ++ticks) {
        rig.run(1);
    }
    return static_cast<double>(ticks) / tick_rate;
}

} // namespace lpl::testing
