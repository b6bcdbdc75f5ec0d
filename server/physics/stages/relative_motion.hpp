#pragma once

// The geometry of two moving boxes. nvcc reads this header, so it stays C++20.

#include "physics/stages/free_motion.hpp"

namespace lpl {

inline constexpr int no_axis = -1;

/// How box B lies and moves as seen from box A, on each axis.
struct RelativeMotion {
    int32_t offset[3];
    int32_t displacement[3];
    /// The sum of their half sizes.
    int32_t span[3];
    /// Which side B counts as being on where the centres coincide. Swapping A and B must invert it.
    bool above_on_ties;

    [[nodiscard]] LPL_HOST_DEVICE bool b_is_above(int axis) const {
        return offset[axis] > 0 || (offset[axis] == 0 && above_on_ties);
    }
    /// Between the facing sides at the start of the tick. Negative where they overlap.
    [[nodiscard]] LPL_HOST_DEVICE int32_t gap(int axis) const { return abs32(offset[axis]) - span[axis]; }
    /// By how much the gap shrinks over the tick.
    [[nodiscard]] LPL_HOST_DEVICE int32_t closing(int axis) const {
        return b_is_above(axis) ? -displacement[axis] : displacement[axis];
    }
};

/// Of the axes on which the boxes start apart and close in, the one that closes last.
LPL_HOST_DEVICE inline int last_to_close(const RelativeMotion& relative) {
    int last = no_axis;
    for (int axis = 0; axis < 3; ++axis) {
        if (relative.gap(axis) > 0 && relative.closing(axis) > 0 &&
            (last == no_axis || int64_t{relative.gap(axis)} * relative.closing(last) >
                                    int64_t{relative.gap(last)} * relative.closing(axis))) {
            last = axis;
        }
    }
    return last;
}

/// Whether they have already parted on another axis by the time that the gap on this one closes.
LPL_HOST_DEVICE inline bool passes_corner(const RelativeMotion& relative, int axis) {
    const int64_t gap = relative.gap(axis);
    const int64_t closing = relative.closing(axis);
    for (int other = 0; other < 3; ++other) {
        const int64_t offset = relative.offset[other] * closing + relative.displacement[other] * gap;
        if ((offset < 0 ? -offset : offset) > relative.span[other] * closing) {
            return true;
        }
    }
    return false;
}

/// contact_axis() for boxes that are apart, or flush, on more than one axis.
LPL_HOST_DEVICE inline int diagonal_contact_axis(const RelativeMotion& relative) {
    // Ties go to the earlier one here, so that boxes which only share an edge do not hold each other up.
    constexpr int sideways_first[3] = {axis_x, axis_z, axis_y};

    // An axis on which they stay apart anyway disturbs nothing.
    int clear = no_axis;
    int32_t clearance = INT32_MIN;
    for (const int axis : sideways_first) {
        const int32_t gap = relative.gap(axis);
        const int32_t end_gap = gap - relative.closing(axis);
        if (gap >= -skin && (end_gap > 0 || end_gap >= gap) && end_gap > clearance) {
            clear = axis;
            clearance = end_gap;
        }
    }
    if (clear != no_axis) {
        return clear;
    }
    const int last = last_to_close(relative);
    if (last != no_axis && passes_corner(relative, last)) {
        return no_axis;
    }

    // A box that slides along a floor or a wall is flush with the next piece of it, and must not catch on
    // the seam.
    constexpr int floor_first[3] = {axis_y, axis_x, axis_z};
    int flush = last;
    int32_t nearest = skin + 1;
    for (const int axis : floor_first) {
        if (abs32(relative.gap(axis)) < nearest) {
            flush = axis;
            nearest = abs32(relative.gap(axis));
        }
    }
    return flush;
}

/// The axis on which to keep the boxes apart, or `no_axis` if one passes a corner of the other. The answer
/// is the same with A and B swapped.
[[gnu::always_inline]] LPL_HOST_DEVICE inline int contact_axis(const RelativeMotion& relative) {
    const int32_t gap_x = relative.gap(axis_x);
    const int32_t gap_y = relative.gap(axis_y);
    const int32_t gap_z = relative.gap(axis_z);
    const int32_t sideways = max32(gap_x, gap_z);
    const int32_t second_widest = max32(min32(gap_x, gap_z), min32(sideways, gap_y));
    if (second_widest >= -skin) {
        return diagonal_contact_axis(relative);
    }
    const int widest = gap_y > sideways ? axis_y : gap_z > gap_x ? axis_z : axis_x;
    const int32_t gap = max32(sideways, gap_y);
    // Only boxes that part sideways within the tick can pass a corner, and those are few.
    bool may_part = false;
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        may_part |= (axis != widest) &
                    (abs32(relative.offset[axis] + relative.displacement[axis]) > relative.span[axis]);
    }
    return may_part && gap > 0 && relative.closing(widest) >= gap && passes_corner(relative, widest) ? no_axis
                                                                                                     : widest;
}

/// The part of the tick, in 2^-16, after which the boxes first overlap: 0 if they do at the start, and
/// LPL_FIXED_ONE if they never do. Touching is not overlapping.
LPL_HOST_DEVICE inline int32_t time_of_overlap(const RelativeMotion& relative) {
    for (int axis = 0; axis < 3; ++axis) {
        if (relative.gap(axis) >= 0 && relative.closing(axis) <= relative.gap(axis)) {
            return LPL_FIXED_ONE;
        }
    }
    const int last = last_to_close(relative);
    if (last == no_axis) {
        return 0;
    }
    return passes_corner(relative, last) ? LPL_FIXED_ONE
                                         : lpl_fixed_div(relative.gap(last), relative.closing(last));
}

} // namespace lpl
