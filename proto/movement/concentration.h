/* A headset's concentration, which changes a character's speeds for one tick. */
#ifndef LPL_PROTO_CONCENTRATION_H
#define LPL_PROTO_CONCENTRATION_H

#include "proto/fixed.h"
#include "proto/input.h"
#include "proto/movement/rules.h"

static inline void lpl_apply_concentration(lpl_character_rules* rules, const lpl_player_input* input) {
    const int64_t gain = (int64_t)rules->concentration_effect * lpl_concentration_of(input);
    int32_t* const speeds[3] = {&rules->walk_speed, &rules->sprint_speed, &rules->crouch_speed};
    for (int index = 0; gain != 0 && index < 3; ++index) {
        *speeds[index] +=
            (int32_t)(*speeds[index] * gain / ((int64_t)LPL_FIXED_ONE * LPL_FULL_CONCENTRATION));
    }
}

#endif
