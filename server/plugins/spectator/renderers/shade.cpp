#include "spectator/renderers/tile.hpp"

#include <cstring>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectator/renderers/shade.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace lpl::spectator::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> floats;
constexpr hn::RebindToSigned<decltype(floats)> ints;
using Floats = hn::Vec<decltype(floats)>;
using Ints = hn::Vec<decltype(ints)>;
using Mask = hn::Mask<decltype(floats)>;

// GLSL's float and vec3, for as many pixels as a vector has lanes.

struct F {
    F() = default;
    HWY_INLINE F(Floats lanes) : all(lanes) {}
    HWY_INLINE F(float value) : all(hn::Set(floats, value)) {}

    Floats all;
};

struct V3 {
    V3() = default;
    HWY_INLINE V3(F first, F second, F third) : x(first), y(second), z(third) {}
    HWY_INLINE V3(const vec3& value) : x(value.x), y(value.y), z(value.z) {}

    F x, y, z;
};

// clang-format off
HWY_INLINE F operator+(F a, F b) { return hn::Add(a.all, b.all); }
HWY_INLINE F operator-(F a, F b) { return hn::Sub(a.all, b.all); }
HWY_INLINE F operator*(F a, F b) { return hn::Mul(a.all, b.all); }
HWY_INLINE F operator/(F a, F b) { return hn::Div(a.all, b.all); }
HWY_INLINE F min(F a, F b) { return hn::Min(a.all, b.all); }
HWY_INLINE F max(F a, F b) { return hn::Max(a.all, b.all); }
HWY_INLINE F abs(F a) { return hn::Abs(a.all); }
HWY_INLINE F sqrt(F a) { return hn::Sqrt(a.all); }
HWY_INLINE F fract(F a) { return a - hn::Floor(a.all); }
HWY_INLINE F mix(F a, F b, F share) { return a + (b - a) * share; }
HWY_INLINE F choose(Mask first, F a, F b) { return hn::IfThenElse(first, a.all, b.all); }

