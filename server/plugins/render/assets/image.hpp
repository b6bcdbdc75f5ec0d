#pragma once

#include "kit/result.hpp"
#include "kit/vectors.hpp"

#include <vector>

namespace lpl::render {

using namespace kit;

/// sRGB. In memory the bytes are red, green, blue and alpha.
using Pixel = uint32_t;

/// From 0xRRGGBB.
[[nodiscard]] constexpr Pixel rgb(uint32_t code, uint32_t alpha = 255) {
    return (code >> 16) | (code & 0xff00) | (code & 0xff) << 16 | alpha << 24;
}

[[nodiscard]] vec3 to_linear(Pixel pixel);
[[nodiscard]] Pixel from_linear(vec3 colour);

struct Image {
    /// Every Vulkan device can draw and sample this much.
    static constexpr uint32_t max_side = 4096;

    uint32_t width = 0;
    uint32_t height = 0;
    /// Row by row from the top.
    std::vector<Pixel> pixels{};

    void resize(uint32_t new_width, uint32_t new_height) {
        width = new_width;
        height = new_height;
        pixels.resize(size_t{width} * height);
    }
    [[nodiscard]] Pixel& at(uint32_t x, uint32_t y) { return pixels[size_t{y} * width + x]; }
    [[nodiscard]] Pixel at(uint32_t x, uint32_t y) const { return pixels[size_t{y} * width + x]; }
};

/// Averages the light of each 2 by 2 pixels. Sides are rounded down, but not to 0.
[[nodiscard]] Image halved(const Image& image);

/// It ignores transparency.
[[nodiscard]] Result<Image> decode_png(std::string_view bytes);
[[nodiscard]] std::string encode_png(const Image& image);

} // namespace lpl::render
