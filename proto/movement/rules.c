#include "proto/movement/rules.h"

#include "proto/geometry/solid.h"

#include <string.h>

enum { ONE = LPL_FIXED_ONE, MOST = 1000 * LPL_FIXED_ONE };
enum { ALL_ABILITIES = LPL_CAN_SPRINT | LPL_CAN_CROUCH | LPL_CAN_FLY };

_Static_assert(sizeof(lpl_character_rules) == LPL_RULE_COUNT * sizeof(int32_t), "a rule is not counted");

typedef struct rule_range {
    int32_t least;
    int32_t most;
    const char* fault;
} rule_range;

static const rule_range ranges[LPL_RULE_COUNT] = {
    {0, ALL_ABILITIES, "abilities can only have LPL_ABILITY_ flags"},
    {INT32_MIN, INT32_MAX, NULL},
    {0, MOST, "walk_speed must be from 0 to 1,000"},
    {0, MOST, "sprint_speed must be from 0 to 1,000"},
    {0, MOST, "crouch_speed must be from 0 to 1,000"},
    {0, MOST, "climb_speed must be from 0 to 1,000"},
    {0, MOST, "swim_speed must be from 0 to 1,000"},
    {0, MOST, "fly_speed must be from 0 to 1,000"},
    {0, MOST, "ground_acceleration must be from 0 to 1,000"},
    {0, MOST, "air_acceleration must be from 0 to 1,000"},
    {0, MOST, "fluid_acceleration must be from 0 to 1,000"},
    {0, MOST, "jump_speed must be from 0 to 1,000"},
    {0, 100 * ONE, "gravity_scale must be from 0 to 100"},
    {0, MOST, "step_height must be from 0 to 1,000"},
    {1, LPL_STEEPEST_MAX_SLOPE, "max_slope must be over 0 and at most 5.67"},
    {ONE / 10, ONE, "crouch_height must be from 0.1 to 1"},
    {0, LPL_MOST_CONCENTRATION_EFFECT, "concentration_effect must be from 0 to 0.3"},
};

lpl_character_rules lpl_usual_rules(void) {
    return (lpl_character_rules){.walk_speed = 5 * ONE,
                                 .sprint_speed = 8 * ONE,
                                 .crouch_speed = 5 * ONE / 2,
                                 .climb_speed = 3 * ONE,
                                 .swim_speed = 3 * ONE,
                                 .fly_speed = 10 * ONE,
                                 .ground_acceleration = 60 * ONE,
                                 .air_acceleration = 15 * ONE,
                                 .fluid_acceleration = 20 * ONE,
                                 .jump_speed = 5 * ONE,
                                 .gravity_scale = ONE,
                                 .step_height = LPL_DEFAULT_STEP_HEIGHT,
                                 .max_slope = LPL_DEFAULT_MAX_SLOPE,
                                 .crouch_height = 6 * ONE / 10};
}

const char* lpl_rules_fault(const lpl_character_rules* rules) {
    int32_t words[LPL_RULE_COUNT];
    memcpy(words, rules, sizeof words);
    for (int index = 0; index < LPL_RULE_COUNT; ++index) {
        if (words[index] < ranges[index].least || words[index] > ranges[index].most) {
            return ranges[index].fault;
        }
    }
    return NULL;
}

void lpl_clamp_rules(lpl_character_rules* rules) {
    rules->abilities &= ALL_ABILITIES;
    int32_t words[LPL_RULE_COUNT];
    memcpy(words, rules, sizeof words);
    for (int index = 0; index < LPL_RULE_COUNT; ++index) {
        words[index] = (int32_t)lpl_min(lpl_max(words[index], ranges[index].least), ranges[index].most);
    }
    memcpy(rules, words, sizeof words);
}

int32_t lpl_top_speed(const lpl_character_rules* rules) {
    int64_t speed = rules->walk_speed;
    speed = lpl_max(speed, (rules->abilities & LPL_CAN_SPRINT) != 0 ? rules->sprint_speed : 0);
    speed = lpl_max(speed, (rules->abilities & LPL_CAN_CROUCH) != 0 ? rules->crouch_speed : 0);
    speed += speed * rules->concentration_effect / ONE;
    speed = lpl_max(speed, (rules->abilities & LPL_CAN_FLY) != 0 ? rules->fly_speed : 0);
    return (int32_t)lpl_max(speed, lpl_max(rules->climb_speed, rules->swim_speed));
}
