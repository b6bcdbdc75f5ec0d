#pragma once

#include "world/chunks/rows.hpp"

namespace lpl {

/// A chunk as a checkpoint takes it: rows that were copied some ticks ago, and what has moved since.
class ChunkCopy {
public:
    /// A row with no id does not count. With no rows, the chunk is gone.
    Rows rows;

    /// Takes the columns of the chunk's awake rows that change without the world being notified. Each of
    /// those entities must be among `rows`.
    void take_motion(const Chunk& chunk);
    void forget_motion() { motion_.clear(); }

    /// Gives the chunk as it was when the motion was taken. `row_of_slot` is only room to work in.
    [[nodiscard]] Rows finish(const Schema& schema, std::vector<uint32_t>& row_of_slot) &&;

private:
    /// The slots, and then one column after another.
    Scratch<uint32_t> motion_;
    uint32_t moving_rows_ = 0;
};

} // namespace lpl
