/* A body while the solver has it, and the walls that hem it in. See server/physics/stages/solver_body.hpp. */
#ifndef LPL_SDK_SOLVER_BODY_H
#define LPL_SDK_SOLVER_BODY_H

#include "local_world.h"

enum { X, Y, Z };
enum { BELOW, ABOVE };
enum { MATERIAL_BITS = 7, BOUNCE_SPEED = LPL_FIXED_ONE, NORMAL_MARGIN = LPL_FIXED_ONE / 32 };
/* The speed of a wall that stops a body's displacement but leaves its velocity alone. */
enum { YIELDING = INT32_MAX };

/* Both numbers count outward. */
typedef struct lpl_wall {
    int32_t room;
    int32_t speed;
} lpl_wall;

typedef struct lpl_axis_state {
    int32_t displacement;
    int32_t velocity;
    int32_t displacement_sum;
    int32_t velocity_sum;
    lpl_wall walls[2];
} lpl_axis_state;

/* The highest of the things under a body. */
typedef struct lpl_support {
    int32_t height;
    uint32_t flags; /* what standing on it adds to the body's */
    uint64_t id;
    int32_t velocity[3];
    int32_t displacement_x;
    int32_t displacement_z;
    int32_t friction;
} lpl_support;

typedef struct lpl_free_motion {
    int32_t velocity[3];
    int32_t displacement[3];
    bool on_level;
} lpl_free_motion;

typedef struct lpl_solver_body {
    const lpl_local_shape* shape;
    /* As it starts the tick. */
    const lpl_neighbour_body* start;
    lpl_free_motion free;
    /* Its swept bounds. */
    int32_t min[3];
    int32_t max[3];
    int32_t margin;
    lpl_axis_state axes[3];
    uint32_t contact_counts[3];
    uint32_t flags; /* those that this tick has earned it */
    /* One tick's weight alone would make it bounce. */
    bool is_pressed_down;
    lpl_support support;
} lpl_solver_body;

enum { MOST_CONTACTS = LPL_MOST_LOCAL_BODIES * (LPL_MOST_LOCAL_BODIES - 1) / 2 };

typedef struct lpl_contact {
    /* The bodies on the lower and the higher side of the axis. */
    uint32_t low;
    uint32_t high;
    int axis;
    int32_t gap;
    int32_t low_share;
    int32_t restitution;
} lpl_contact;

static inline int32_t min32(int32_t a, int32_t b) {
    return a < b ? a : b;
}

static inline int32_t max32(int32_t a, int32_t b) {
    return a > b ? a : b;
}

static inline int32_t clamp32(int32_t value, int32_t low, int32_t high) {
    return min32(max32(value, low), high);
}

static inline int32_t abs32(int32_t value) {
    return value < 0 ? -value : value;
}

static inline int32_t limit_speed(int32_t speed) {
    return clamp32(speed, -LPL_NEIGHBOUR_MAX_SPEED, LPL_NEIGHBOUR_MAX_SPEED);
}

static inline bool is_a(const lpl_solver_body* body, uint32_t flags) {
    return (body->start->flags & flags) != 0;
}

static inline bool layers_collide(uint32_t a, uint32_t b) {
    return (a & b >> 16) != 0 && (b & a >> 16) != 0;
}

/* The displacement on y at which the body stands on the ground plane. */
static inline int32_t to_ground(const lpl_local_world* world, const lpl_solver_body* body) {
    return world->ground + body->shape->half_size[Y] - body->start->offset[Y];
}

static inline int32_t restitution_on(const lpl_solver_body* body, int axis) {
    return axis == Y && body->is_pressed_down ? 0 : body->start->material.restitution;
}

static inline int32_t rebound(int32_t approach, int32_t restitution) {
    return approach > BOUNCE_SPEED ? (int32_t)((int64_t)approach * restitution >> MATERIAL_BITS) : 0;
}

static inline int32_t part_of(int32_t amount, int32_t share) {
    return (int32_t)((int64_t)amount * share >> LPL_FIXED_BITS);
}

/* The lower body's share of a correction, by inverse mass. */
static inline int32_t low_share_of(const lpl_solver_body* low, const lpl_solver_body* high) {
    const int64_t high_mass = high->start->material.mass;
    return (int32_t)(high_mass * LPL_FIXED_ONE / (low->start->material.mass + high_mass));
}

static inline void add_wall(lpl_wall* nearest, lpl_wall wall) {
    if (wall.room < nearest->room || (wall.room == nearest->room && wall.speed < nearest->speed)) {
        *nearest = wall;
    }
}

static inline void keep_within_walls(lpl_axis_state* state, int32_t restitution) {
    const lpl_wall low = state->walls[BELOW];
    const lpl_wall high = state->walls[ABOVE];
    state->displacement = clamp32(state->displacement, -low.room, high.room);
    if (state->displacement == -low.room && -state->velocity > low.speed) {
        state->velocity = rebound(-state->velocity - low.speed, restitution) - low.speed;
    }
    if (state->displacement == high.room && state->velocity > high.speed) {
        state->velocity = high.speed - rebound(state->velocity - high.speed, restitution);
    }
}

static inline void offer_support(lpl_support* best, const lpl_support* offer) {
    const bool firm = (offer->flags & LPL_NEIGHBOUR_SUPPORTED) != 0;
    const bool best_firm = (best->flags & LPL_NEIGHBOUR_SUPPORTED) != 0;
    if (offer->height != best->height ? offer->height > best->height
        : firm != best_firm           ? firm
                                      : offer->id < best->id) {
        *best = *offer;
    }
}

#endif
