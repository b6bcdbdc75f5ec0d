#include "inputs.h"

#include "proto/bits.h"
#include "quantise.h"

#include <assert.h>
#include <stdlib.h>

_Static_assert((int)LPL_INPUT_AXES == (int)LPL_PLAYER_AXES, "the public count is the wire's");

bool lpl_inputs_start(lpl_inputs* inputs, uint32_t tick_rate) {
    /* Two seconds or more, which bounds the round trip that prediction can span. */
    const uint32_t ring_size = UINT32_C(1) << lpl_bit_length((2 * tick_rate - 1) | 63);
    *inputs = (lpl_inputs){.ring = calloc(ring_size, sizeof *inputs->ring), .ring_size = ring_size};
    return inputs->ring != NULL;
}

void lpl_inputs_free(lpl_inputs* inputs) {
    free(inputs->ring);
    *inputs = (lpl_inputs){0};
}

uint32_t lpl_inputs_add(lpl_inputs* inputs, const lpl_input* input, const lpl_clock* clock,
                        uint64_t server_tick) {
    lpl_player_input quantised = lpl_quantise_input(input);
    inputs->pressed_buttons |= quantised.buttons;
    inputs->pressed_flags |= quantised.flags & (uint8_t)~LPL_PLAYER_HELD;
    /* A blink is one event, however many ticks this frame covers. */
    quantised.flags &= (uint8_t)~LPL_PLAYER_BLINK;

    const uint64_t furthest = server_tick + inputs->ring_size - 2;
    const uint64_t clock_tick = (uint64_t)lpl_clock_input_tick(clock);
    const uint64_t due = clock_tick < furthest ? clock_tick : furthest;
    const uint64_t half_second = (uint64_t)clock->tick_rate / 2;
    if (due == 0 || (due <= inputs->newest_tick && inputs->newest_tick - due <= half_second)) {
        return 0;
    }
    if (inputs->newest_tick == 0 || due < inputs->newest_tick || due - inputs->newest_tick > half_second) {
        /* The game has paused or the clock has jumped. Ticks that have passed are not made up. */
        inputs->newest_tick = inputs->confirmed_tick = inputs->sent_tick = due - 1;
    }

    const uint32_t count = (uint32_t)(due - inputs->newest_tick);
    const double view_tick = lpl_clock_view_tick(clock);
    while (inputs->newest_tick < due) {
        lpl_saved_input* saved = &inputs->ring[++inputs->newest_tick % inputs->ring_size];
        *saved = (lpl_saved_input){inputs->newest_tick, clock->lead.offset, quantised};
        saved->input.buttons |= inputs->pressed_buttons;
        saved->input.flags |= inputs->pressed_flags;
        const int64_t lag = lpl_round_within(((double)saved->tick - view_tick) * LPL_LAG_STEPS, UINT16_MAX);
        saved->input.view_lag = (uint16_t)(lag > 0 ? lag : 0);
        inputs->pressed_buttons = 0;
        inputs->pressed_flags = 0;
    }
    return count;
}

const lpl_saved_input* lpl_inputs_find(const lpl_inputs* inputs, uint64_t tick) {
    const lpl_saved_input* saved = &inputs->ring[tick % inputs->ring_size];
    return saved->tick == tick && tick != 0 && tick <= inputs->newest_tick ? saved : NULL;
}

void lpl_inputs_take_report(lpl_inputs* inputs, const lpl_timing* timing, lpl_clock* clock) {
    if (!timing->has_inputs) {
        return;
    }
    if (timing->newest_input_tick > inputs->confirmed_tick &&
        timing->newest_input_tick <= inputs->newest_tick) {
        inputs->confirmed_tick = timing->newest_input_tick;
    }
    const lpl_saved_input* tightest = lpl_inputs_find(inputs, timing->tightest_input_tick);
    if (tightest != NULL) {
        /* The wait for a pair's second input is in the slack already. But a lost datagram now costs two
         * ticks, so the lead keeps one more to spare. */
        const bool spare = inputs->paired && timing->slack_ticks > INT32_MIN;
        lpl_clock_learn_slack(clock, tightest->lead, timing->slack_ticks - (spare ? 1 : 0));
    }
}

size_t lpl_inputs_write(const lpl_inputs* inputs, uint8_t at[LPL_INPUT_SECTION_MAX_BYTES]) {
    const uint64_t last_tick = inputs->newest_tick - inputs->held_back;
    assert(inputs->confirmed_tick < last_tick);
    const uint64_t unconfirmed = last_tick - inputs->confirmed_tick;
    lpl_input_batch batch;
    batch.newest_tick = (uint16_t)last_tick;
    batch.count = unconfirmed < LPL_BATCH_MAX_INPUTS ? (uint32_t)unconfirmed : LPL_BATCH_MAX_INPUTS;
    for (uint32_t i = 0; i < batch.count; ++i) {
        batch.inputs[i] = inputs->ring[(last_tick - (batch.count - 1 - i)) % inputs->ring_size].input;
    }
    return lpl_input_batch_write(at, &batch);
}
