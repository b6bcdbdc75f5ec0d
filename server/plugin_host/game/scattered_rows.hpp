#pragma once

#include "core/check.hpp"
#include "core/containers/scratch.hpp"
#include "world/chunks/column_word.hpp"

namespace lpl {

/// Copies some rows of a column to a dense array and back.
///
/// A system mostly runs for all but a few of a chunk's rows, such as the NPCs among some avatars. So the list
/// is cut once into blocks of neighbouring rows and single rows, and each column then moves a block at a
/// time. No other row is read or written, since another job may be working on it.
class ScatteredRows {
    static constexpr uint32_t block_rows = 4;

    /// Where a block or a single row starts, in the dense array and in the column.
    struct Piece {
        uint32_t index;
        uint32_t row;
    };

public:
    explicit ScatteredRows(uint32_t max_rows) {
        blocks_.resize(max_rows / block_rows + 1);
        singles_.resize(max_rows);
    }

    /// The rows must rise or fall throughout, and be at most `max_rows`.
    void assign(std::span<const uint32_t> rows) {
        LPL_ASSERT(rows.size() <= singles_.size());
        const auto count = static_cast<uint32_t>(rows.size());
        size_t blocks = 0;
        size_t singles = 0;
        // Without a branch, since the gaps follow no pattern.
        for (uint32_t index = 0; index < count;) {
            const uint32_t last = std::min(index + block_rows, count) - 1;
            const uint32_t is_block = static_cast<uint32_t>(last - index == block_rows - 1) &
                                      static_cast<uint32_t>(rows[last] - rows[index] == block_rows - 1);
            blocks_[blocks] = singles_[singles] = Piece{index, rows[index]};
            blocks += is_block;
            singles += 1 - is_block;
            index += 1 + is_block * (block_rows - 1);
        }
        block_count_ = blocks;
        single_count_ = singles;
    }

    void gather(const std::byte* column, size_t value_bytes, std::byte* dense) const {
        for_each_piece(value_bytes, [column, dense](size_t in_dense, size_t in_column, size_t byte_count) {
            std::memcpy(dense + in_dense, column + in_column, byte_count);
        });
    }
    void scatter(const std::byte* dense, size_t value_bytes, std::byte* column) const {
        for_each_piece(value_bytes, [column, dense](size_t in_dense, size_t in_column, size_t byte_count) {
            std::memcpy(column + in_column, dense + in_dense, byte_count);
        });
    }

    /// Calls visit(offset in the dense array, offset in the column, length), all in bytes, in no defined
    /// order. Each length is a constant, so that a copy or a comparison of it is a move or two.
    template <class Visit>
    void for_each_piece(size_t value_bytes, Visit visit) const {
        const std::span<const Piece> blocks(blocks_.data(), block_count_);
        const std::span<const Piece> singles(singles_.data(), single_count_);
        with_word(value_bytes, [blocks, singles, visit](auto word) {
            for (const Piece piece : blocks) {
                visit(piece.index * sizeof word, piece.row * sizeof word, block_rows * sizeof word);
            }
            for (const Piece piece : singles) {
                visit(piece.index * sizeof word, piece.row * sizeof word, sizeof word);
            }
        });
    }

private:
    Scratch<Piece> blocks_;
    Scratch<Piece> singles_;
    size_t block_count_ = 0;
    size_t single_count_ = 0;
};

} // namespace lpl
