#include "proto/messages/own_movement.h"

#include <string.h>

enum { HANDLE_BITS = 15, GOAL_COUNT_BITS = 2 };
enum { HALF_SIZE_WORD = LPL_RULE_COUNT, STATE_WORD = HALF_SIZE_WORD + 3 };
enum { STATE_BYTES = (LPL_MOVEMENT_WORDS - STATE_WORD) * sizeof(int32_t) };
/* The server's bounds. A goal is at most the world's width away. */
enum { MAX_HALF_SIZE = 512 * LPL_FIXED_ONE, MAX_OFFSET = 16384 * LPL_FIXED_ONE };
static const int64_t furthest_goal = INT64_C(1) << 42;

_Static_assert(offsetof(lpl_character_state, carry) + STATE_BYTES == sizeof(lpl_character_state),
               "a part of the state is not sent");
_Static_assert(LPL_MOST_GOALS == 1 << GOAL_COUNT_BITS, "every count that can be read must be valid");
_Static_assert(sizeof(lpl_usual_avatar) == STATE_WORD * sizeof(int32_t), "its words come first");

static int32_t between(int32_t value, int32_t least, int32_t most) {
    return value < least ? least : value > most ? most : value;
}

void lpl_own_movement_pack(lpl_own_movement* movement, const lpl_usual_avatar* usual,
                           const lpl_character_rules* rules, const int32_t half_size[3],
                           const lpl_character_state* state) {
    int32_t usual_words[LPL_MOVEMENT_WORDS] = {0};
    memcpy(usual_words, usual, sizeof *usual);
    memcpy(movement->words, rules, sizeof *rules);
    memcpy(movement->words + HALF_SIZE_WORD, half_size, 3 * sizeof *half_size);
    memcpy(movement->words + STATE_WORD, (const char*)state + offsetof(lpl_character_state, carry),
           STATE_BYTES);
    movement->given = 0;
    for (int word = 0; word < LPL_MOVEMENT_WORDS; ++word) {
        movement->given |= (uint64_t)(movement->words[word] != usual_words[word]) << word;
    }
}

void lpl_own_movement_unpack(const lpl_own_movement* movement, const lpl_usual_avatar* usual,
                             lpl_character_rules* rules, int32_t half_size[3], lpl_character_state* state) {
    int32_t words[LPL_MOVEMENT_WORDS] = {0};
    memcpy(words, usual, sizeof *usual);
    for (uint64_t left = movement->given; left != 0; left &= left - 1) {
        words[lpl_lowest_bit(left)] = movement->words[lpl_lowest_bit(left)];
    }
    memcpy(rules, words, sizeof *rules);
    lpl_clamp_rules(rules);
    state->ride = 0;
    memcpy((char*)state + offsetof(lpl_character_state, carry), words + STATE_WORD, STATE_BYTES);
    for (int axis = 0; axis < 3; ++axis) {
        half_size[axis] = between(words[HALF_SIZE_WORD + axis], 1, MAX_HALF_SIZE);
        state->carry[axis] = between(state->carry[axis], -LPL_MAX_SPEED, LPL_MAX_SPEED);
    }
    state->standing_half_height = between(state->standing_half_height, 0, MAX_HALF_SIZE);
    state->knock_back_ticks = between(state->knock_back_ticks, 0, LPL_MOST_KNOCK_BACK_TICKS);
}

static void put_platform(lpl_bit_writer* bits, const lpl_platform_state* platform) {
    lpl_bits_put(bits, platform->handle, HANDLE_BITS);
    for (int axis = 0; axis < 3; ++axis) {
        lpl_bits_put_signed(bits, platform->offset[axis]);
        lpl_bits_put_signed(bits, platform->velocity[axis]);
    }
    const lpl_route_plan* route = &platform->route;
    lpl_bits_put_signed(bits, route->step);
    if (route->step != 0) {
        lpl_bits_put_sized(bits, route->pause_ticks);
        lpl_bits_put_sized(bits, route->wait_ticks);
        lpl_bits_put(bits, route->goal_count - 1, GOAL_COUNT_BITS);
        for (uint32_t place = 0; place < 3 * route->goal_count; ++place) {
            lpl_bits_put_signed(bits, route->goals[place / 3][place % 3]);
        }
    }
}

