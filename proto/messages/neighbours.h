/* The neighbours section: the exact state of the dynamic bodies that an avatar can meet while its client
 * predicts from one snapshot. Lengths and speeds are Q16.16. */
#ifndef LPL_PROTO_NEIGHBOURS_H
#define LPL_PROTO_NEIGHBOURS_H

#include "proto/bits.h"
#include "proto/messages/control.h"

#ifdef __cplusplus
extern "C" {
#endif

enum { LPL_MAX_NEIGHBOURS = 8 };
#define LPL_NEIGHBOURS_SECTION_MAX_BYTES 640

/* The largest offset and speed on each axis. */
enum { LPL_NEIGHBOUR_MAX_OFFSET = 2000 << 16, LPL_NEIGHBOUR_MAX_SPEED = 1000 << 16 };

/* What the server's physics does to every body. The welcome has it. */
typedef struct lpl_physics_rules {
    int32_t gravity_step;    /* what a tick adds to a downward speed */
    uint32_t damping_loss;   /* the part of its velocity that a body loses in a tick, in 2^-32 */
    int32_t ground_friction; /* in 128ths */
    int32_t sleep_speed;
    uint32_t sleep_ticks; /* 0 if bodies never sleep */
    uint32_t iterations;
} lpl_physics_rules;

void lpl_physics_rules_put(lpl_bit_writer* bits, const lpl_physics_rules* rules);
/* Sets the reader's `failed` if a value is past the server's limits. */
void lpl_physics_rules_get(lpl_bit_reader* bits, lpl_physics_rules* rules);

enum {
    LPL_NEIGHBOUR_DRIVEN = 1 << 0,
    LPL_NEIGHBOUR_CHARACTER = 1 << 1,
    LPL_NEIGHBOUR_SUPPORTED = 1 << 2, /* it rests, through any number of bodies, on something firm */
    LPL_NEIGHBOUR_ON_LEVEL = 1 << 3,
    LPL_NEIGHBOUR_ON_BODY = 1 << 4,
    LPL_NEIGHBOUR_CARRIED = 1 << 5,
    LPL_NEIGHBOUR_ASLEEP = 1 << 6,
    LPL_NEIGHBOUR_SLEEPLESS = 1 << 7,
    LPL_NEIGHBOUR_WALKER = LPL_NEIGHBOUR_DRIVEN | LPL_NEIGHBOUR_CHARACTER
};

/* What seldom changes of a body, and is often the same as the last one's. */
typedef struct lpl_material {
    int32_t mass;
    /* Both are in 128ths. */
    int32_t friction;
    int32_t restitution;
    /* As in lpl_physics_rules. */
    int32_t gravity_step;
    uint32_t damping_loss;
} lpl_material;

typedef struct lpl_neighbour_body {
    uint32_t handle;
    uint32_t flags;
    int32_t offset[3]; /* of its centre, from the avatar's */
    int32_t velocity[3];
    /* The velocity on x and z that a walker wants. A driven body has it at once, and a character gains
     * `acceleration` toward it in a second. */
    int32_t wish[2];
    int32_t acceleration;
    /* Unless this is 0, a driven body wants `next_wish` from this many ticks later on. */
    uint32_t ticks_to_turn;
    int32_t next_wish[2];
    /* For how long a body that is no walker has been about to sleep. */
    uint32_t rest_ticks;
    lpl_material material;
} lpl_neighbour_body;

typedef struct lpl_neighbour_list {
    uint8_t tick; /* the low bits of the snapshot's */
    /* Of the receiver's avatar: only its mass, friction and restitution count. */
    lpl_material own;
    bool own_is_carried;
    uint32_t count; /* from 1 */
    lpl_neighbour_body bodies[LPL_MAX_NEIGHBOURS];
} lpl_neighbour_list;

/* Returns the section's length. */
size_t lpl_neighbours_write(uint8_t at[LPL_NEIGHBOURS_SECTION_MAX_BYTES], const lpl_neighbour_list* list,
                            const lpl_physics_rules* rules);
/* False if it is malformed, or has a value past the server's limits. */
bool lpl_neighbours_read(const lpl_section* section, const lpl_physics_rules* rules, lpl_neighbour_list* out);

#ifdef __cplusplus
}
#endif

#endif
