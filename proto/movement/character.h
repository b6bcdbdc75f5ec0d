/* The character controller: how a body that a player steers gets through one tick. The server and a
 * predicting client run this same code, on integers, so they agree to the bit. Lengths and speeds are Q16.16.
 *
 * A tick is lpl_controller_begin(), then any moves, then lpl_controller_end(). The first lets the kinematic
 * bodies carry and push the character. From then on they stand where the tick ends, and the character moves
 * among them as it does among static boxes. */
#ifndef LPL_PROTO_CHARACTER_H
#define LPL_PROTO_CHARACTER_H

#include "proto/movement/rules.h"
#include "proto/movement/scenery.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_CHARACTER_FIELDS = 8, LPL_MOST_KNOCK_BACK_TICKS = 65535 };

enum {
    LPL_MODE_WALKING,
    LPL_MODE_CLIMBING,
    LPL_MODE_SWIMMING,
    LPL_MODE_FLYING,
    /* It has jumped off a ladder, and takes no hold until it has landed or is clear of all ladders. */
    LPL_MODE_LETTING_GO
};

/* What one tick leaves for the next, besides the body. It is all zeros for one that only walks and jumps. */
typedef struct lpl_character_state {
    /* The kinematic body that it stands on. */
    uint64_t ride;
    /* The part of its velocity that it has from that body, or from the one that it jumped off. */
    int32_t carry[3];
    /* 0 unless it crouches. */
    int32_t standing_half_height;
    int32_t mode;
    int32_t knock_back_ticks;
    int32_t fields[LPL_CHARACTER_FIELDS];
} lpl_character_state;

typedef struct lpl_character {
    int64_t position[3]; /* of its centre, in the world */
    int32_t velocity[3]; /* in the world */
    int32_t half_size[3];
    /* It stands on a dynamic body, which only the solver sees. */
    bool on_body;
    lpl_character_state state;
} lpl_character;

/* A character within a tick. A copy is as good as the original, after lpl_vicinity_regather(). */
typedef struct lpl_controller {
    lpl_character_rules rules;
    lpl_character_state state;
    /* Its mover has the character's size, and the place where the tick began as its origin. */
    lpl_vicinity around;
    int32_t at[3];
    /* Without `state.carry`. */
    int32_t velocity[3];
    /* The part of `at` on y that comes from a change of height. */
    int32_t lift;
    /* How much further it may go by itself on each axis. */
    int32_t allowance[3];
    bool on_body;
    /* Whether the next two hold for the present place. */
    bool knows_footing;
    bool on_solid;
    /* That solid. Its id is 0 for the level and the ground. */
    lpl_fixture floor;
} lpl_controller;

/* What a tick has made of a character. It has no padding. */
typedef struct lpl_character_step {
    lpl_character_state state;
    /* The box takes its new height and rises by `lift`, which leaves its feet where they are. It then moves
     * by `displacement`. */
    int32_t half_height;
    int32_t lift;
    int32_t displacement[3];
    int32_t velocity[3];
    uint32_t grounded;
    /* About +y, in 2^-32 turns. */
    uint32_t facing;
} lpl_character_step;

/* The built-in movement touches nothing that is further than this from the character's box. */
int32_t lpl_character_range(const lpl_character_rules* rules, const lpl_scenery* scenery,
                            const int32_t velocity[3]);

/* The rules must be in range. The scenery must last until the end. */
void lpl_controller_begin(lpl_controller* controller, const lpl_character_rules* rules,
                          const lpl_scenery* scenery, const lpl_character* character);

/* Whether it stands on anything. If it is inside something, this first moves it toward the nearest way out.
 */
bool lpl_controller_is_grounded(lpl_controller* controller);
/* Both take out of the velocity what stops the character. A walker that stands keeps its feet, unless it
 * `takes_off`. */
void lpl_controller_walk(lpl_controller* controller, const int32_t way[3], bool takes_off);
void lpl_controller_slide(lpl_controller* controller, const int32_t way[3]);
/* Changes the height and keeps the feet where they are. False, with no change, if there is no room. */
bool lpl_controller_set_height(lpl_controller* controller, int32_t half_height);
/* Ends any ride, and counts its velocity from this one in place of `state.carry`. Its velocity in the world stays as it is. */
void lpl_controller_set_carry(lpl_controller* controller, const int32_t carry[3]);

lpl_character_step lpl_controller_end(lpl_controller* controller, uint32_t facing);

#ifdef __cplusplus
}
#endif

#endif
