#include "chains.h"

#include <string.h>

enum {
    CHAIN_ROUNDS = 7,
    ADVANCE_ROUNDS = 3,
    TRUSTED_ADVANCE = 3 * NORMAL_MARGIN,
    CHAIN_SLACK = LPL_SKIN / 2
};

/* What one body knows of all that lies on one side of it. The numbers count toward that side. */
typedef struct ahead {
    lpl_wall wall;
    int32_t advance;
    uint32_t head;
    int32_t weight;
} ahead;

/* The chained contacts on one axis. */
typedef struct chain {
    lpl_solver_body* bodies;
    int axis;
    const lpl_contact* links[MOST_CONTACTS];
    uint32_t link_count;
    /* Both are by body and side. */
    uint32_t counts[LPL_MOST_LOCAL_BODIES][2];
    ahead known[LPL_MOST_LOCAL_BODIES][2];
} chain;

static bool is_chained(const lpl_contact* contact, const lpl_solver_body* bodies) {
    const lpl_solver_body* low = &bodies[contact->low];
    const lpl_solver_body* high = &bodies[contact->high];
    const int axis = contact->axis;
    const int32_t* low_half = low->shape->half_size;
    const int32_t* high_half = high->shape->half_size;
    if (axis == Y ? low->axes[Y].displacement <= 0
                  : is_a(low, LPL_NEIGHBOUR_DRIVEN) && is_a(high, LPL_NEIGHBOUR_DRIVEN) &&
                        (low->start->material.mass == high->start->material.mass ||
                         contact->gap >= -((low_half[axis] + high_half[axis]) >> 1))) {
        return false;
    }
    bool faces = true;
    for (int other = 0; other < 3; ++other) {
        faces = faces && (other == axis || abs32(high->start->offset[other] - low->start->offset[other]) <
                                               low_half[other] + high_half[other] - LPL_SKIN);
    }
    return faces || low->axes[axis].displacement - high->axes[axis].displacement > contact->gap;
}

static bool is_strained(const lpl_contact* contact, const lpl_solver_body* bodies) {
    const int32_t low = bodies[contact->low].axes[contact->axis].displacement;
    const int32_t high = bodies[contact->high].axes[contact->axis].displacement;
    return max32(low - min32(high, TRUSTED_ADVANCE), max32(low, -TRUSTED_ADVANCE) - high) >
           contact->gap + CHAIN_SLACK;
}

static bool is_linked(const chain* row, uint32_t body) {
    return (row->counts[body][BELOW] | row->counts[body][ABOVE]) != 0;
}

static void forget(chain* row) {
    for (uint32_t body = 0; body < LPL_MOST_LOCAL_BODIES; ++body) {
        for (int side = BELOW; side <= ABOVE && is_linked(row, body); ++side) {
            const lpl_axis_state* state = &row->bodies[body].axes[row->axis];
            row->known[body][side] =
                (ahead){state->walls[side], side == ABOVE ? state->displacement : -state->displacement, body,
                        2 * LPL_FIXED_ONE / (ADVANCE_ROUNDS + 1)};
        }
    }
}

/* `next` is what the body across the link knew after the round before. */
static void look_across(chain* row, const lpl_contact* link, int side, ahead next, uint32_t round) {
    const uint32_t body = side == ABOVE ? link->low : link->high;
    const uint32_t other = link->low ^ link->high ^ body;
    const int32_t gap = link->gap + CHAIN_SLACK;
    ahead* best = &row->known[body][side];
    const int32_t room = next.wall.room + gap;
    add_wall(&best->wall, (lpl_wall){next.wall.speed == YIELDING ? max32(room, 0) : room, next.wall.speed});

    const bool is_unsure = row->counts[other][side] != 0 && round - 1 + ADVANCE_ROUNDS <= CHAIN_ROUNDS;
    const int32_t advance = max32(min32(next.advance, is_unsure ? TRUSTED_ADVANCE : INT32_MAX) + gap, 0);
    if (round + ADVANCE_ROUNDS <= CHAIN_ROUNDS || advance > best->advance ||
        (advance == best->advance && best->head == body)) {
        return;
    }
    const int32_t weight = next.weight / (int32_t)row->counts[other][ABOVE - side];
    if (advance != best->advance ||
        (next.head == best->head ? weight > best->weight
                                 : row->bodies[next.head].shape->id < row->bodies[best->head].shape->id)) {
        *best = (ahead){best->wall, advance, next.head, weight};
    }
}

