/* The part of a snapshot's header that the receiver needs to predict the body that it steers, besides that
 * body's exact state. Like the rest of the header it needs no earlier snapshot. */
#ifndef LPL_PROTO_OWN_MOVEMENT_H
#define LPL_PROTO_OWN_MOVEMENT_H

#include "proto/bits.h"
#include "proto/movement/character.h"
#include "proto/movement/route.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_MAX_PLATFORMS = 8 };

/* The rules, the half size, and the state but for its ride. */
enum { LPL_MOVEMENT_WORDS = LPL_RULE_COUNT + 3 + 6 + LPL_CHARACTER_FIELDS };

/* What the welcome says of every avatar. A header has only the words that differ from it. */
typedef struct lpl_usual_avatar {
    lpl_character_rules rules;
    int32_t half_size[3];
} lpl_usual_avatar;

/* A kinematic body that the steered body may soon meet. */
typedef struct lpl_platform_state {
    /* From the steered body. */
    int32_t offset[3];
    int32_t velocity[3];
    uint16_t handle;
    lpl_route_plan route;
} lpl_platform_state;

/* All zeros is an avatar that walks by the welcome's rules, with no platform near. That takes one bit. */
typedef struct lpl_own_movement {
    /* Which of the exact states the input steers: 0 for the avatar, or 1. */
    uint32_t steered;
    /* No input moves it: it is attached, or waits for its surroundings to be loaded. */
    bool is_held;
    /* It stands on the first platform. */
    bool rides;
    /* A bit for each word that is given. */
    uint64_t given;
    uint32_t platform_count;
    int32_t words[LPL_MOVEMENT_WORDS];
    lpl_platform_state platforms[LPL_MAX_PLATFORMS];
} lpl_own_movement;

static inline void lpl_own_movement_clear(lpl_own_movement* movement) {
    movement->steered = 0;
    movement->is_held = movement->rides = false;
    movement->given = 0;
    movement->platform_count = 0;
}

static inline bool lpl_own_movement_is_plain(const lpl_own_movement* movement) {
    return (movement->steered | movement->given | movement->platform_count) == 0 && !movement->is_held;
}

/* Sets `given` and `words`. */
void lpl_own_movement_pack(lpl_own_movement* movement, const lpl_usual_avatar* usual,
                           const lpl_character_rules* rules, const int32_t half_size[3],
                           const lpl_character_state* state);
/* The reverse, with each value cut to what the controller takes. The state's `ride` is 0. */
void lpl_own_movement_unpack(const lpl_own_movement* movement, const lpl_usual_avatar* usual,
                             lpl_character_rules* rules, int32_t half_size[3], lpl_character_state* state);

void lpl_own_movement_put(lpl_bit_writer* bits, const lpl_own_movement* movement);
/* Sets the reader's `failed` if it is malformed. */
void lpl_own_movement_get(lpl_bit_reader* bits, lpl_own_movement* movement);

#ifdef __cplusplus
}
#endif

#endif
