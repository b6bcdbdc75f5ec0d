#include "spectator/renderers/rasteriser.hpp"

#include "spectator/renderers/coverage.hpp"

namespace lpl::spectator {
namespace {

int shift_for(const Tile& tile, const Lens& lens, vec2 gaze) {
    const vec2 point = gaze * vec2(lens.width, lens.height);
    const vec2 corner(tile.left, tile.top);
    const float away = distance(point, clamp(point, corner, corner + vec2(Tile::width, Tile::height))) /
                       static_cast<float>(lens.height);
    return away > 0.5F ? 2 : away > 0.25F ? 1 : 0;
}

} // namespace

Rasteriser::Rasteriser(unsigned threads)
    : workers_(threads), slices_(threads == 1 ? 1 : 2 * threads), workspaces_(threads) {}

// Each slice has about as many faces, and they keep the stage's order.
void Rasteriser::outline(const Stage& stage, size_t slice) {
    size_t total = 0;
    for (const Batch& batch : stage.batches) {
        total += batch.instances.size() * batch.mesh->faces.size();
    }
    for (const PlacedTile& tile : stage.tiles) {
        total += tile.mesh->clusters().size() * TileMesh::cluster_faces;
    }
    size_t before = 0;
    // This slice's part of the next `count` items, which have `faces` each.
    const auto take = [&](size_t count, size_t faces) {
        const auto start_of = [&](size_t index) {
            return std::min((std::max(total * index / slices_.size(), before) - before) / faces, count);
        };
        const std::pair part(start_of(slice), start_of(slice + 1));
        before += count * faces;
        return part;
    };
    slices_[slice].begin(stage);
    for (const Batch& batch : stage.batches) {
        const auto [first, last] = take(batch.instances.size(), batch.mesh->faces.size());
        slices_[slice].add(batch, std::span(batch.instances).subspan(first, last - first));
    }
    for (const PlacedTile& tile : stage.tiles) {
        const auto [first, last] = take(tile.mesh->clusters().size(), TileMesh::cluster_faces);
        slices_[slice].add(tile, first, last);
    }
}

// Each sample of a facet that varies gets a surface of its own.
void Rasteriser::add_details(const Stage& stage, Workspace& workspace) {
    if (std::ranges::none_of(workspace.polygons,
                             [](const Polygon* polygon) { return polygon->facet.varies(); })) {
        return;
    }
    Tile& tile = workspace.tile;
    workspace.details.assign(workspace.polygons.size(), std::nullopt);
    for (int row = 0; row < tile.rows; ++row) {
        for (int column = 0; column < tile.columns; ++column) {
            int32_t& seen = tile.seen[row][column];
            const auto index = static_cast<size_t>(seen - Tile::shadow - 1);
            if (seen <= Tile::shadow || !workspace.polygons[index]->facet.varies()) {
                continue;
            }
            std::optional<FacetDetail>& detail = workspace.details[index];
            if (!detail) {
                detail.emplace(workspace.polygons[index]->facet);
            }
            seen = static_cast<int32_t>(tile.surfaces.size());
            tile.surfaces.push_back(detail->at(stage.lens.ray(tile.place(column, row)),
                                               depth_of(stage.lens, tile.nearness[row][column]),
                                               stage.scenery));
        }
    }
}

Result<> Rasteriser::draw(const Stage& stage, Image& image) {
    image.resize(stage.lens.width, stage.lens.height);
    workers_.parallel_for(slices_.size(), [&](size_t slice, unsigned) { outline(stage, slice); });
    constexpr float farthest_m = 1e9F;
    const Slope ground = stage.ground ? nearness_of(stage.scenery, {0, 1, 0}, stage.scenery.ground_y)
                                      : Slope{nearness_of(stage.lens, farthest_m), 0, 0};
    workers_.parallel_for(Tile::count(stage.lens), [&](size_t index, unsigned worker) {
        Workspace& workspace = workspaces_[worker];
        workspace.tile.begin(stage.lens, index);
        if (gaze) {
            workspace.tile.thin_out(stage.lens, shift_for(workspace.tile, stage.lens, *gaze));
        }
        workspace.polygons.clear();
        cover(workspace.tile, index, ground, slices_, workspace.polygons);
        add_details(stage, workspace);
        shade(workspace.tile, stage, image);
    });
    return {};
}

} // namespace lpl::spectator
