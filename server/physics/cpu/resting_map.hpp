#pragma once

#include "physics/cpu/box_columns.hpp"
#include "world/world.hpp"

namespace lpl {

/// Marks, on a grid of 32 by 32 over each awake chunk, where the resting index has anything but
/// upright static boxes.
///
/// Asking the index costs a body about as much as all the rest of its step. Where many move among few that
/// rest, as in a game's open country, it is far cheaper to go through those few once, and let most bodies see
/// that they need not ask.
class RestingMap {
public:
    /// Leaves the map unusable where it would not pay.
    void build(World& world);
    [[nodiscard]] bool usable() const { return usable_; }

    /// Lists those of the chunk's first `count` boxes that may meet something.
    void sift(const Chunk& chunk, const BoxColumns& boxes, uint32_t count, Scratch<uint32_t>& rows) const;

    [[nodiscard]] size_t memory_bytes() const { return grids_.memory_bytes(); }

private:
    static constexpr int side_bits = 5;
    static constexpr int32_t side = 1 << side_bits;

    /// A bit for each cell of each row along x.
    using Grid = std::array<uint32_t, side>;

    void mark(const Chunk& chunk, const Box& box);

    bool usable_ = false;
    int cell_shift_ = 0;
    /// By chunk index. Only those of awake chunks mean anything.
    Scratch<Grid> grids_;
};

} // namespace lpl
