#pragma once

#include "render/stage.hpp"

namespace lpl::spectator {

using namespace render;

/// What shading needs to know of a point on a body or the level. SIMD code gathers its floats by index.
struct Surface {
    vec3 normal;
    vec3 albedo;
    float metallic;
    float roughness;
    /// 1 or 0.
    float is_level;
};

/// Rises toward the eye, and is linear in the image across any plane.
[[nodiscard]] inline float nearness_of(const Lens& lens, float depth) {
    return lens.has_perspective ? 1 / depth : -depth;
}

[[nodiscard]] inline float depth_of(const Lens& lens, float nearness) {
    return nearness_of(lens, nearness);
}

/// A part of an image that fits the first-level cache. The rasteriser or the ray tracer finds what each of
/// its samples sees, and then each is shaded once.
struct Tile {
    static constexpr int width = 64;
    static constexpr int height = 32;
    /// A vector may reach past the end of a row.
    static constexpr int stride = width + 16;
    /// Values of `seen`. Those that follow are indices in `surfaces`.
    static constexpr int32_t background = 0;
    static constexpr int32_t shadow = 1;

    [[nodiscard]] static size_t across(const Lens& lens) { return (lens.width + width - 1) / width; }
    [[nodiscard]] static size_t count(const Lens& lens) {
        return across(lens) * ((lens.height + height - 1) / height);
    }

    /// Tiles are numbered row by row. It has a sample for each pixel.
    void begin(const Lens& lens, size_t index) {
        left = static_cast<int>(index % across(lens)) * width;
        top = static_cast<int>(index / across(lens)) * height;
        thin_out(lens, 0);
        surfaces.assign(2, {});
    }
    void thin_out(const Lens& lens, int new_shift) {
        shift = new_shift;
        columns = (std::min(width, static_cast<int>(lens.width) - left) + step() - 1) >> shift;
        rows = (std::min(height, static_cast<int>(lens.height) - top) + step() - 1) >> shift;
    }
    [[nodiscard]] int step() const { return 1 << shift; }
    /// Where a sample lies in the image.
    [[nodiscard]] vec2 place(int column, int row) const {
        return vec2(left, top) + (vec2(column, row) + 0.5F) * static_cast<float>(step());
    }

    int left = 0;
    int top = 0;
    /// A sample stands for a square of pixels with a side of 2 to this power.
    int shift = 0;
    int columns = 0;
    int rows = 0;
    /// Whether `sunlit` and `openness` are set.
    bool is_traced = false;

    alignas(64) float nearness[height][stride]{};
    alignas(64) int32_t seen[height][stride]{};
    alignas(64) float sunlit[height][stride]{};
    alignas(64) float openness[height][stride]{};
    std::vector<Surface> surfaces;
};

/// Writes the tile's pixels.
void shade(const Tile& tile, const Stage& stage, Image& image);

} // namespace lpl::spectator
