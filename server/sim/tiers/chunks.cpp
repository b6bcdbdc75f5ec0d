#include "sim/tiers/chunks.hpp"

namespace lpl {

void ChunksUnderCells::add(World& world, TierMap::TileCoord tile, TierMap::Cells cells) {
    listed_.reserve(world.chunk_index_bound());
    while (cells != 0) {
        const int cell = std::countr_zero(cells);
        const WideVec3 corner{(int64_t{tile.x} * 8 + cell % 8) << TierMap::cell_shift, 0,
                              (int64_t{tile.z} * 8 + cell / 8) << TierMap::cell_shift};
        cells &= ~TierMap::square_around(corner, world.chunk_shift());
        if (Chunk* chunk = world.find_chunk(world.chunk_at(corner));
            chunk != nullptr && listed_.insert(chunk->index())) {
            chunks_.push_back(chunk);
        }
    }
}

} // namespace lpl
