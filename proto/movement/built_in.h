/* The built-in movement: what an input makes a character do as it walks, climbs, swims or flies. */
#ifndef LPL_PROTO_BUILT_IN_H
#define LPL_PROTO_BUILT_IN_H

#include "proto/input.h"
#include "proto/movement/character.h"

#ifdef __cplusplus
extern "C" {
#endif

/* One tick of it. Any input is valid, and none takes the character faster than its rules allow. */
void lpl_move_built_in(lpl_controller* controller, const lpl_player_input* input);

/* The velocity on x and z, relative to its ride, that the input asks of a character that walks. */
void lpl_wished_velocity(const lpl_character_rules* rules, const lpl_character_state* state,
                         const lpl_player_input* input, int32_t* x, int32_t* z);

#ifdef __cplusplus
}
#endif

#endif
