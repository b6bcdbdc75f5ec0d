/** @file
 * How a body that a player steers moves. A plugin and a client both include this, and it needs no library.
 * docs/movement.md is the guide.
 *
 * A game changes the built-in movement through each body's #lpl_movement_rules. For more than that it writes
 * one #lpl_movement_fn, and gives it to both lpl_host::set_movement and lpl_client_set_movement().
 */
#ifndef LPL_MOVEMENT_H
#define LPL_MOVEMENT_H

#include "lpl/client.h"
#include "lpl/plugin/maths.h"

#ifdef __cplusplus
extern "C" {
#endif

/** What a body may do besides walking, jumping, climbing and swimming. */
enum {
    LPL_ABILITY_SPRINT = 1 << 0, /**< It goes at `sprint_speed` while sprint is held. */
    LPL_ABILITY_CROUCH = 1 << 1, /**< It crouches while crouch is held, and until there is room to stand. */
    LPL_ABILITY_FLY = 1 << 2     /**< It flies: along the pitch, up with jump and down with crouch. */
};

/** How one body moves. Speeds are in m/s and accelerations in m/s^2, all from 0 to 1,000. */
typedef struct lpl_movement_rules {
    /** Its `sizeof`. */
    uint32_t size;
    /** Any of the `LPL_ABILITY_` flags. */
    uint32_t abilities;
    /** The game's own. It tells the game's function what it is moving, such as a cart. */
    uint32_t kind;
    /** Along the ground. */
    lpl_fixed walk_speed;
    /** The same while it sprints. */
    lpl_fixed sprint_speed;
    /** The same while it crouches. */
    lpl_fixed crouch_speed;
    /** On a ladder. With 0 it ignores ladders. */
    lpl_fixed climb_speed;
    /** In water. With 0 it ignores water. */
    lpl_fixed swim_speed;
    /** While it flies. */
    lpl_fixed fly_speed;
    /** While it stands on something. */
    lpl_fixed ground_acceleration;
    /** While it jumps or falls. */
    lpl_fixed air_acceleration;
    /** While it swims or flies. */
    lpl_fixed fluid_acceleration;
    /** Upward. With 0 it cannot jump. */
    lpl_fixed jump_speed;
    /** Multiplies `physics.gravity`, by 0 to 100. */
    lpl_fixed gravity_scale;
    /** The highest ledge that it walks onto, from 0 to 1,000 m. */
    lpl_fixed step_height;
    /** The steepest slope that it walks up, as a rise over a run: over 0, and at most 5.67, which is 80
     * degrees. */
    lpl_fixed max_slope;
    /** The share of its height that is left when it crouches, from 0.1 to 1. */
    lpl_fixed crouch_height;
    /** As in lpl_avatar_def::concentration_effect. It scales the three speeds along the ground. */
    lpl_fixed concentration_effect;
} lpl_movement_rules;

/** How avatars move unless a game says otherwise. They have no abilities. */
static inline lpl_movement_rules lpl_movement_rules_default(void) {
    const lpl_fixed fifty_degrees = 78103;
    const lpl_movement_rules rules = {sizeof(lpl_movement_rules),
                                      0,
                                      0,
                                      LPL_Q16(5),
                                      LPL_Q16(8),
                                      LPL_Q16(2.5),
                                      LPL_Q16(3),
                                      LPL_Q16(3),
                                      LPL_Q16(10),
                                      LPL_Q16(60),
                                      LPL_Q16(15),
                                      LPL_Q16(20),
                                      LPL_Q16(5),
                                      LPL_Q16(1),
                                      LPL_Q16(0.4),
                                      fifty_degrees,
                                      LPL_Q16(0.6),
                                      0};
    return rules;
}

/** What a body is doing. */
enum {
    LPL_MOVEMENT_GROUNDED = 1 << 0,    /**< It stands on something. */
    LPL_MOVEMENT_CROUCHING = 1 << 1,   /**< Its box is lower. */
    LPL_MOVEMENT_CLIMBING = 1 << 2,    /**< It holds on to a ladder. */
    LPL_MOVEMENT_SWIMMING = 1 << 3,    /**< Its centre is in water, or has been since it last landed. */
    LPL_MOVEMENT_FLYING = 1 << 4,      /**< It has #LPL_ABILITY_FLY. */
    LPL_MOVEMENT_KNOCKED_BACK = 1 << 5 /**< The built-in movement ignores its input for now. */
};

/** The kinds of volume, which is a trigger that changes how bodies move in it. */
enum {
    LPL_VOLUME_LADDER = 1 << 0, /**< A body that touches it climbs. */
    LPL_VOLUME_WATER = 1 << 1   /**< A body whose centre is in it swims. */
};

/** The limits of a game's movement. */
enum {
    LPL_MOVEMENT_FIELDS = 8,       /**< The game's own predicted numbers on a body. It never changes. */
    LPL_MOVEMENT_MAX_CALLS = 64,   /**< The moves and queries that a function makes for one body in a tick. */
    LPL_MOVEMENT_REACH_METRES = 32 /**< On each axis: a way, a half size, and how far off a query starts. */
};

/** A body's movement between two ticks, from lpl_host::movement and lpl_client_movement(). */
typedef struct lpl_movement_info {
    /** Its `sizeof`. */
    uint32_t size;
    /** Any of the `LPL_MOVEMENT_` flags. */
    uint32_t flags;
    /** The body. */
    uint64_t entity;
    /** The kinematic body that it stands on, or 0. */
    uint64_t ride;
    /** Of an avatar: the body that its player controls in its place, or 0. */
    uint64_t controlled;
    /** Of a body that a player controls: that player's avatar, or 0. */
    uint64_t controller;
    /** As in #lpl_movement. */
    int32_t fields[LPL_MOVEMENT_FIELDS];
} lpl_movement_info;

/** An empty one, for the host or the library to fill. */
static inline lpl_movement_info lpl_movement_info_default(void) {
    const lpl_movement_info info = {sizeof(lpl_movement_info), 0, 0, 0, 0, 0, {0, 0, 0, 0, 0, 0, 0, 0}};
    return info;
}

/** Where a ray or a sweep stopped. It never grows. */
typedef struct lpl_movement_hit {
    /** Where the ray's tip or the box's centre stopped. */
    lpl_point point;
    /** 0 for the ground and the level. */
    uint64_t entity;
    /** A unit vector out of the face that was hit, or zero if the cast began inside something. */
    lpl_vec normal;
    /** How much of the way was free, from 0 to 1. */
    lpl_fixed fraction;
} lpl_movement_hit;

/** One tick of one body, as a game's function is given it. */
typedef struct lpl_movement lpl_movement;

/** What a game's function may call, with the pointer that it was given. The moves and queries see the same on
 * the server and in a client: the level, the ground plane, and the static and kinematic boxes and volumes
 * that the body's layers meet, where those are at the end of the tick. They see no dynamic body. A call past
 * the limits above does nothing and finds nothing, and the server logs it as a mistake.
 */
typedef struct lpl_movement_api {
    /** Its `sizeof` in the host or the library, which may be larger than yours. */
    uint32_t size;

    /** The built-in movement, from the input, the rules and the velocity as they are now. At most once a
     * tick. */
    void (*step)(lpl_movement* move);
    /** Goes `way` as a walker does: up steps and slopes, and along walls. A body that is grounded keeps its
     * feet unless `way.y` is over 0. What stops it is taken out of its velocity. */
    void (*walk)(lpl_movement* move, lpl_vec way);
    /** Goes `way` in a straight line, and slides along what it meets. What stops it is taken out of its
     * velocity. */
    void (*slide)(lpl_movement* move, lpl_vec way);

    /** @return Whether anything solid lies on the way. `hit` may be null. */
    bool (*ray)(lpl_movement* move, lpl_point from, lpl_vec way, lpl_movement_hit* hit);
    /** The same for a box. With a `way` of zero it tells whether the box overlaps anything solid. */
    bool (*sweep)(lpl_movement* move, lpl_point from, lpl_vec half_size, lpl_vec way, lpl_movement_hit* hit);
    /** @return The `LPL_VOLUME_` flags of the volumes that the box overlaps. */
    uint32_t (*volumes)(lpl_movement* move, lpl_point centre, lpl_vec half_size);

    /** What a rate per second amounts to in this tick, rounded as physics rounds it. */
    lpl_fixed (*per_tick)(const lpl_movement* move, lpl_fixed per_second);
    /** As lpl_host::sin_cos. */
    void (*sin_cos)(lpl_angle angle, lpl_fixed* sine, lpl_fixed* cosine);
    /** As lpl_host::atan2. */
    lpl_angle (*atan2)(lpl_fixed y, lpl_fixed x);
    /** Of a vector. */
    lpl_fixed (*length)(lpl_vec vec);
} lpl_movement_api;

/** What the body rides has already carried it, and other kinematic bodies have pushed it. A function may
 * change the members from `rules` on. Only `position`, `velocity` and `fields` last beyond the tick. */
struct lpl_movement {
    /** Its `sizeof` in the host or the library, which may be larger than yours. */
    uint32_t size;
    /** Ticks a second. */
    uint32_t tick_rate;
    /** The functions to call. */
    const lpl_movement_api* api;
    /** The tick that is being made. */
    uint64_t tick;
    /** The body. */
    uint64_t entity;
    /** Any of the `LPL_MOVEMENT_` flags. Each move updates them. */
    uint32_t flags;
    /** Half of the box's width, height and depth. */
    lpl_vec half_size;
    /** `physics.gravity`, in m/s^2 and without the body's scale. */
    lpl_fixed gravity;

    /** A copy of the body's rules, for this tick. Values out of range are clamped. */
    lpl_movement_rules* rules;
    /** The centre. Each move updates it. If the function changes it, the body slides there, and so stops at
     * whatever is in the way. In all it goes no further in a tick than 1,000 m/s takes it on each axis. */
    lpl_point position;
    /** In m/s, counted from what the body rides or has jumped off. It moves the body only through `step`. */
    lpl_vec velocity;
    /** The game's own predicted numbers, such as a cooldown. They start at 0. The server saves them, and
     * corrects the client's. */
    int32_t fields[LPL_MOVEMENT_FIELDS];
    /** How the body is turned about +y after the tick. It starts as `yaw`. */
    lpl_angle facing;

    /** The input, as in #lpl_player: where to walk along the world's x, from -1 to 1. */
    lpl_fixed move_x;
    /** The same along z. The two together are no longer than 1. */
    lpl_fixed move_z;
    /** Where the player looks, about +y. */
    lpl_angle yaw;
    /** How far up the player looks. Looking down wraps below 0. */
    lpl_angle pitch;
    /** The game's own bits. */
    uint32_t buttons;
    /** The game's own, from -1 to 1. */
    lpl_fixed axes[LPL_INPUT_AXES];
    /** From a headset: -1 to 1, where 0 is neutral. */
    lpl_fixed concentration;
    /** Whether jump is pressed in this tick. */
    bool jump;
    /** Whether sprint is held. */
    bool sprint;
    /** Whether crouch is held. */
    bool crouch;
    /** From a headset: a blink has just begun. */
    bool blink;
};

/** Takes one body through one tick, in place of the built-in movement. It must depend on nothing but `move`
 * and on data that never changes, and must use no floating point. The server calls it from several threads at
 * once, and a client calls it again for each tick that it replays. */
typedef void lpl_movement_fn(void* user, lpl_movement* move);

#ifdef __cplusplus
}
#endif

#endif
