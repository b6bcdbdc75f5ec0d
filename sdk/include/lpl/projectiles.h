/** @file
 * Showing the player's own projectiles at once, a round trip before the server's arrive.
 */
#ifndef LPL_PROJECTILES_H
#define LPL_PROJECTILES_H

#include "lpl/client.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_MAX_PROJECTILES = 256 /**< The most that a client draws ahead of the server at one time. */
};

/** A projectile that the server is about to spawn. Lengths are in metres, and vectors are x, y, z. */
typedef struct lpl_projectile_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** What the game's plugin gives to lpl_host::predicted_by for it, such as the weapon, or the pellet's
     * number. Among projectiles with one tag, the tick of the input decides. */
    uint32_t tag;
    /** Where its centre starts. */
    double position[3];
    /** In metres a second, up to 1,000 on each axis. */
    float velocity[3];
    /** Half of the box's width, height and depth, up to 512. */
    float half_size[3];
    /** A unit quaternion: x, y, z, w. */
    float rotation[4];
    /** Downward, in m/s^2, up to 1,000 either way. Default 0. */
    float gravity;
    /** Until the server has said what became of it, it stops at the level and at static and kinematic boxes
     * in these layers. Default all. With 0 it passes through everything. */
    uint16_t collides_with;
    /** Zero. */
    uint16_t padding;
} lpl_projectile_def;

/** A weightless 10 cm cube, at rest at the origin. */
static inline lpl_projectile_def lpl_projectile_def_default(void) {
    const lpl_projectile_def def = {sizeof(lpl_projectile_def),
                                    0,
                                    {0, 0, 0},
                                    {0, 0, 0},
                                    {0.05F, 0.05F, 0.05F},
                                    {0, 0, 0, 1},
                                    0,
                                    0xffff,
                                    0};
    return def;
}

/** Puts a projectile in the view now. Call it in the frame whose input fires it, after
 * lpl_client_send_input(). It spawns like any entity, with #LPL_ENTITY_PROVISIONAL, and its fields are 0.
 * `*entity_id`, unless null, gets an id that only this client knows.
 *
 * When the server's entity arrives, #LPL_EVENT_MATCH gives the projectile that entity's id, and it moves over
 * to the server's path. If the server spawns none within a quarter of a second of the input's tick, the
 * projectile despawns once the client has learnt so, and after 2 s at the latest.
 * @return #LPL_ERROR_ARGUMENT for a value out of range, #LPL_ERROR_STATE until the avatar has arrived and an
 * input has been sent, and #LPL_ERROR_FULL past #LPL_MAX_PROJECTILES. */
LPL_API lpl_result lpl_client_predict_projectile(lpl_client* client, const lpl_projectile_def* def,
                                                 uint64_t* entity_id);

#ifdef __cplusplus
}
#endif

#endif
