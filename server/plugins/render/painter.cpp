#include "render/painter.hpp"

#include <stb_easy_font.h>

#include <cmath>

namespace lpl::render {
namespace {

constexpr float line_width = 1.5F;
constexpr float font_height = 9;
constexpr size_t max_text_bytes = 256;

/// The font indexes a table with whatever it is given.
std::string in_font(std::string_view text) {
    std::string shown;
    for (const char character : text.substr(0, max_text_bytes)) {
        const auto byte = static_cast<uint8_t>(character);
        if (const bool continues_utf8 = (byte & 0xc0) == 0x80; !continues_utf8) {
            shown += byte >= ' ' && byte <= '~' ? character : '?';
        }
    }
    return shown;
}

/// The nearest whole number from 0 to `most`, also for what is not a number.
int pixel_within(float value, float most) {
    return value > 0 ? static_cast<int>(std::lrint(std::min(value, most))) : 0;
}

} // namespace

void Painter::label(vec2 foot, std::string_view words, Pixel colour) {
    const vec2 margin(4, 2);
    const vec2 extent = size_of(words);
    const vec2 corner = floor(foot - vec2(extent.x / 2, extent.y + margin.y));
    fill(corner - margin, corner + extent + margin, rgb(0x0b0e14, 170));
    text(corner, words, colour);
}

void ImagePainter::blend(int x, int y, Pixel colour, float coverage) {
    Pixel& pixel = image_.at(static_cast<uint32_t>(x), static_cast<uint32_t>(y));
    const auto share = static_cast<uint32_t>(static_cast<float>(colour >> 24) * coverage);
    Pixel mixed = rgb(0);
    for (uint32_t shift = 0; shift < 24; shift += 8) {
        mixed |= ((colour >> shift & 0xff) * share + (pixel >> shift & 0xff) * (255 - share) + 127) / 255
                 << shift;
    }
    pixel = mixed;
}

void ImagePainter::fill(vec2 low, vec2 high, Pixel colour) {
    for (int y = pixel_within(low.y, size().y); y < pixel_within(high.y, size().y); ++y) {
        for (int x = pixel_within(low.x, size().x); x < pixel_within(high.x, size().x); ++x) {
            blend(x, y, colour, 1);
        }
    }
}

void ImagePainter::line(vec2 from, vec2 to, Pixel colour) {
    const int along = std::abs(to.x - from.x) >= std::abs(to.y - from.y) ? 0 : 1;
    const int aside = 1 - along;
    if (from[along] > to[along]) {
        std::swap(from, to);
    }
    const float slope = (to[aside] - from[aside]) / (to[along] - from[along]);
    const float half = line_width / 2 * std::hypot(1.0F, slope);
    int at[2];
    for (at[along] = pixel_within(from[along], size()[along]);
         at[along] < pixel_within(to[along], size()[along]); ++at[along]) {
        const float middle = from[aside] + slope * (static_cast<float>(at[along]) + 0.5F - from[along]);
        for (at[aside] = pixel_within(middle - half - 0.5F, size()[aside]);
             at[aside] < pixel_within(middle + half + 0.5F, size()[aside]); ++at[aside]) {
            const auto edge = static_cast<float>(at[aside]);
            blend(at[0], at[1], colour,
                  std::clamp(std::min(edge + 1, middle + half) - std::max(edge, middle - half), 0.0F, 1.0F));
        }
    }
}

float ImagePainter::text_scale() const {
    return 1 + std::floor(size().y / 1000);
}

void ImagePainter::text(vec2 top_left, std::string_view text, Pixel colour) {
    struct Vertex {
        vec2 place;
        float unused[2];
    };
    constexpr size_t most_vertices_a_character = 64;
    std::string shown = in_font(text);
    std::vector<Vertex> quads(shown.size() * most_vertices_a_character);
    const int count = stb_easy_font_print(0, 0, shown.data(), nullptr, quads.data(),
                                          static_cast<int>(quads.size() * sizeof(Vertex)));
    for (size_t quad = 0; quad < static_cast<size_t>(count); ++quad) {
        fill(top_left + quads[4 * quad].place * text_scale(),
             top_left + quads[4 * quad + 2].place * text_scale(), colour);
    }
}

vec2 ImagePainter::size_of(std::string_view text) const {
    return vec2(stb_easy_font_width(in_font(text).data()), font_height) * text_scale();
}

} // namespace lpl::render
