/* From the public form of an input to the wire's. The daemon's own adapters go through this too. */
#ifndef LPL_SDK_QUANTISE_H
#define LPL_SDK_QUANTISE_H

#include "lpl/client.h"
#include "proto/input.h"

#include <math.h>

/* Clamps to [-limit, limit] and rounds to the nearest. NaN fails every comparison and gives 0. */
static inline int64_t lpl_round_within(double value, int64_t limit) {
    if (value > (double)-limit && value < (double)limit) {
        return llround(value);
    }
    return value > 0 ? limit : value < 0 ? -limit : 0;
}

static inline int16_t lpl_quantise_axis(float value) {
    return (int16_t)lpl_round_within((double)value * INT16_MAX, INT16_MAX);
}

static inline lpl_player_input lpl_quantise_input(const lpl_input* input) {
    const double steps_per_radian = 65536 / 6.283185307179586;
    lpl_player_input quantised = {
        .move_x = lpl_quantise_axis(input->move_x),
        .move_z = lpl_quantise_axis(input->move_z),
        .yaw = (uint16_t)lpl_round_within(input->yaw * steps_per_radian, INT64_C(1) << 52),
        .pitch = (int16_t)lpl_round_within(input->pitch * steps_per_radian, 65536 / 4),
        .buttons = input->buttons,
        .axes = {0},
        .flags = (uint8_t)((input->jump ? LPL_PLAYER_JUMP : 0) | (input->blink ? LPL_PLAYER_BLINK : 0) |
                           (input->sprint ? LPL_PLAYER_SPRINT : 0) | (input->crouch ? LPL_PLAYER_CROUCH : 0)),
        .concentration = (int8_t)lpl_round_within(
            (double)input->concentration * (double)LPL_FULL_CONCENTRATION, LPL_FULL_CONCENTRATION),
        .view_lag = 0,
    };
    for (int axis = 0; axis < LPL_INPUT_AXES; ++axis) {
        quantised.axes[axis] = lpl_quantise_axis(input->axes[axis]);
    }
    return quantised;
}

#endif
