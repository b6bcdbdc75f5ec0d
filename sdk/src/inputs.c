#include "inputs.h"

#include <string.h>

_Static_assert((int)LPL_INPUT_AXES == (int)LPL_PLAYER_AXES, "the public count is the wire's");

/* Clamps to [-limit, limit] and rounds to the nearest. NaN fails every comparison and gives 0. */
static int64_t round_within(double value, int64_t limit) {
    if (value > 0) {
        return value < (double)limit ? (int64_t)(value + 0.5) : limit;
    }
    if (value < 0) {
        return value > (double)-limit ? (int64_t)(value - 0.5) : -limit;
    }
    return 0;
}

static int16_t quantise_axis(float value) {
    return (int16_t)round_within((double)value * INT16_MAX, INT16_MAX);
}

static void keep_newest(lpl_input_batch* batch, uint32_t count) {
    if (count < batch->count) {
        memmove(batch->inputs, batch->inputs + (batch->count - count), count * sizeof batch->inputs[0]);
        batch->count = count;
    }
}

void lpl_inputs_push(lpl_input_batch* batch, const lpl_input* input) {
    const double steps_per_radian = 65536 / 6.283185307179586;
    lpl_player_input quantised = {
        .move_x = quantise_axis(input->move_x),
        .move_z = quantise_axis(input->move_z),
        .yaw = (uint16_t)round_within(input->yaw * steps_per_radian, INT64_C(1) << 52),
        .pitch = (int16_t)round_within(input->pitch * steps_per_radian, 65536 / 4),
        .buttons = input->buttons,
        .flags = input->jump ? LPL_PLAYER_JUMP : 0,
    };
    for (int axis = 0; axis < LPL_INPUT_AXES; ++axis) {
        quantised.axes[axis] = quantise_axis(input->axes[axis]);
    }
    keep_newest(batch, LPL_BATCH_MAX_INPUTS - 1);
    batch->inputs[batch->count++] = quantised;
    batch->newest_sequence += 1;
}

void lpl_inputs_confirm(lpl_input_batch* batch, uint32_t applied_sequence) {
    keep_newest(batch, batch->newest_sequence - applied_sequence);
}