HWY_INLINE V3 operator+(const V3& a, const V3& b) { return {a.x + b.x, a.y + b.y, a.z + b.z}; }
HWY_INLINE V3 operator-(const V3& a, const V3& b) { return {a.x - b.x, a.y - b.y, a.z - b.z}; }
HWY_INLINE V3 operator*(const V3& a, const V3& b) { return {a.x * b.x, a.y * b.y, a.z * b.z}; }
HWY_INLINE V3 operator*(const V3& a, F b) { return {a.x * b, a.y * b, a.z * b}; }
HWY_INLINE F dot(const V3& a, const V3& b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
HWY_INLINE V3 mix(const V3& a, const V3& b, F share) { return a + (b - a) * share; }
// clang-format on

HWY_INLINE V3 choose(Mask first, const V3& a, const V3& b) {
    return {choose(first, a.x, b.x), choose(first, a.y, b.y), choose(first, a.z, b.z)};
}

#define SHADER HWY_INLINE
#define SCENERY const Scenery&
#include "render/shading.glsl"

struct Surfaces {
    V3 normal;
    V3 albedo;
    F metallic;
    F roughness;
};

/// Of each one's first float.
HWY_INLINE Ints offsets_of(Ints seen) {
    static_assert(sizeof(Surface) == 9 * sizeof(float));
    return hn::Add(hn::ShiftLeft<3>(seen), seen);
}

HWY_INLINE Surfaces gather(const Surface* surfaces, Ints seen) {
    if (const int32_t first = hn::GetLane(seen); hn::AllTrue(ints, hn::Eq(seen, hn::Set(ints, first)))) {
        const Surface& one = surfaces[first];
        return {one.normal, one.albedo, one.metallic, one.roughness};
    }
    const auto* all = reinterpret_cast<const float*>(surfaces);
    const Ints at = offsets_of(seen);
    return {{hn::GatherIndex(floats, all, at), hn::GatherIndex(floats, all + 1, at),
             hn::GatherIndex(floats, all + 2, at)},
            {hn::GatherIndex(floats, all + 3, at), hn::GatherIndex(floats, all + 4, at),
             hn::GatherIndex(floats, all + 5, at)},
            hn::GatherIndex(floats, all + 6, at),
            hn::GatherIndex(floats, all + 7, at)};
}

/// A vector of samples on its way through the passes below.
struct Work {
    Ints seen;
    Mask is_body;
    Mask is_solid;
    V3 direction;
    V3 to_eye;
    V3 position;
    F depth;
    F metres;
    Surfaces here;
    V3 light;
};

HWY_INLINE void locate(const Tile& tile, const Scenery& s, int column, int row, Work& work) {
    const vec2 first = tile.place(column, row);
    const F x = F(hn::Iota(floats, 0)) * static_cast<float>(tile.step()) + first.x;
    work.direction = ray_direction(s, x, first.y);
    const F stretch = sqrt(dot(work.direction, work.direction));
    work.to_eye = work.direction * (-1.0F / stretch);
    // Past the end of a row lies what other tiles left.
    work.seen = hn::IfThenElseZero(hn::FirstN(ints, static_cast<size_t>(tile.columns - column)),
                                   hn::Load(ints, &tile.seen[row][column]));
    work.is_body = hn::RebindMask(floats, hn::Gt(work.seen, hn::Set(ints, Tile::shadow)));
    work.is_solid = s.has_ground != 0 ? hn::Or(work.is_body, hn::Lt(work.direction.y.all, hn::Zero(floats)))
                                      : work.is_body;
    const F nearness = hn::Load(floats, &tile.nearness[row][column]);
    work.depth = s.perspective != 0 ? 1.0F / max(nearness, 1e-7F) : 0.0F - nearness;
    work.metres = work.depth * stretch;
    work.position = ray_origin(s, x, first.y) + work.direction * work.depth;
}

HWY_INLINE void add_ground(const Scenery& s, Work& work) {
    const bool has_ground = !hn::AllFalse(floats, hn::AndNot(work.is_body, work.is_solid));
    work.here = {vec3(0, 1, 0),
                 has_ground ? ground_albedo(s, work.position, work.direction, work.depth) : vec3(0), 0.0F,
                 s.ground_roughness};
}

HWY_INLINE void add_bodies(const Tile& tile, Work& work) {
    if (const Mask is_body = work.is_body; !hn::AllFalse(floats, is_body)) {
        const Surfaces body = gather(tile.surfaces.data(), work.seen);
        Surfaces& here = work.here;
        here = {choose(is_body, body.normal, here.normal), choose(is_body, body.albedo, here.albedo),
                choose(is_body, body.metallic, here.metallic),
                choose(is_body, body.roughness, here.roughness)};
    }
}

HWY_INLINE void rule_level(const Tile& tile, const Scenery& s, Work& work) {
    Surfaces& here = work.here;
    const F strength = level_ruling(here.normal) *
                       hn::GatherIndex(floats, &tile.surfaces.front().is_level, offsets_of(work.seen));
    if (const Mask is_ruled = hn::Gt(strength.all, hn::Zero(floats)); !hn::AllFalse(floats, is_ruled)) {
        here.albedo = choose(
            is_ruled, ruled(s, here.albedo, work.position, here.normal, work.direction, work.depth, strength),
            here.albedo);
    }
}

/// A sample of the sky has no place, and must still read within the shadow map.
HWY_INLINE Ints texel_of(F place) {
    return hn::Min(hn::Max(hn::ConvertTo(ints, place.all), hn::Zero(ints)), hn::Set(ints, shadow_texels - 2));
}

HWY_INLINE F mapped_sunlight(const Stage& stage, const Work& work) {
    constexpr int side = shadow_texels;
    const V3 place = shadow_place(stage.scenery, work.position, work.here.normal);
    const Ints at = hn::Add(hn::Mul(texel_of(place.z), hn::Set(ints, side)), texel_of(place.x));
    const float* heights = stage.shadow_map.data();
    return sunlit_share(stage.scenery, place, hn::GatherIndex(floats, heights, at),
                        hn::GatherIndex(floats, heights + 1, at), hn::GatherIndex(floats, heights + side, at),
                        hn::GatherIndex(floats, heights + side + 1, at));
}

HWY_INLINE void add_light(const Tile& tile, const Stage& stage, int column, int row, Work& work) {
    const Scenery& s = stage.scenery;
    if (hn::AllFalse(floats, work.is_solid)) {
        work.light = vec3(0);
        return;
    }
    const Surfaces& here = work.here;
    const F sunlit =
        tile.is_traced ? hn::Load(floats, &tile.sunlit[row][column])
        : !stage.shadow_map.empty()
            ? mapped_sunlight(stage, work)
            : choose(hn::RebindMask(floats, hn::Eq(work.seen, hn::Set(ints, Tile::shadow))), 0.0F, 1.0F);
    const F openness = tile.is_traced ? hn::Load(floats, &tile.openness[row][column])
                                      : usual_openness(s, work.position, here.normal);
    work.light =
        reflected(s, work.to_eye, here.normal, here.albedo, here.metallic, here.roughness, sunlit, openness);
}

HWY_INLINE void add_air(const Scenery& s, Work& work) {
    work.light = hazed(s, work.light, work.metres);
    if (!hn::AllTrue(floats, work.is_solid)) {
        work.light = choose(work.is_solid, work.light, sky(s, work.to_eye * -1.0F));
    }
}

HWY_INLINE Ints level_of(F value) {
    return hn::NearestInt((value * 255.0F).all);
}

HWY_INLINE void store(const V3& colour, Pixel* pixels) {
    const Ints low = hn::Or(level_of(colour.x), hn::ShiftLeft<8>(level_of(colour.y)));
    const Ints high =
        hn::Or(hn::ShiftLeft<16>(level_of(colour.z)), hn::Set(ints, static_cast<int32_t>(rgb(0))));
    hn::StoreU(hn::Or(low, high), ints, reinterpret_cast<int32_t*>(pixels));
}

} // namespace

