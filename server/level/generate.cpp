#include "level/generate.hpp"

#include "core/maths/random.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr int64_t sample_spacing = metres(2);

// A sum of plane waves of random direction, each about as steep as the others.
class Waves {
public:
    Waves(uint64_t seed, int32_t shortest, int32_t longest) {
        Random random(seed);
        for (Wave& wave : waves_) {
            wave = {sin_cos({static_cast<uint32_t>(random.next())}), random.between(shortest, longest),
                    static_cast<uint32_t>(random.next())};
        }
    }

    [[nodiscard]] int64_t at(int64_t x, int64_t z) const {
        int64_t height = 0;
        for (const Wave& wave : waves_) {
            const int64_t along = (x * wave.heading.sin.raw + z * wave.heading.cos.raw) >> LPL_FIXED_BITS;
            const auto phase = static_cast<uint32_t>(along % wave.length * (int64_t{1} << 32) / wave.length);
            height += int64_t{sin_cos({phase + wave.phase}).sin.raw} * wave.length / 256 >> LPL_FIXED_BITS;
        }
        return height;
    }

private:
    struct Wave {
        SinCos heading;
        int32_t length;
        uint32_t phase;
    };

    std::array<Wave, 6> waves_{};
};

// Lays triangles out around a place and a heading.
class Site {
public:
    Site(TriangleList& triangles, WideVec3 origin, Angle heading)
        : triangles_(triangles), origin_(origin), turn_(sin_cos(heading)) {}

    // A block from `near` to `far` along the heading, whose top runs from the one height to the other. Its
    // sides reach into the floor, and it has no front where `foot` is its top there.
    void add_block(int64_t half_width, int64_t near, int64_t far, int64_t foot, int64_t near_top,
                   int64_t far_top, bool has_back) {
        add_quad({-half_width, near_top, near}, {-half_width, far_top, far}, {half_width, far_top, far},
                 {half_width, near_top, near});
        add_quad({-half_width, foot, near}, {-half_width, near_top, near}, {half_width, near_top, near},
                 {half_width, foot, near});
        add_quad({-half_width, base, near}, {-half_width, base, far}, {-half_width, far_top, far},
                 {-half_width, near_top, near});
        add_quad({half_width, base, near}, {half_width, near_top, near}, {half_width, far_top, far},
                 {half_width, base, far});
        if (has_back) {
            add_quad({-half_width, base, far}, {half_width, base, far}, {half_width, far_top, far},
                     {-half_width, far_top, far});
        }
    }

    static constexpr int64_t base = -metres(1) / 2;

private:
    void add_quad(WideVec3 a, WideVec3 b, WideVec3 c, WideVec3 d) {
        for (const auto& [second, third] : {std::pair(b, c), std::pair(c, d)}) {
            if (a != second && a != third && second != third) {
                triangles_.push_back({place(a), place(second), place(third)});
            }
        }
    }

    [[nodiscard]] WideVec3 place(WideVec3 point) const {
        return origin_ + WideVec3{(point.x * turn_.cos.raw + point.z * turn_.sin.raw) >> LPL_FIXED_BITS,
                                  point.y,
                                  (point.z * turn_.cos.raw - point.x * turn_.sin.raw) >> LPL_FIXED_BITS};
    }

    TriangleList& triangles_;
    WideVec3 origin_;
    SinCos turn_;
};

void add_building(Site site, Random& random) {
    constexpr int64_t base = Site::base;
    const uint32_t kind = random.below(100);
    if (kind < 45) {
        const int64_t half_length = random.between(metres(2), metres(3));
        const int64_t height = random.between(metres(2), metres(4));
        site.add_block(metres(1) / 5, -half_length, half_length, base, height, height, true);
    } else if (kind < 65) {
        site.add_block(metres(1), -metres(3), metres(2), base, base, random.between(metres(1), metres(2)),
                       true);
    } else if (kind < 72) {
        constexpr int64_t rise = metres(1) / 5;
        constexpr int64_t run = metres(1) / 2;
        for (int64_t step = 0; step < 4; ++step) {
            site.add_block(metres(1), run * (step - 2), run * (step - 1), step == 0 ? base : rise * step,
                           rise * (step + 1), rise * (step + 1), step == 3);
        }
    }
}

} // namespace

HeightField generate_hills(uint64_t seed, uint32_t half_width_m) {
    const Waves waves(seed, metres(20), metres(120));
    const uint32_t side = half_width_m + 1;
    std::vector<int64_t> heights;
    heights.reserve(size_t{side} * side);
    for (uint32_t index = 0; index < side * side; ++index) {
        heights.push_back(waves.at(index % side * sample_spacing, index / side * sample_spacing));
    }
    uint64_t steepest = 1;
    for (size_t index = side; index < heights.size(); ++index) {
        if (index % side != 0) {
            const int64_t first = heights[index - side - 1];
            for (const int64_t third : {heights[index - 1], heights[index - side]}) {
                steepest =
                    std::max(steepest, length_squared(WideVec3{third - first, 0, heights[index] - third}));
            }
        }
    }
    const auto [lowest, highest] = std::ranges::minmax(heights);
    const int64_t range = std::max<int64_t>(highest - lowest, 1);
    constexpr int64_t steepest_rise = sample_spacing * 37'837 / LPL_FIXED_ONE; // tan 30 degrees
    const int64_t half_width = metres(half_width_m);
    HeightField field{{-half_width, 0, -half_width},
                      {2 * half_width, range * steepest_rise / lpl_isqrt(steepest), 2 * half_width},
                      side,
                      side,
                      {}};
    field.samples.resize(heights.size());
    std::ranges::transform(heights, field.samples.begin(), [&, base = lowest](int64_t height) {
        return static_cast<uint16_t>((height - base) * UINT16_MAX / range);
    });
    return field;
}

TriangleList generate_ruins(uint64_t seed, uint32_t half_width_m) {
    const Waves waves(seed, metres(15), metres(60));
    const int64_t half_width = metres(half_width_m);
    const auto vertex = [&](uint32_t column, uint32_t row) {
        Random random(seed, row, column);
        const int64_t x =
            column * sample_spacing - half_width + random.between(-metres(2) / 5, metres(2) / 5);
        const int64_t z = row * sample_spacing - half_width + random.between(-metres(2) / 5, metres(2) / 5);
        return WideVec3{x, waves.at(x, z) + random.between(-metres(1) / 10, metres(1) / 10), z};
    };
    TriangleList triangles;
    Random random(seed);
    std::vector<WideVec3> near;
    std::vector<WideVec3> far;
    for (uint32_t row = 0; row <= half_width_m; ++row) {
        std::swap(near, far);
        far.clear();
        for (uint32_t column = 0; column <= half_width_m; ++column) {
            far.push_back(vertex(column, row));
            if (row == 0 || column == 0) {
                continue;
            }
            const std::array quad{near[column - 1], far[column - 1], far[column], near[column]};
            const uint32_t first = random.below(2);
            triangles.push_back({quad[first], quad[first + 1], quad[first + 2]});
            triangles.push_back({quad[first], quad[first + 2], quad[(first + 3) % 4]});
            if (row % 4 == 2 && column % 4 == 2) {
                add_building({triangles, far[column], {static_cast<uint32_t>(random.next())}}, random);
            }
        }
    }
    return triangles;
}

} // namespace lpl
