#include "plugins/views/landscape.hpp"

#include "core/check.hpp"
#include "level/builder.hpp"
#include "plugin_host/adapter/picture_level.hpp"

#include <random>

namespace lpl::test {
namespace {

WideVec3 to_wide(kit::dvec3 place) {
    const kit::dvec3 raw = glm::round(place * double{LPL_FIXED_ONE});
    return {static_cast<int64_t>(raw.x), static_cast<int64_t>(raw.y), static_cast<int64_t>(raw.z)};
}

HeightField hills_at(kit::dvec3 centre) {
    constexpr uint32_t side = 49;
    HeightField field{to_wide(centre - kit::dvec3(48, 0, 48)), to_wide({96, 6, 96}), side, side, {}};
    for (uint32_t row = 0; row < side; ++row) {
        for (uint32_t column = 0; column < side; ++column) {
            field.samples.push_back(
                static_cast<uint16_t>(32'000 + 32'000 * std::sin(0.5 * column) * std::cos(0.3 * row)));
        }
    }
    return field;
}

} // namespace

void Landscape::add_plate(kit::dvec3 corner, kit::dvec3 first_side, kit::dvec3 second_side) {
    const kit::dvec3 opposite = corner + first_side + second_side;
    triangles.push_back({corner, corner + first_side, opposite});
    triangles.push_back({corner, opposite, corner + second_side});
}

std::shared_ptr<const lpl_picture_level> Landscape::level() const {
    LevelBuilder builder;
    for (const auto& [a, b, c] : triangles) {
        LPL_CHECK(builder.add_triangle(to_wide(a), to_wide(b), to_wide(c)).has_value());
    }
    LPL_CHECK(!hills || builder.add_terrain(hills_at(*hills)).has_value());
    LevelLayout layout{.ground = std::nullopt};
    if (ground) {
        layout.ground = Fixed32{static_cast<int32_t>(*ground * double{LPL_FIXED_ONE})};
    }
    return std::make_shared<const PictureLevel>(builder.build(layout).value());
}

Landscape ruins(kit::dvec3 centre) {
    std::mt19937 random(3);
    const auto within = [&](double half) {
        std::uniform_real_distribution part(-half, half);
        return kit::dvec3{part(random), part(random), part(random)};
    };
    Landscape made;
    made.hills = centre - kit::dvec3(0, 6, 0);
    for (int count = 0; count < 60; ++count) {
        const std::array parts{within(30) * kit::dvec3(1, 0.1, 1), within(5), within(5)};
        made.add_plate(centre + parts[0], parts[1], parts[2]);
    }
    return made;
}

} // namespace lpl::test
