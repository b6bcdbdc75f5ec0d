#include "level/import/model.hpp"

#include "proto/geometry/cooked_level.h"

#include <algorithm>
#include <cmath>

namespace lpl::import {
namespace {

constexpr uint64_t triangles_between_reports = 1 << 16;

Result<WideVec3> to_world(Point point, double range) {
    WideVec3 place;
    for (int axis = 0; axis < 3; ++axis) {
        if (!std::isfinite(point[axis])) {
            return fail(
                "a position is NaN or infinite (repair the mesh or its transform, and export it again)");
        }
        place[axis] = *to_q16(std::clamp(point[axis], -range, range), range);
    }
    return place;
}

} // namespace

Role role_of(std::string_view name) {
    // Editors number copies: "Spawn.001", "Spawn (2)", "Spawn3".
    name = name.substr(0, name.find_last_not_of("0123456789._-() ") + 1);
    std::string lower;
    std::string letters;
    for (const char byte : name) {
        lower += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte - 'A' + 'a') : byte;
        letters.append(byte == '_' || byte == '-' || byte == ' ' ? 0 : 1, lower.back());
    }
    constexpr std::string_view spawn_names[] = {"spawn",       "spawns",          "spawnpoint",
                                                "spawnpoints", "playerspawn",     "playerspawns",
                                                "playerstart", "infoplayerstart", "infoplayerdeathmatch"};
    if (std::ranges::find(spawn_names, letters) != std::end(spawn_names) || lower.ends_with("-spawn")) {
        return Role::spawn_point;
    }
    constexpr std::string_view marks[] = {"nocol", "nocollide", "nocollision", "noimp", "navmesh", "occonly"};
    for (std::string_view rest = lower; !rest.empty();) {
        const std::string_view word = rest.substr(0, rest.find_first_of("-_.$ "));
        if (std::ranges::find(marks, word) != std::end(marks) &&
            (word.starts_with("no") || (rest.size() < lower.size() && rest == word))) {
            return Role::not_solid;
        }
        rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    }
    return Role::solid;
}

Result<> ModelSink::expect(uint64_t triangles) {
    expected_ = triangles;
    if (triangles > limits_.triangles) {
        return fail("it has more than {} triangles, with its instances (export a simpler mesh for collision)",
                    limits_.triangles);
    }
    return {};
}

Result<> ModelSink::add_triangle(Point a, Point b, Point c) {
    const std::array placed{placement_(a), placement_(mirrored_ ? c : b), placement_(mirrored_ ? b : c)};
    std::array<WideVec3, 3> corners;
    for (size_t corner = 0; corner < 3; ++corner) {
        const Result<WideVec3> place = to_world(placed[corner], limits_.range_m);
        if (!place) {
            return std::unexpected(place.error());
        }
        corners[corner] = *place;
    }
    measure(placed);
    if (++triangles_ % triangles_between_reports == 0) {
        progress_(static_cast<double>(triangles_) / static_cast<double>(std::max(expected_, triangles_)));
    }
    return builder_.add_triangle(corners[0], corners[1], corners[2]);
}

Result<> ModelSink::add_spawn_point(Point feet) {
    return then(to_world(placement_(feet), limits_.range_m), [&](WideVec3 place) -> Result<> {
        if (!level_space.meets({place, place})) {
            return fail("a spawn point is outside the world (check the scale and position)");
        }
        if (spawn_points_.size() == LPL_LEVEL_MAX_SPAWN_POINTS) {
            return fail("it has more than {} spawn points (remove some)", int{LPL_LEVEL_MAX_SPAWN_POINTS});
        }
        spawn_points_.push_back(place);
        return {};
    });
}

void ModelSink::measure(const std::array<Point, 3>& corners) {
    constexpr double long_edge = 5;
    const Point first = corners[1] - corners[0];
    const Point second = corners[2] - corners[0];
    const Point normal = cross(first, second);
    long_triangles_ += std::max(dot(first, first), dot(second, second)) > long_edge * long_edge ? 1 : 0;
    upright_triangles_ += 100 * normal.y * normal.y < dot(normal, normal) ? 1 : 0;
    const auto [low, high] = std::minmax({corners[0].y, corners[1].y, corners[2].y});
    lowest_ = triangles_ == 0 ? low : std::min(lowest_, low);
    highest_ = triangles_ == 0 ? high : std::max(highest_, high);
}

bool ModelSink::seems_in_centimetres() const {
    // A landscape in metres also has long edges and great heights, but hardly an upright face.
    constexpr double tall = 150;
    return highest_ - lowest_ > tall && 4 * long_triangles_ > 3 * triangles_ &&
           20 * upright_triangles_ > triangles_;
}

} // namespace lpl::import
