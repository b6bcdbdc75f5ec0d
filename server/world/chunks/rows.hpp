#pragma once

#include "core/check.hpp"
#include "core/containers/scratch.hpp"
#include "world/chunks/chunk.hpp"

namespace lpl {

/// Copies of entities of one chunk, apart from any world. They are laid out as a chunk, so that any code that
/// reads a chunk can read them; but their order means nothing, and they have only the current buffers.
/// They keep their blobs alive, whatever becomes of the world.
class Rows {
public:
    /// Drops the rows, and keeps their memory. The schema must outlive this object.
    void reset(const Schema& schema, ChunkCoord coord, WideVec3 origin);
    /// Makes room for this many rows in all, with these groups too.
    void reserve(uint32_t rows, uint64_t groups);

    /// `from` must have the same origin.
    void append(const Chunk& from, uint32_t first, uint32_t end);
    void overwrite(uint32_t row, EntityView from);
    /// Rows of zeros, with no slot. Returns the index of the first.
    uint32_t append_blank(uint32_t count, uint64_t groups);
    void truncate(uint32_t rows) {
        LPL_ASSERT(rows <= chunk_.capacity_);
        chunk_.ends_.back() = rows;
    }

    [[nodiscard]] uint32_t size() const { return chunk_.size(); }
    [[nodiscard]] const Chunk& chunk() const { return chunk_; }
    [[nodiscard]] Chunk& chunk() { return chunk_; }
    /// Where whoever fills a blob column gets its ids.
    [[nodiscard]] BlobPool& blobs();
    /// Without the blobs, most of which are shared with a world.
    [[nodiscard]] size_t memory_bytes() const { return memory_.memory_bytes(); }

private:
    void lay_out(uint32_t capacity, uint64_t groups);
    void adopt_from(const Chunk& from, uint32_t first, uint32_t end);

    const Schema* schema_ = nullptr;
    uint64_t groups_ = 0;
    Chunk chunk_;
    Scratch<std::byte> memory_;
    std::unique_ptr<BlobPool> blobs_;
};

/// Copies a run of one column's current values, or zeros if `from` lacks the column.
void copy_values(ColumnPlace place, const Chunk& from, uint32_t first, uint32_t count, std::byte* to);
/// Turns the ids in some rows that were copied from a holder with the pool `from` into those of `to`.
void adopt_blobs(const Schema& schema, Chunk& chunk, uint32_t first, uint32_t end, const BlobPool& from,
                 BlobPool& to);

} // namespace lpl
