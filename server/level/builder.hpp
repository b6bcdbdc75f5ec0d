#pragma once

#include "core/function_ref.hpp"
#include "level/level.hpp"

#include <array>
#include <deque>

namespace lpl {

/// Heights on a regular grid.
struct HeightField {
    /// The first sample's place, at a value of 0.
    WideVec3 origin;
    /// From the first sample to the last on x and z, and on y the height of a value of 65,535.
    WideVec3 size;
    /// Samples along x and along z.
    uint32_t columns = 0;
    uint32_t rows = 0;
    /// Rows run along +x, and follow each other along +z.
    std::vector<uint16_t> samples;
};

/// What has been given to a builder.
struct LevelCounts {
    /// The triangles of meshes and of height fields, the degenerate ones included.
    uint64_t triangles = 0;
    /// The triangles that had no area once their corners were on the lattice, and so were left out.
    uint64_t degenerate_triangles = 0;
    uint64_t terrain_samples = 0;
    /// Around all that was kept.
    std::optional<Box> bounds{};
};

/// Cooks a level. It uses integers only, so the same calls give the same level on every machine. An error
/// says what is wrong and what to do, and names no file.
class LevelBuilder {
public:
    static constexpr uint64_t max_mesh_triangles = 32'000'000;
    static constexpr uint32_t max_terrain_side = 16'385;
    static constexpr uint64_t max_terrain_samples = uint64_t{max_terrain_side} * max_terrain_side;

    /// Corners go to the nearest point of a lattice of 1/1024 m. The front is where they run anticlockwise.
    [[nodiscard]] Result<> add_triangle(WideVec3 a, WideVec3 b, WideVec3 c);
    [[nodiscard]] Result<> add_terrain(HeightField field);

    [[nodiscard]] const LevelCounts& counts() const { return counts_; }

    /// Empties the builder, but for its counts. `progress` is told the share that is done, from 0 to 1.
    [[nodiscard]] Result<std::shared_ptr<const Level>> build(LevelLayout layout,
                                                             FunctionRef<void(double)> progress);
    [[nodiscard]] Result<std::shared_ptr<const Level>> build(LevelLayout layout) {
        return build(std::move(layout), [](double) {});
    }

private:
    using Corners = std::array<WideVec3, 3>;

    /// A triangle in the coordinates of the tile that holds its lowest x and z.
    struct Kept {
        int32_t tile_x;
        int32_t tile_z;
        lpl_triangle triangle;
    };

    /// A triangle or a height field that reaches into a tile. Height fields are numbered after the triangles.
    struct Placement {
        uint64_t tile;
        uint32_t item;

        friend constexpr auto operator<=>(const Placement&, const Placement&) = default;
    };

    [[nodiscard]] Result<> keep(const Corners& corners);
    [[nodiscard]] Result<> place(const Kept& kept, const Box& bounds);
    void include(const Box& box);
    [[nodiscard]] Result<lpl_tile*> make_tile(std::span<const Placement> placed) const;

    LevelCounts counts_;
    uint64_t mesh_triangles_ = 0;
    std::deque<Kept> triangles_;
    std::vector<HeightField> terrains_;
    std::vector<Placement> placements_;
};

} // namespace lpl
