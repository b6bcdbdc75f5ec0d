#pragma once

#include "core/bytes.hpp"
#include "core/error.hpp"
#include "core/maths/geometry.hpp"
#include "proto/geometry/level.h"

#include <memory>

namespace lpl {

/// No point of a level lies outside this.
inline constexpr Box level_space{{metres(-16'000'000), LPL_LEVEL_BOTTOM, metres(-16'000'000)},
                                 {metres(16'000'000), LPL_LEVEL_TOP, metres(16'000'000)}};

/// All of a level but its triangles. The default is a bare ground plane at y = 0.
struct LevelLayout {
    /// The height of the ground plane, if there is one.
    std::optional<Fixed32> ground = Fixed32{};
    /// A body whose centre is under this has fallen out of the world.
    Fixed32 fall_limit{LPL_LEVEL_BOTTOM};
    /// Where players' feet appear, in a scene with no spawn areas.
    std::vector<WideVec3> spawn_points{};
};

/// The geometry that never moves: triangles and height fields in tiles, and the ground plane. It is no part
/// of the entities, and cannot change, so any thread may read it. A world changes level by taking another.
class Level {
public:
    /// Takes the tiles, and leaves `tiles` empty.
    Level(LevelLayout layout, lpl_level& tiles);
    Level(const Level&) = delete;
    Level& operator=(const Level&) = delete;
    ~Level();

    /// A ground plane at y = 0 and nothing else. Its hash is 0.
    [[nodiscard]] static const std::shared_ptr<const Level>& flat();
    /// A level with no tiles.
    [[nodiscard]] static std::shared_ptr<const Level> bare(LevelLayout layout);

    /// Covers the layout and the tiles, and is the same on every machine.
    [[nodiscard]] uint64_t hash() const { return hash_; }
    [[nodiscard]] const LevelLayout& layout() const { return layout_; }
    /// The height under which no dynamic body can be: the ground's, or else the bottom of the world.
    [[nodiscard]] int32_t floor() const { return layout_.ground ? layout_.ground->raw : LPL_LEVEL_BOTTOM; }

    [[nodiscard]] bool empty() const { return tiles_.empty(); }
    /// By z, and then by x.
    [[nodiscard]] std::span<const lpl_tile* const> tiles() const { return tiles_; }
    /// Null where the level has nothing.
    [[nodiscard]] const lpl_tile* find_tile(int32_t x, int32_t z) const {
        return lpl_level_find(&table_, x, z);
    }
    [[nodiscard]] const lpl_level& table() const { return table_; }
    /// Around the squares of all tiles, and the heights of what is in them. It is zero in an empty level.
    [[nodiscard]] const Box& bounds() const { return bounds_; }

    [[nodiscard]] size_t memory_bytes() const;

private:
    LevelLayout layout_;
    lpl_level table_;
    std::vector<const lpl_tile*> tiles_;
    Box bounds_;
    uint64_t hash_ = 0;
};

/// The tile's lower corner, from which its x and z count.
[[nodiscard]] constexpr WideVec3 origin_of(const lpl_tile& tile) {
    return {int64_t{tile.x} * LPL_TILE_SIDE, 0, int64_t{tile.z} * LPL_TILE_SIDE};
}

/// Appends what lpl_tile_decode() reads.
void append_tile(const lpl_tile& tile, Bytes& bytes);

/// The level in the format of proto/geometry/cooked_level.h.
[[nodiscard]] Bytes write_cooked(const Level& level);
/// The error says what is wrong with "it", and names no file.
[[nodiscard]] Result<std::shared_ptr<const Level>> read_cooked(ByteView bytes);

} // namespace lpl
