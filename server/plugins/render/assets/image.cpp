#include "render/assets/image.hpp"

#include <stb_image.h>
#include <stb_image_write.h>

#include <array>
#include <cmath>
#include <cstring>

namespace lpl::render {
namespace {

const std::array<float, 256> linear_of = [] {
    std::array<float, 256> table{};
    for (size_t level = 0; level < table.size(); ++level) {
        const float value = static_cast<float>(level) / 255;
        table[level] = value <= 0.04045F ? value / 12.92F : std::pow((value + 0.055F) / 1.055F, 2.4F);
    }
    return table;
}();

uint32_t level_of(float light) {
    const float value = light <= 0.0031308F ? light * 12.92F : 1.055F * std::pow(light, 1 / 2.4F) - 0.055F;
    return static_cast<uint32_t>(std::lrint(std::clamp(value, 0.0F, 1.0F) * 255));
}

} // namespace

vec3 to_linear(Pixel pixel) {
    return {linear_of[pixel & 0xff], linear_of[pixel >> 8 & 0xff], linear_of[pixel >> 16 & 0xff]};
}

Pixel from_linear(vec3 colour) {
    return rgb(level_of(colour.r) << 16 | level_of(colour.g) << 8 | level_of(colour.b));
}

Image halved(const Image& image) {
    Image half;
    half.resize(std::max(image.width / 2, 1U), std::max(image.height / 2, 1U));
    for (uint32_t y = 0; y < half.height; ++y) {
        for (uint32_t x = 0; x < half.width; ++x) {
            vec3 sum(0);
            for (uint32_t corner = 0; corner < 4; ++corner) {
                sum += to_linear(image.at(std::min(2 * x + corner % 2, image.width - 1),
                                          std::min(2 * y + corner / 2, image.height - 1)));
            }
            half.at(x, y) = from_linear(sum / 4.0F);
        }
    }
    return half;
}

Result<Image> decode_png(std::string_view bytes) {
    // The library would take a dozen other formats too.
    if (!bytes.starts_with("\x89PNG\r\n\x1a\n")) {
        return fail("it is not a PNG file");
    }
    const auto* data = reinterpret_cast<const stbi_uc*>(bytes.data());
    const auto length = static_cast<int>(bytes.size());
    int width = 0;
    int height = 0;
    if (stbi_info_from_memory(data, length, &width, &height, nullptr) == 0) {
        return fail("its header is damaged");
    }
    if (std::max(width, height) > int{Image::max_side}) {
        return fail("it is {} by {} pixels, and a side may have {}", width, height, Image::max_side);
    }
    stbi_uc* decoded = stbi_load_from_memory(data, length, &width, &height, nullptr, sizeof(Pixel));
    if (decoded == nullptr) {
        return fail("it is damaged or cut short");
    }
    Image image;
    image.resize(static_cast<uint32_t>(width), static_cast<uint32_t>(height));
    std::memcpy(image.pixels.data(), decoded, image.pixels.size() * sizeof(Pixel));
    stbi_image_free(decoded);
    for (Pixel& pixel : image.pixels) {
        pixel |= rgb(0);
    }
    return image;
}

std::string encode_png(const Image& image) {
    constexpr size_t channels = 3;
    std::string packed(image.pixels.size() * channels, '\0');
    for (size_t index = 0; index < image.pixels.size(); ++index) {
        std::memcpy(&packed[index * channels], &image.pixels[index], channels);
    }
    std::string bytes;
    stbi_write_png_to_func(
        [](void* out, void* data, int length) {
            static_cast<std::string*>(out)->append(static_cast<const char*>(data),
                                                   static_cast<size_t>(length));
        },
        &bytes, static_cast<int>(image.width), static_cast<int>(image.height), channels, packed.data(), 0);
    return bytes;
}

} // namespace lpl::render
