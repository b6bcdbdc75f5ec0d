#pragma once

#include "core/function_ref.hpp"
#include "world/world.hpp"

namespace lpl {

/// Tells a reader that keeps copies of chunks, by their coordinates, which copies are out of date. At first
/// all are.
class ChunkWatch {
public:
    explicit ChunkWatch(World& world) : world_(world), changes_(world.track_changes()) {
        changes_.with_steering = false;
        outdate_all();
    }
    ChunkWatch(const ChunkWatch&) = delete;
    ChunkWatch& operator=(const ChunkWatch&) = delete;
    ~ChunkWatch() { world_.stop_tracking(changes_); }

    [[nodiscard]] Changes& changes() { return changes_; }
    void outdate_all() {
        changes_.chunks.reserve(world_.chunk_index_bound());
        world_.for_each_chunk([&](const Chunk& chunk) { changes_.chunks.insert(chunk.index()); });
    }

    /// Names what has changed or gone since the last call, and clears the changes.
    void take(FunctionRef<void(const Chunk&)> changed, FunctionRef<void(ChunkCoord)> gone) {
        seen_.resize(std::max<size_t>(seen_.size(), std::bit_ceil(world_.chunk_index_bound())));
        changes_.chunks.for_each([&](uint32_t index) {
            if (seen_[index] && world_.find_chunk(*seen_[index]) == nullptr) {
                gone(*seen_[index]);
            }
            seen_[index].reset();
            if (const Chunk* chunk = world_.chunk_by_index(index)) {
                seen_[index] = chunk->coord();
                changed(*chunk);
            }
        });
        changes_.clear();
    }

private:
    World& world_;
    Changes& changes_;
    /// By chunk index: where that chunk was at the last take(). An index is reused, so this is how a chunk
    /// that has gone is found.
    std::vector<std::optional<ChunkCoord>> seen_;
};

} // namespace lpl
