#pragma once

#include "render/assets/image.hpp"

namespace lpl::render {

/// An image that repeats, with its smaller copies. (0, 0) is its top left corner, and (1, 1) the opposite
/// one.
class Texture {
public:
    explicit Texture(Image image);
    /// What stands in for one that is broken: magenta and black squares.
    [[nodiscard]] static Texture placeholder();

    /// From the image itself down to one pixel.
    [[nodiscard]] const std::vector<Image>& levels() const { return levels_; }
    /// Filters trilinearly, given how far `place` moves from one pixel to the next in each direction.
    [[nodiscard]] vec3 sample(vec2 place, vec2 across, vec2 down) const;

private:
    std::vector<Image> levels_;
};

} // namespace lpl::render
