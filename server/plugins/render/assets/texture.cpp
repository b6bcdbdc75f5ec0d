#include "render/assets/texture.hpp"

#include <cmath>

namespace lpl::render {
namespace {

/// `place` is from 0 to 1.
vec3 bilinear(const Image& image, vec2 place) {
    // One more than the texel's, so that it is never negative.
    const vec2 at = place * vec2(image.width, image.height) + 0.5F;
    const auto x = static_cast<uint32_t>(at.x);
    const auto y = static_cast<uint32_t>(at.y);
    const vec2 share = at - vec2(x, y);
    const uint32_t left = (x == 0 ? image.width : x) - 1;
    const uint32_t right = x == image.width ? 0 : x;
    const auto row = [&](uint32_t line) {
        return glm::mix(to_linear(image.at(left, line)), to_linear(image.at(right, line)), share.x);
    };
    return glm::mix(row((y == 0 ? image.height : y) - 1), row(y == image.height ? 0 : y), share.y);
}

/// Also for what is not a number.
float within(float value, float most) {
    return value > 0 ? std::min(value, most) : 0;
}

} // namespace

Texture::Texture(Image image) {
    levels_.push_back(std::move(image));
    while (levels_.back().pixels.size() > 1) {
        levels_.push_back(halved(levels_.back()));
    }
}

Texture Texture::placeholder() {
    Image image;
    image.resize(64, 64);
    for (uint32_t y = 0; y < image.height; ++y) {
        for (uint32_t x = 0; x < image.width; ++x) {
            image.at(x, y) = rgb((x / 16 + y / 16) % 2 == 0 ? 0xff00ff : 0x101010);
        }
    }
    return Texture(std::move(image));
}

vec3 Texture::sample(vec2 place, vec2 across, vec2 down) const {
    const vec2 size(levels_[0].width, levels_[0].height);
    across *= size;
    down *= size;
    const float level = within(0.5F * std::log2(std::max(dot(across, across), dot(down, down))),
                               static_cast<float>(levels_.size() - 1));
    place = {within(glm::fract(place.x), 1), within(glm::fract(place.y), 1)};
    const auto finer = static_cast<size_t>(level);
    const float share = level - static_cast<float>(finer);
    const vec3 colour = bilinear(levels_[finer], place);
    return share == 0 ? colour : glm::mix(colour, bilinear(levels_[finer + 1], place), share);
}

} // namespace lpl::render