// In short passes, so that the processor can overlap the divisions and roots of several vectors.
void shade_row(const Tile& tile, const Stage& stage, int row, Pixel* pixels) {
    const Scenery& scenery = stage.scenery;
    constexpr int lanes = static_cast<int>(hn::MaxLanes(floats));
    Work work[Tile::width / lanes];
    const int count = (tile.columns + lanes - 1) / lanes;
    for (int index = 0; index < count; ++index) {
        locate(tile, scenery, index * lanes, row, work[index]);
    }
    for (int index = 0; index < count; ++index) {
        add_ground(scenery, work[index]);
    }
    for (int index = 0; index < count; ++index) {
        add_bodies(tile, work[index]);
    }
    for (int index = 0; index < count && scenery.has_level != 0; ++index) {
        rule_level(tile, scenery, work[index]);
    }
    for (int index = 0; index < count; ++index) {
        add_light(tile, stage, index * lanes, row, work[index]);
    }
    for (int index = 0; index < count; ++index) {
        add_air(scenery, work[index]);
    }
    for (int index = 0; index < count; ++index) {
        store(on_screen(work[index].light), pixels + index * lanes);
    }
}

} // namespace lpl::spectator::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE

namespace lpl::spectator {

HWY_EXPORT(shade_row);

void shade(const Tile& tile, const Stage& stage, Image& image) {
    const auto left = static_cast<uint32_t>(tile.left);
    const uint32_t width = std::min<uint32_t>(Tile::width, image.width - left);
    Pixel pixels[Tile::stride];
    for (int row = 0; row < tile.rows; ++row) {
        HWY_DYNAMIC_DISPATCH(shade_row)(tile, stage, row, pixels);
        for (uint32_t x = width; tile.shift != 0 && x-- > 0;) {
            pixels[x] = pixels[x >> tile.shift];
        }
        const auto first = static_cast<uint32_t>(tile.top + (row << tile.shift));
        for (uint32_t y = first; y < std::min(first + static_cast<uint32_t>(tile.step()), image.height);
             ++y) {
            std::memcpy(&image.at(left, y), pixels, width * sizeof(Pixel));
        }
    }
}

} // namespace lpl::spectator

#endif
