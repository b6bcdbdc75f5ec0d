/** @file
 * Changing how a client predicts.
 *
 * By default it moves the own avatar with the server's movement code. It saves the state after each tick, and
 * when a snapshot disagrees it takes the server's and replays the inputs since. The jump that this causes is
 * smoothed away. Where it has yet to get the level around the avatar it predicts nothing, and the avatar is
 * interpolated like the rest.
 */
#ifndef LPL_PREDICTION_H
#define LPL_PREDICTION_H

#include "lpl/client.h"
#include "lpl/movement.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_MAX_PREDICTED = 8 /**< The most bodies that are predicted: the own avatar and seven more. */
};

/** What is saved of a predicted entity in each tick. Its layout never changes. Lengths are in 1/65536 m. */
typedef struct lpl_body {
    /** The entity's. */
    uint64_t id;
    /** The centre: x, y, z. */
    int64_t position_q16[3];
    /** In 1/65536 m a second. */
    int32_t velocity_q16[3];
    /** It stands on something that is neither the level nor a static box. */
    bool on_body;
    /** The game's own, and zero at first. It is rewound with the rest, and no snapshot changes it. */
    uint64_t game[4];
} lpl_body;

/** The input of one tick, exactly as the server gets it. */
typedef struct lpl_tick_input {
    /** Its `sizeof` in the library, which may be larger than yours. */
    uint32_t size;
    /** This tick has been predicted before, so its sounds and effects have been played. */
    bool is_replay;
    /** Whether jump is pressed in this tick. */
    bool jump;
    /** The server's tick that it is for. */
    uint64_t tick;
    /** Where to walk along the world's x. 32767 is 1. */
    int16_t move_x;
    /** The same along z. */
    int16_t move_z;
    /** About +y, in 1/65536 turns. */
    uint16_t yaw;
    /** Upward, in 1/65536 turns. */
    int16_t pitch;
    /** The game's own bits. */
    uint32_t buttons;
    /** The game's own. 32767 is 1. */
    int16_t axes[LPL_INPUT_AXES];
    /** As in #lpl_input. 100 is 1. */
    int8_t concentration;
    /** From a headset: a blink has just begun. */
    bool blink;
    /** Zeros. */
    uint8_t padding[2];
    /** Whether sprint is held. */
    bool sprint;
    /** Whether crouch is held. */
    bool crouch;
} lpl_tick_input;

/** Takes the bodies through one tick. The first is the own avatar, or the body that the player controls in
 * its place. It may call the functions that take a const client, and no others. It is called from
 * lpl_client_update() and lpl_client_send_input(), and the pointers are valid only during the call. */
typedef void lpl_predict_fn(void* user, const lpl_client* client, const lpl_tick_input* input,
                            lpl_body* bodies, size_t body_count);

/** The default: lpl_client_move_avatar() for the avatar. The other bodies keep their velocity. */
LPL_API void lpl_predict_default(void* user, const lpl_client* client, const lpl_tick_input* input,
                                 lpl_body* bodies, size_t body_count);

/** The server's movement code, or the game's own function, on the level and among the static and kinematic
 * boxes nearby. Does nothing to a body that is not in view, or to an avatar that is attached. It takes
 * `sprint` and `crouch` from what was sent for the tick of `input`. */
LPL_API void lpl_client_move_avatar(const lpl_client* client, const lpl_tick_input* input, lpl_body* body);

/** Sets the function that predicts, for this and later connections. With null nothing is predicted, and the
 * avatar is interpolated like the rest. */
LPL_API void lpl_client_set_predictor(lpl_client* client, lpl_predict_fn* predict, void* user);

/** Marks an entity as predicted, or no longer. The server then sends its exact state, and it joins the bodies
 * a round trip later. The mark goes when the entity leaves the view.
 * @return #LPL_ERROR_NOT_FOUND if it is not in view, #LPL_ERROR_FULL past #LPL_MAX_PREDICTED, and
 * #LPL_ERROR_ARGUMENT for the own avatar. */
LPL_API lpl_result lpl_client_set_predicted(lpl_client* client, uint64_t entity_id, bool predicted);

/** Gives the client the function that the game's plugin gives to lpl_host::set_movement, for this and later
 * connections. With null, as at first, the client predicts the built-in movement. */
LPL_API void lpl_client_set_movement(lpl_client* client, lpl_movement_fn* move, void* user);

/** Fills `info`, whose `size` must be set, for the body that the input steers, as it is predicted to be now.
 * @return False until the avatar has arrived. */
LPL_API bool lpl_client_movement(const lpl_client* client, lpl_movement_info* info);

/** Fills `rules`, whose `size` must be set, with those of the same body.
 * @return False until the avatar has arrived. */
LPL_API bool lpl_client_movement_rules(const lpl_client* client, lpl_movement_rules* rules);

/** As lpl_movement_api::sweep, from any place, at the newest predicted tick. It sees the tiles that the
 * client holds, the static boxes in view, and the kinematic boxes near the avatar. A box counts if it is in
 * one of `layers`. `hit` may be null.
 * @return False also if `way` or `half_size` is over 1,000 m on an axis, or the place is not in the world. */
LPL_API bool lpl_client_sweep(const lpl_client* client, lpl_point from, lpl_vec half_size, lpl_vec way,
                              uint16_t layers, lpl_movement_hit* hit);

/** The same for a ray. */
LPL_API bool lpl_client_ray(const lpl_client* client, lpl_point from, lpl_vec way, uint16_t layers,
                            lpl_movement_hit* hit);

/** As lpl_movement_api::volumes, with what lpl_client_sweep() sees. */
LPL_API uint32_t lpl_client_volumes(const lpl_client* client, lpl_point centre, lpl_vec half_size,
                                    uint16_t layers);

#ifdef __cplusplus
}
#endif

#endif
