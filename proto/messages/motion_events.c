#include "proto/messages/motion_events.h"

#include <assert.h>

static void put_age(lpl_bit_writer* bits, const lpl_waypoint* waypoint) {
    assert(waypoint->age <= LPL_MAX_KEYFRAME_AGE);
    lpl_bits_put_small(bits, waypoint->age);
}

static void put_position(lpl_bit_writer* bits, const lpl_keyframe_context* context,
                         const lpl_waypoint* waypoint) {
    for (int axis = 0; axis < 3; ++axis) {
        lpl_bits_put_signed(bits, lpl_grid_from_q16(waypoint->position_q16[axis]) -
                                      (context->origin_q16[axis] >> LPL_GRID_SHIFT));
    }
}

static void put_base(lpl_bit_writer* bits, const lpl_base* base) {
    assert(base->pinned_axes <= LPL_ALL_AXES);
    lpl_bits_put_sized(bits, base->id);
    lpl_bits_put(bits, base->is_parent, 1);
    lpl_bits_put(bits, base->turns, 1);
    lpl_bits_put(bits, base->pinned_axes, 3);
    for (int axis = 0; axis < 3; ++axis) {
        if ((base->pinned_axes >> axis & 1) != 0) {
            lpl_bits_put_signed(bits, base->offset_q16[axis]);
        }
    }
}

static bool put_flag(lpl_bit_writer* bits, bool flag) {
    lpl_bits_put(bits, flag, 1);
    return flag;
}

void lpl_motion_events_put(lpl_bit_writer* bits, const lpl_keyframe_context* context,
                           const lpl_motion_events* events) {
    lpl_bits_put(bits, events != NULL, 1);
    if (events == NULL) {
        return;
    }
    if (put_flag(bits, events->has_origin)) {
        put_age(bits, &events->origin);
        put_position(bits, context, &events->origin);
    }
    if (put_flag(bits, events->has_end)) {
        put_age(bits, &events->end);
        if (put_flag(bits, events->has_end_position)) {
            put_position(bits, context, &events->end);
        }
    }
    if (put_flag(bits, events->base.id != 0)) {
        put_base(bits, &events->base);
    }
    if (put_flag(bits, events->has_tag)) {
        lpl_bits_put_sized(bits, events->tag);
    }
}

static bool get_flag(lpl_bit_reader* bits) {
    return lpl_bits_get(bits, 1) != 0;
}

static void get_age(lpl_bit_reader* bits, lpl_waypoint* waypoint) {
    waypoint->age = lpl_bits_get_small(bits);
    bits->failed |= waypoint->age > LPL_MAX_KEYFRAME_AGE;
}

static void get_position(lpl_bit_reader* bits, const lpl_keyframe_context* context, lpl_waypoint* waypoint) {
    for (int axis = 0; axis < 3; ++axis) {
        waypoint->position_q16[axis] = lpl_grid_to_q16(
            lpl_wrapping_add(context->origin_q16[axis] >> LPL_GRID_SHIFT, lpl_bits_get_signed(bits)));
    }
}

static void get_base(lpl_bit_reader* bits, lpl_base* base) {
    base->id = lpl_bits_get_sized(bits);
    bits->failed |= base->id == 0;
    base->is_parent = get_flag(bits);
    base->turns = get_flag(bits);
    base->pinned_axes = (uint8_t)lpl_bits_get(bits, 3);
    for (int axis = 0; axis < 3; ++axis) {
        base->offset_q16[axis] =
            (base->pinned_axes >> axis & 1) != 0 ? (int32_t)lpl_bits_get_signed(bits) : 0;
    }
}

bool lpl_motion_events_get(lpl_bit_reader* bits, const lpl_keyframe_context* context,
                           lpl_motion_events* events) {
    if (!get_flag(bits)) {
        return false;
    }
    *events = (lpl_motion_events){.has_origin = get_flag(bits)};
    if (events->has_origin) {
        get_age(bits, &events->origin);
        get_position(bits, context, &events->origin);
    }
    events->has_end = get_flag(bits);
    if (events->has_end) {
        get_age(bits, &events->end);
        events->has_end_position = get_flag(bits);
    }
    if (events->has_end_position) {
        get_position(bits, context, &events->end);
    }
    if (get_flag(bits)) {
        get_base(bits, &events->base);
    }
    events->has_tag = get_flag(bits);
    events->tag = events->has_tag ? (uint32_t)lpl_bits_get_sized(bits) : 0;
    return true;
}