void lpl_own_movement_put(lpl_bit_writer* bits, const lpl_own_movement* movement) {
    const bool is_plain = lpl_own_movement_is_plain(movement);
    lpl_bits_put(bits, !is_plain, 1);
    if (is_plain) {
        return;
    }
    lpl_bits_put(bits, movement->steered, 1);
    lpl_bits_put(bits, movement->is_held, 1);
    lpl_bits_put(bits, movement->rides, 1);
    uint32_t next_word = 0;
    for (uint64_t left = movement->given; left != 0; left &= left - 1) {
        const uint32_t word = lpl_lowest_bit(left);
        lpl_bits_put_small(bits, word + 1 - next_word);
        lpl_bits_put_signed(bits, movement->words[word]);
        next_word = word + 1;
    }
    lpl_bits_put_small(bits, 0);
    lpl_bits_put_small(bits, movement->platform_count);
    for (uint32_t index = 0; index < movement->platform_count; ++index) {
        put_platform(bits, &movement->platforms[index]);
    }
}

static int64_t get_within(lpl_bit_reader* bits, int64_t least, int64_t most) {
    const int64_t value = lpl_bits_get_signed(bits);
    bits->failed |= value < least || value > most;
    return bits->failed ? 0 : value;
}

static void get_platform(lpl_bit_reader* bits, lpl_platform_state* platform) {
    *platform = (lpl_platform_state){.handle = (uint16_t)lpl_bits_get(bits, HANDLE_BITS)};
    for (int axis = 0; axis < 3; ++axis) {
        platform->offset[axis] = (int32_t)get_within(bits, -MAX_OFFSET, MAX_OFFSET);
        platform->velocity[axis] = (int32_t)get_within(bits, -LPL_MAX_SPEED, LPL_MAX_SPEED);
    }
    lpl_route_plan* route = &platform->route;
    route->step = (int32_t)get_within(bits, 0, LPL_MAX_SPEED);
    if (route->step != 0) {
        route->pause_ticks = (uint32_t)lpl_bits_get_sized(bits);
        route->wait_ticks = (uint32_t)lpl_bits_get_sized(bits);
        route->goal_count = lpl_bits_get(bits, GOAL_COUNT_BITS) + 1;
        for (uint32_t place = 0; place < 3 * route->goal_count; ++place) {
            route->goals[place / 3][place % 3] = get_within(bits, -furthest_goal, furthest_goal);
        }
    }
}

void lpl_own_movement_get(lpl_bit_reader* bits, lpl_own_movement* movement) {
    lpl_own_movement_clear(movement);
    if (lpl_bits_get(bits, 1) == 0) {
        return;
    }
    movement->steered = lpl_bits_get(bits, 1);
    movement->is_held = lpl_bits_get(bits, 1) != 0;
    movement->rides = lpl_bits_get(bits, 1) != 0;
    uint32_t next_word = 0;
    for (uint32_t gap = lpl_bits_get_small(bits); gap != 0; gap = lpl_bits_get_small(bits)) {
        next_word += gap;
        if (next_word > LPL_MOVEMENT_WORDS) {
            bits->failed = true;
            return;
        }
        movement->given |= UINT64_C(1) << (next_word - 1);
        movement->words[next_word - 1] = (int32_t)get_within(bits, INT32_MIN, INT32_MAX);
    }
    const uint32_t count = lpl_bits_get_small(bits);
    bits->failed |= count > LPL_MAX_PLATFORMS || (movement->rides && count == 0);
    while (!bits->failed && movement->platform_count < count) {
        get_platform(bits, &movement->platforms[movement->platform_count++]);
    }
}
