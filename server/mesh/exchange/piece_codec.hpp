#pragma once

// A piece is some rows of one chunk on their way between two nodes. Both nodes have the same schema and chunk
// size, and pieces are made and read in every tick. So unlike the store's format, this one names no column
// and sorts nothing.

#include "core/bytes.hpp"
#include "mesh/exchange/blob_history.hpp"
#include "world/chunks/rows.hpp"

namespace lpl {

enum class PieceKind : uint8_t {
    awake,
    dormant,
    /// Entities that are picked one by one: with their families, or for more than where their centres are.
    awake_apart,
    dormant_apart,
    handed_over,
};

/// Names a piece among those of one sender.
[[nodiscard]] constexpr uint64_t piece_key(ChunkCoord coord, PieceKind kind) {
    return morton_key(coord) << 3 | static_cast<uint64_t>(kind);
}

/// There must be at least one row. With a history, the blobs that the piece had last time are only named,
/// and the reader needs a history too.
void write_piece(ByteWriter& out, const Chunk& chunk, std::span<const uint32_t> rows, const Schema& schema,
                 BlobHistory* history = nullptr);
/// Fills `rows`, which must be empty.
void read_piece(ByteReader& in, const Schema& schema, Rows& rows, BlobHistory* history = nullptr);

} // namespace lpl
