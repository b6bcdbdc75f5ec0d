#pragma once

#include "spectator/renderers/geometry.hpp"

namespace lpl::spectator {

/// Sets what each sample of a tile sees, and how near that is. `polygons` gets one for each of the surfaces
/// that it adds. Where two are equally near, the first wins.
void cover(Tile& tile, size_t tile_index, Slope ground, std::span<const Geometry> slices,
           std::vector<const Polygon*>& polygons);

} // namespace lpl::spectator
