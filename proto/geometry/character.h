/* How an avatar moves through the level and among static boxes. The server and a predicting client run this
 * same code, on integers, so they agree to the bit. Lengths and speeds are Q16.16. */
#ifndef LPL_PROTO_CHARACTER_H
#define LPL_PROTO_CHARACTER_H

#include "proto/geometry/level.h"
#include "proto/geometry/solid.h"
#include "proto/input.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_MOST_CONCENTRATION_EFFECT = 19661 }; /* 0.3 */

typedef struct lpl_character_rules {
    int32_t half_size[3];
    int32_t walk_speed;
    /* How fast it takes up the speed that the player asks for, in m/s^2. */
    int32_t ground_acceleration;
    int32_t air_acceleration;
    int32_t jump_speed;
    int32_t gravity;
    /* It walks up, and keeps its feet going down, steps of at most this height. */
    int32_t step_height;
    /* It walks up slopes whose rise over their run is at most this, and slides off steeper ones. */
    int32_t max_slope;
    /* The share by which full concentration raises the walking speed, and its opposite lowers it. */
    int32_t concentration_effect;
    uint32_t tick_length; /* from lpl_tick_length() */
} lpl_character_rules;

typedef struct lpl_character {
    int64_t position[3]; /* of its centre, in the world */
    int32_t velocity[3];
    /* It stands on something that is not among the static boxes, such as a crate or a platform. */
    bool on_body;
} lpl_character;

/* All that never moves, near a character. */
typedef struct lpl_scenery {
    const lpl_level* level; /* may be null */
    int32_t ground;         /* the ground plane's height, or LPL_LEVEL_BOTTOM */
    /* Static boxes, upright or rotated, counted from the character's centre. */
    const lpl_solid* boxes;
    uint32_t box_count;
} lpl_scenery;

/* The next step can touch nothing that is further than this from the character's box. */
int32_t lpl_character_range(const lpl_character_rules* rules, const lpl_character* character);

/* Works out one tick: updates the velocity, and gives in `displacement` how far the character moves. The
 * order of the boxes does not matter. An upright one that the character is already inside does not stop it.
 */
void lpl_character_step(const lpl_character_rules* rules, const lpl_player_input* input,
                        const lpl_scenery* scenery, lpl_character* character, int32_t displacement[3]);

#ifdef __cplusplus
}
#endif

#endif
