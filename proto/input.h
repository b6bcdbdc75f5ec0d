/* What a player does in one tick. The SDK sends it, the frame carries it and the step reads it. */
#ifndef LPL_PROTO_INPUT_H
#define LPL_PROTO_INPUT_H

#include <stdint.h>

enum { LPL_PLAYER_AXES = 4 };
enum { LPL_PLAYER_JUMP = 1, LPL_PLAYER_BLINK = 2, LPL_PLAYER_SPRINT = 4, LPL_PLAYER_CROUCH = 8 };
/* These flags stay in force when an input is repeated. The others are presses, which do not. */
enum { LPL_PLAYER_HELD = LPL_PLAYER_SPRINT | LPL_PLAYER_CROUCH };
enum { LPL_FULL_CONCENTRATION = 100 };
enum { LPL_LAG_STEPS = 64 };

/* Every bit pattern is a valid input, so nothing here needs checking on arrival. */
typedef struct lpl_player_input {
    /* Where to walk, on the world's axes; 32767 is full speed, and a longer vector is cut to that. */
    int16_t move_x;
    int16_t move_z;
    /* Where the player looks, in 1/65536 turns. Yaw turns about +y, and 0 faces +z. */
    uint16_t yaw;
    int16_t pitch;
    uint32_t buttons; /* the game's own */
    int16_t axes[LPL_PLAYER_AXES];
    uint8_t flags;        /* LPL_PLAYER_JUMP and the like */
    int8_t concentration; /* 0 is neutral. Read it with lpl_concentration_of(). */
    /* How far the world that the player saw lay behind the tick of this input, in 1/LPL_LAG_STEPS ticks. A
     * lag of one tick is the state that this tick starts from. 0 means unknown. Its reader clamps it. */
    uint16_t view_lag;
} lpl_player_input;

static inline int32_t lpl_concentration_of(const lpl_player_input* input) {
    const int32_t given = +input->concentration;
    return given > LPL_FULL_CONCENTRATION    ? LPL_FULL_CONCENTRATION
           : given < -LPL_FULL_CONCENTRATION ? -LPL_FULL_CONCENTRATION
                                             : given;
}

#endif
