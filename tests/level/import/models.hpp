#pragma once

// Small models for the tests to write, and ways to look at what comes of them.

#include "level/cast.hpp"
#include "level/import/importer.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

#include <algorithm>

namespace lpl::test {

using import::Point;

inline WideVec3 place_at(double x, double y, double z) {
    return {*to_q16(x, 1e9), *to_q16(y, 1e9), *to_q16(z, 1e9)};
}

struct Imported {
    /// Empty if it loaded.
    std::string error;
    std::shared_ptr<const Level> level{};
    LevelCounts counts{};
    std::vector<std::string> hints{};
};

template <class File>
Imported import_file(const File& file) {
    import::Importer importer;
    if (const auto added = importer.add(file); !added) {
        return {added.error().message};
    }
    return {"", importer.build().value(), importer.counts(), importer.hints()};
}

inline Imported import_model(std::string_view name, std::string_view bytes) {
    const ScratchFolder folder;
    return import_file(import::MeshFile{folder.write(name, bytes)});
}

inline Imported loaded(Imported imported) {
    INFO(imported.error);
    REQUIRE(imported.error.empty());
    return imported;
}

/// One line that names the file and the cause, and ends in a remedy.
inline void check_refusal(const std::string& error, const std::string& file, const std::string& cause) {
    CHECK_THAT(error, Catch::Contains(file) && Catch::Contains(cause) && Catch::EndsWith(")") &&
                          !Catch::Contains("\n"));
}

/// The areas of the triangles that face up, and of those that face down, as seen from above.
inline std::pair<double, double> areas_from_above(const Level& level) {
    std::pair<double, double> areas;
    for (const lpl_tile* tile : level.tiles()) {
        lpl_tile_draw(
            tile,
            [](void* user, const float corners[3][3], bool) {
                const auto way = [&](int corner, int axis) {
                    return double{corners[corner][axis]} - corners[0][axis];
                };
                const double area = (way(1, axis_z) * way(2, axis_x) - way(1, axis_x) * way(2, axis_z)) / 2;
                auto& [up, down] = *static_cast<std::pair<double, double>*>(user);
                (area > 0 ? up : down) += std::abs(area);
            },
            &areas);
    }
    return areas;
}

/// Of the highest triangle there.
inline std::optional<double> top_at(const Level& level, double x, double z) {
    const auto impact = cast_level(level, place_at(x, 1000, z), {}, {{}, -2000_fx, {}});
    return impact ? std::optional(1000 - 2000 * static_cast<double>(impact->when.part) /
                                             static_cast<double>(impact->when.whole))
                  : std::nullopt;
}

/// OBJ text for a rectangle that faces up.
inline std::string obj_floor(double x0, double z0, double x1, double z1, double y) {
    return fmt::format("v {0} {4} {1}\nv {0} {4} {3}\nv {2} {4} {3}\nv {2} {4} {1}\nf -4 -3 -2 -1\n", x0, z0,
                       x1, z1, y);
}

/// OBJ text for a box, whose faces look out, or else in.
inline std::string obj_box(Point min, Point max, bool inward = false) {
    std::string text;
    for (int corner = 0; corner < 8; ++corner) {
        text += fmt::format("v {} {} {}\n", ((corner & 1) != 0 ? max : min).x,
                            ((corner & 2) != 0 ? max : min).y, ((corner & 4) != 0 ? max : min).z);
    }
    for (const auto& [a, b, c, d] : std::array<std::array<int, 4>, 6>{
             {{0, 4, 6, 2}, {1, 3, 7, 5}, {0, 1, 5, 4}, {2, 6, 7, 3}, {0, 2, 3, 1}, {4, 5, 7, 6}}}) {
        text += fmt::format("f {} {} {} {}\n", a - 8, (inward ? d : b) - 8, c - 8, (inward ? b : d) - 8);
    }
    return text;
}

template <class Value>
std::string bytes_of(const std::vector<Value>& values) {
    return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Value)};
}

} // namespace lpl::test