static void look_ahead(chain* row, uint32_t round) {
    ahead before[LPL_MOST_LOCAL_BODIES][2];
    memcpy(before, row->known, sizeof before);
    forget(row);
    for (uint32_t index = 0; index < row->link_count; ++index) {
        const lpl_contact* link = row->links[index];
        look_across(row, link, ABOVE, before[link->high][ABOVE], round);
        if (row->axis != Y) {
            look_across(row, link, BELOW, before[link->low][BELOW], round);
        }
    }
}

static void push_head(chain* row, uint32_t body, int side) {
    const ahead* known = &row->known[body][side];
    lpl_solver_body* low = &row->bodies[side == ABOVE ? body : known->head];
    lpl_solver_body* high = &row->bodies[side == ABOVE ? known->head : body];
    const int32_t approach = low->axes[row->axis].velocity - high->axes[row->axis].velocity;
    if (approach > 0) {
        const int32_t change = part_of(approach, known->weight);
        const int32_t low_change = part_of(change, low_share_of(low, high));
        low->axes[row->axis].velocity_sum -= low_change;
        high->axes[row->axis].velocity_sum += change - low_change;
    }
}

static void hold_axis(lpl_axis_state* state, const ahead known[2]) {
    const int32_t wanted = state->displacement;
    const int32_t wanted_velocity = state->velocity;
    const int32_t held = wanted > 0 ? known[ABOVE].advance : -known[BELOW].advance;
    const bool crushed = known[BELOW].wall.room + known[ABOVE].wall.room < 0;
    state->displacement = held;
    state->velocity += state->velocity_sum;
    state->velocity_sum = 0;
    for (int side = BELOW; side <= ABOVE; ++side) {
        const lpl_wall wall = known[side].wall;
        const int32_t outward = side == ABOVE ? 1 : -1;
        if (crushed && (wall.speed == YIELDING || known[ABOVE - side].wall.speed != YIELDING)) {
            continue;
        }
        if (outward * held >= wall.room && max32(outward * held, outward * wanted) > wall.room) {
            state->displacement = outward * wall.room;
            state->velocity = outward * min32(outward * state->velocity, wall.speed);
        }
    }
    if (state->displacement != wanted || state->velocity != wanted_velocity) {
        keep_within_walls(state, 0);
    }
}

static void hold(chain* row) {
    forget(row);
    for (uint32_t round = 1; round <= CHAIN_ROUNDS; ++round) {
        look_ahead(row, round);
    }
    for (uint32_t body = 0; body < LPL_MOST_LOCAL_BODIES && row->axis != Y; ++body) {
        if (is_linked(row, body)) {
            push_head(row, body, BELOW);
            push_head(row, body, ABOVE);
        }
    }
    for (uint32_t body = 0; body < LPL_MOST_LOCAL_BODIES; ++body) {
        if (is_linked(row, body)) {
            hold_axis(&row->bodies[body].axes[row->axis], row->known[body]);
        }
    }
}

void lpl_hold_chains(lpl_solver_body* bodies, const lpl_contact* contacts, uint32_t contact_count) {
    uint32_t strained_axes = 0;
    for (uint32_t index = 0; index < contact_count; ++index) {
        const lpl_contact* contact = &contacts[index];
        strained_axes |= (uint32_t)(is_strained(contact, bodies) && is_chained(contact, bodies))
                         << contact->axis;
    }
    for (int axis = 0; axis < 3; ++axis) {
        if ((strained_axes >> axis & 1) == 0) {
            continue;
        }
        chain row = {.bodies = bodies, .axis = axis};
        for (uint32_t index = 0; index < contact_count; ++index) {
            const lpl_contact* contact = &contacts[index];
            if (contact->axis == axis && is_chained(contact, bodies)) {
                row.links[row.link_count++] = contact;
                ++row.counts[contact->low][ABOVE];
                ++row.counts[contact->high][BELOW];
            }
        }
        hold(&row);
    }
}
