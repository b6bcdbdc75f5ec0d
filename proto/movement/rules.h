/* What a game may choose of one character's movement. lpl/movement.h describes each rule. All are Q16.16, but
 * for the first two. */
#ifndef LPL_PROTO_RULES_H
#define LPL_PROTO_RULES_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_CAN_SPRINT = 1, LPL_CAN_CROUCH = 2, LPL_CAN_FLY = 4 };
enum { LPL_MOST_CONCENTRATION_EFFECT = 19661 }; /* 0.3 */

typedef struct lpl_character_rules {
    uint32_t abilities;
    uint32_t kind;
    int32_t walk_speed;
    int32_t sprint_speed;
    int32_t crouch_speed;
    int32_t climb_speed;
    int32_t swim_speed;
    int32_t fly_speed;
    int32_t ground_acceleration;
    int32_t air_acceleration;
    int32_t fluid_acceleration;
    int32_t jump_speed;
    int32_t gravity_scale;
    int32_t step_height;
    int32_t max_slope;
    int32_t crouch_height;
    int32_t concentration_effect;
} lpl_character_rules;

/* The rules are stored and sent as this many words of 32 bits, in the order of the members. */
enum { LPL_RULE_COUNT = 17 };

lpl_character_rules lpl_usual_rules(void);

/* Names the first rule that is out of range, and its range. Null if there is none. */
const char* lpl_rules_fault(const lpl_character_rules* rules);
/* Takes each rule to the nearest value in its range. */
void lpl_clamp_rules(lpl_character_rules* rules);

/* No input takes a character faster than this along the ground. */
int32_t lpl_top_speed(const lpl_character_rules* rules);

#ifdef __cplusplus
}
#endif

#endif
