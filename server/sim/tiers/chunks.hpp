#pragma once

#include "sim/tiers/map.hpp"
#include "world/world.hpp"

namespace lpl {

/// The chunks that lie under some cells of the tier map, each once, whatever their size.
class ChunksUnderCells {
public:
    void clear() {
        listed_.clear();
        chunks_.clear();
    }
    void add(World& world, TierMap::TileCoord tile, TierMap::Cells cells);

    /// In no defined order, and valid until the next flush.
    [[nodiscard]] std::span<Chunk* const> all() const { return chunks_; }
    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(listed_, chunks_); }

private:
    Bitset listed_;
    Scratch<Chunk*> chunks_;
};

} // namespace lpl
