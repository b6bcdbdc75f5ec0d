#pragma once

#include "render/scene/tile_cache.hpp"

namespace lpl::render {

/// Makes Stage::shadow_map, for one camera. It is drawn on the CPU, so that both rasterisers read the same.
/// The level's part is kept until the camera has moved on, and only the bodies are drawn for each image.
class ShadowMapper {
public:
    /// The side of the square on which there are shadows, around the camera's target.
    [[nodiscard]] static double side_m(const Camera& camera);

    /// For a stage that has all else. `level_hash` is that of its tiles' level.
    void draw(const Camera& camera, uint64_t level_hash, Stage& stage);

private:
    struct Key {
        dvec3 corner{};
        double side_m = 0;
        uint64_t level_hash = 0;

        bool operator==(const Key&) const = default;
    };

    Key key_;
    std::vector<float> level_heights_;
};

} // namespace lpl::render
