#include "level/import/importer.hpp"

#include "core/parsing/spelling.hpp"
#include "level/import/gltf/gltf.hpp"
#include "level/import/level_file.hpp"
#include "level/import/obj.hpp"
#include "proto/geometry/cooked_level.h"

#include <cstdlib>

namespace lpl::import {
namespace {

std::string folder_of(const std::string& path) {
    const size_t slash = path.rfind('/');
    return slash == std::string::npos ? "." : path.substr(0, slash + 1);
}

bool is_in_square(int64_t x, int64_t z) {
    return x >= 0 && x < LPL_TILE_SIDE && z >= 0 && z < LPL_TILE_SIDE;
}

} // namespace

void Importer::report(std::string_view work, double share) const {
    if (progress_) {
        progress_(work, share);
    }
}

Result<uint64_t> Importer::add(const MeshFile& mesh) {
    const std::string name = printable(mesh.path);
    const FileKind kind = kind_of(mesh.path);
    if (kind != FileKind::gltf && kind != FileKind::obj) {
        return fail("{}: a model must be a .glb, .gltf or .obj file ({})", name,
                    kind == FileKind::cooked                         ? "name a cooked level with 'level'"
                    : kind == FileKind::png || kind == FileKind::raw ? "put a height map in a [[terrain]]"
                                                                     : "export it as GLB");
    }
    const std::string work = "reading " + name;
    const auto progress = [&](double share) { report(work, share); };
    progress(0);
    const Point position{to_double(mesh.position.x), to_double(mesh.position.y), to_double(mesh.position.z)};
    ModelSink sink(builder_, Transform::of_yaw(position, mesh.yaw_degrees, mesh.scale), progress);
    const Result<> read = then(read_level_file(mesh.path), [&](const Bytes& bytes) {
        return kind == FileKind::obj ? read_obj(as_text(bytes), name, sink)
                                     : read_gltf(bytes, name, folder_of(mesh.path), sink);
    });
    if (!read) {
        return std::unexpected(read.error());
    }
    if (markers_.size() + sink.spawn_points().size() > LPL_LEVEL_MAX_SPAWN_POINTS) {
        return fail("{}: the level has more than {} spawn points (remove some)", name,
                    int{LPL_LEVEL_MAX_SPAWN_POINTS});
    }
    markers_.insert(markers_.end(), sink.spawn_points().begin(), sink.spawn_points().end());
    if (sink.seems_in_centimetres()) {
        hints_.push_back(fmt::format("{}: it seems to be in centimetres, and a level is in metres (give it "
                                     "scale = {:g} in a scene's [[mesh]])",
                                     name, mesh.scale.y / 100));
    }
    return sink.triangles() + sink.spawn_points().size();
}

Result<> Importer::add(const TerrainFile& terrain) {
    const std::string name = printable(terrain.path);
    const FileKind kind = kind_of(terrain.path);
    if (kind != FileKind::png && kind != FileKind::raw) {
        return fail("{}: a height map must be a .png, .r16, .r8 or .raw file ({})", name,
                    kind == FileKind::gltf || kind == FileKind::obj ? "put a model in a [[mesh]]"
                                                                    : "export it as a PNG of 16 bits");
    }
    report("reading " + name, 0);
    const uint64_t room = LevelBuilder::max_terrain_samples - counts().terrain_samples;
    const Result<Bytes> bytes = read_level_file(
        terrain.path, kind == FileKind::png ? max_file_bytes : 2 * LevelBuilder::max_terrain_samples);
    if (!bytes) {
        return std::unexpected(bytes.error());
    }
    RawFormat raw = terrain.raw;
    const std::string extension = extension_of(terrain.path);
    raw.sample_bytes = extension == ".r16" ? 2 : extension == ".r8" ? 1 : raw.sample_bytes;
    const Result<> added =
        then(kind == FileKind::png ? read_png_heights(*bytes, room) : read_raw_heights(*bytes, raw, room),
             [&](HeightField field) {
                 field.origin = terrain.position;
                 field.size = terrain.size;
                 return builder_.add_terrain(std::move(field));
             });
    return added ? added : fail("{}: {}", name, added.error().message);
}

Result<std::shared_ptr<const Level>> Importer::build() {
    return builder_.build({.ground = std::nullopt, .spawn_points = std::move(markers_)},
                          [&](double share) { report("cooking the level", share); });
}

Result<std::shared_ptr<const Level>> read_cooked_file(const std::string& path) {
    return then(read_level_file(path), [&](const Bytes& bytes) {
        Result<std::shared_ptr<const Level>> level = read_cooked(bytes);
        if (!level) {
            level = fail("{}: {} (make it again with `lplserverd level cook`)", printable(path),
                         level.error().message);
        }
        return level;
    });
}

LevelCounts count_level(const Level& level) {
    LevelCounts counts;
    // What crosses a border is in both tiles, and counts in the one that has its first corner.
    for (const lpl_tile* tile : level.tiles()) {
        const auto include = [&](WideVec3 in_tile) {
            const Box point{origin_of(*tile) + in_tile, origin_of(*tile) + in_tile};
            counts.bounds = counts.bounds ? counts.bounds->joined(point) : point;
        };
        for (uint32_t index = 0; index < tile->triangle_count; ++index) {
            lpl_triangle triangle;
            lpl_tile_triangle(tile, index, &triangle);
            counts.triangles +=
                is_in_square(triangle.corners[0][axis_x], triangle.corners[0][axis_z]) ? 1 : 0;
            for (const auto& [x, y, z] : triangle.corners) {
                include({x, y, z});
            }
        }
        for (const lpl_patch& patch : std::span(lpl_tile_patches(tile), tile->patch_count)) {
            const auto [x, y, z] = patch.origin;
            counts.triangles +=
                2 * uint64_t{patch.columns - (x < 0 ? 2 : 1)} * (patch.rows - (z < 0 ? 2 : 1));
            include({x, patch.min_y, z});
            include({x + int64_t{patch.spacing_x} * (patch.columns - 1), patch.max_y,
                     z + int64_t{patch.spacing_z} * (patch.rows - 1)});
        }
    }
    return counts;
}

Result<std::shared_ptr<const Level>> with_layout(std::shared_ptr<const Level> level, LevelLayout layout) {
    if (const LevelLayout& own = level->layout(); own.ground == layout.ground &&
                                                  own.fall_limit == layout.fall_limit &&
                                                  own.spawn_points == layout.spawn_points) {
        return level;
    }
    lpl_level tiles{};
    for (const lpl_tile* tile : level->tiles()) {
        void* const copy = std::malloc(tile->memory_bytes);
        if (copy == nullptr ||
            !lpl_level_insert(&tiles, static_cast<lpl_tile*>(std::memcpy(copy, tile, tile->memory_bytes)))) {
            lpl_level_free(&tiles);
            return fail("there is not enough memory for the level");
        }
    }
    return std::make_shared<const Level>(std::move(layout), tiles);
}

} // namespace lpl::import
