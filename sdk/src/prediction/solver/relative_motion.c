#include "relative_motion.h"

static int last_to_close(const lpl_relative_motion* relative) {
    int last = NO_AXIS;
    for (int axis = 0; axis < 3; ++axis) {
        if (gap_on(relative, axis) > 0 && closing_on(relative, axis) > 0 &&
            (last == NO_AXIS || (int64_t)gap_on(relative, axis) * closing_on(relative, last) >
                                    (int64_t)gap_on(relative, last) * closing_on(relative, axis))) {
            last = axis;
        }
    }
    return last;
}

static bool passes_corner(const lpl_relative_motion* relative, int axis) {
    const int64_t gap = gap_on(relative, axis);
    const int64_t closing = closing_on(relative, axis);
    for (int other = 0; other < 3; ++other) {
        if (lpl_abs(relative->offset[other] * closing + relative->displacement[other] * gap) >
            relative->span[other] * closing) {
            return true;
        }
    }
    return false;
}

static int diagonal_contact_axis(const lpl_relative_motion* relative) {
    static const int sideways_first[3] = {X, Z, Y};
    static const int floor_first[3] = {Y, X, Z};
    int clear = NO_AXIS;
    int32_t clearance = INT32_MIN;
    for (int turn = 0; turn < 3; ++turn) {
        const int32_t gap = gap_on(relative, sideways_first[turn]);
        const int32_t end_gap = gap - closing_on(relative, sideways_first[turn]);
        if (gap >= -LPL_SKIN && (end_gap > 0 || end_gap >= gap) && end_gap > clearance) {
            clear = sideways_first[turn];
            clearance = end_gap;
        }
    }
    if (clear != NO_AXIS) {
        return clear;
    }
    int flush = last_to_close(relative);
    if (flush != NO_AXIS && passes_corner(relative, flush)) {
        return NO_AXIS;
    }
    int32_t nearest = LPL_SKIN + 1;
    for (int turn = 0; turn < 3; ++turn) {
        if (abs32(gap_on(relative, floor_first[turn])) < nearest) {
            flush = floor_first[turn];
            nearest = abs32(gap_on(relative, flush));
        }
    }
    return flush;
}

int lpl_contact_axis(const lpl_relative_motion* relative) {
    const int32_t gap_x = gap_on(relative, X);
    const int32_t gap_y = gap_on(relative, Y);
    const int32_t gap_z = gap_on(relative, Z);
    const int32_t sideways = max32(gap_x, gap_z);
    if (max32(min32(gap_x, gap_z), min32(sideways, gap_y)) >= -LPL_SKIN) {
        return diagonal_contact_axis(relative);
    }
    const int widest = gap_y > sideways ? Y : gap_z > gap_x ? Z : X;
    const int32_t gap = max32(sideways, gap_y);
    return gap > 0 && closing_on(relative, widest) >= gap && passes_corner(relative, widest) ? NO_AXIS
                                                                                             : widest;
}
