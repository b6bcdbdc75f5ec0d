#include "render/scene/tile_cache.hpp"

#include <cmath>

namespace lpl::render {
namespace {

/// A tile takes memory and time beside its faces, about as much as this many do.
constexpr size_t tile_overhead_faces = 8;

size_t cost_of(const TileMesh& mesh) {
    return mesh.faces().size() + tile_overhead_faces;
}

} // namespace

std::vector<lpl_picture_tile> tiles_near(const lpl_picture_level& level, dvec3 centre, double radius) {
    constexpr size_t usual_count = 256;
    const double place[] = {centre.x, centre.y, centre.z};
    std::vector<lpl_picture_tile> tiles(std::min(usual_count, level.tile_count));
    const size_t room = tiles.size();
    tiles.resize(level.find_tiles(&level, place, radius, tiles.data(), room));
    if (tiles.size() > room) {
        level.find_tiles(&level, place, radius, tiles.data(), tiles.size());
    }
    return tiles;
}

std::shared_ptr<const TileMesh> TileCache::mesh(const lpl_picture_level& level,
                                                const lpl_picture_tile& tile) {
    std::shared_ptr<const TileMesh>& held = meshes_[tile.hash];
    if (!held) {
        held = std::make_shared<const TileMesh>(level, tile);
        held_faces_ += cost_of(*held);
    }
    return held;
}

void TileCache::place(const lpl_picture_level& level, double range_m, dvec3 target, double near_m,
                      Stage& stage) {
    const Lens& lens = stage.lens;
    const auto away = [](const lpl_picture_tile& tile, dvec3 place) {
        return place - clamp(place, to_dvec3(tile.low), to_dvec3(tile.high));
    };
    const std::vector<lpl_picture_tile> tiles = tiles_near(level, lens.eye, range_m);
    std::vector<std::pair<double, const lpl_picture_tile*>> wanted;
    for (const lpl_picture_tile& tile : tiles) {
        if (length(away(tile, target) * dvec3(1, 0, 1)) <= near_m ||
            lens.may_see({lens.relative(to_dvec3(tile.low)), lens.relative(to_dvec3(tile.high))})) {
            wanted.emplace_back(length(away(tile, lens.eye)), &tile);
        }
    }
    std::ranges::sort(wanted);

    stage.tiles.clear();
    const dvec3 anchor = round(lens.eye) * dvec3(1, 0, 1);
    stage.level_anchor = lens.relative(anchor);
    size_t faces = 0;
    for (size_t index = 0; index < wanted.size() && faces < max_faces_; ++index) {
        const lpl_picture_tile& tile = *wanted[index].second;
        std::shared_ptr<const TileMesh> made = mesh(level, tile);
        faces += cost_of(*made);
        if (!made->faces().empty()) {
            stage.tiles.push_back({std::move(made), dvec3(tile.low[0], 0, tile.low[2]) - anchor});
        }
    }
    stage.scenery.has_level = stage.tiles.empty() ? 0 : 1;
    if (held_faces_ > 2 * max_faces_) {
        std::erase_if(meshes_, [&](const auto& entry) {
            const bool is_unused = entry.second.use_count() == 1;
            held_faces_ -= is_unused ? cost_of(*entry.second) : 0;
            return is_unused;
        });
    }
}

double TileCache::cast(const lpl_picture_level& level, dvec3 from, dvec3 direction, double max_distance_m) {
    const auto whole = static_cast<float>(max_distance_m);
    float max_distance = whole;
    for (const lpl_picture_tile& tile :
         tiles_near(level, from + direction * (max_distance_m / 2), max_distance_m / 2)) {
        max_distance =
            mesh(level, tile)->cast({from - dvec3(tile.low[0], 0, tile.low[2]), direction}, 0, max_distance);
    }
    return max_distance < whole ? max_distance : max_distance_m;
}

} // namespace lpl::render
