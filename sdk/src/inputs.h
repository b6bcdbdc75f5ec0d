/* Turns the game's input into one for each tick, and keeps those for sending again and for replays. */
#ifndef LPL_SDK_INPUTS_H
#define LPL_SDK_INPUTS_H

#include "clock.h"
#include "lpl/client.h"
#include "proto/messages/input_batch.h"

typedef struct lpl_saved_input {
    uint64_t tick;
    double lead; /* the clock's, when it was made */
    lpl_player_input input;
} lpl_saved_input;

typedef struct lpl_inputs {
    lpl_saved_input* ring; /* by the low bits of the tick */
    uint32_t ring_size;
    uint64_t newest_tick; /* 0 before the first */
    /* The server has the inputs up to this tick, or they are of no more use to it. */
    uint64_t confirmed_tick;
    /* The newest that has been in a datagram. */
    uint64_t sent_tick;
    /* The server has asked for two ticks' inputs in each datagram. */
    bool paired;
    /* How many of the newest are for a later datagram. */
    uint32_t held_back;
    /* Presses that no tick has taken yet. */
    uint32_t pressed_buttons;
    uint8_t pressed_flags;
} lpl_inputs;

/* False if there is no memory. */
bool lpl_inputs_start(lpl_inputs* inputs, uint32_t tick_rate);
void lpl_inputs_free(lpl_inputs* inputs);

/* Makes an input for each tick that has begun, though not for more than the ring holds past `server_tick`.
 * Returns how many. */
uint32_t lpl_inputs_add(lpl_inputs* inputs, const lpl_input* input, const lpl_clock* clock,
                        uint64_t server_tick);
/* Null if none was made for that tick. */
const lpl_saved_input* lpl_inputs_find(const lpl_inputs* inputs, uint64_t tick);
void lpl_inputs_take_report(lpl_inputs* inputs, const lpl_timing* timing, lpl_clock* clock);

static inline bool lpl_inputs_unconfirmed(const lpl_inputs* inputs) {
    return inputs->confirmed_tick < inputs->newest_tick;
}
/* Whether the newest input is the first of a pair, and so waits for the second. */
static inline bool lpl_inputs_await_pair(const lpl_inputs* inputs) {
    return inputs->paired && inputs->newest_tick - inputs->sent_tick < 2;
}
/* Writes a section with the latest unconfirmed inputs, and returns its length. */
size_t lpl_inputs_write(const lpl_inputs* inputs, uint8_t at[LPL_INPUT_SECTION_MAX_BYTES]);

#endif
