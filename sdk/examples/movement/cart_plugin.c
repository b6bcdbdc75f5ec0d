/* A game with a cart, which stands where players join. */
#include "cart.h"

#include <lpl/plugin.h>

enum { DRIVER, PASSENGER, SEATS };

static const lpl_host* host;
static lpl_component_id cart;
/* The avatar in each seat, or 0. */
static lpl_field_id seats[SEATS];

static void on_start(void* user, lpl_actor me) {
    (void)user;
    lpl_body_def body = lpl_body_def_default();
    body.half_size = (lpl_vec){LPL_Q16(0.8), LPL_Q16(0.4), LPL_Q16(0.8)};
    body.mass = LPL_Q16(400);
    body.restitution = 0;
    host->free_place(me, host->spawn_place(me, 0), body.half_size, body.collides_with, &body.position);

    lpl_movement_rules rules = lpl_movement_rules_default();
    rules.kind = CART_KIND;
    rules.walk_speed = LPL_Q16(12);
    rules.ground_acceleration = LPL_Q16(8);
    rules.air_acceleration = rules.jump_speed = rules.climb_speed = rules.swim_speed = 0;

    uint64_t spawned;
    host->spawn(me, &body, &spawned);
    host->set_movement_rules(me, spawned, &rules);
    host->give(me, spawned, cart);
    host->rename(me, spawned, "cart");
}

static uint64_t occupant(lpl_actor me, uint64_t vehicle, int seat) {
    int64_t avatar;
    host->get(me, vehicle, seats[seat], &avatar);
    return (uint64_t)avatar;
}

static void take_seat(lpl_actor me, const lpl_player* player, uint64_t vehicle, int seat) {
    const lpl_vec offset = {0, LPL_Q16(1.3), seat == DRIVER ? LPL_Q16(0.4) : LPL_Q16(-0.4)};
    host->set(me, vehicle, seats[seat], (int64_t)player->avatar);
    host->attach(me, player->avatar, vehicle, offset, true);
    if (seat == DRIVER) {
        host->control(me, player->id, vehicle);
    }
}

static void get_on(lpl_actor me, const lpl_player* player, lpl_point from) {
    lpl_neighbour near[16];
    const size_t count = host->nearest(me, from, LPL_Q16(CART_REACH_METRES), NULL, near, 16);
    for (size_t index = 0; index < count; ++index) {
        for (int seat = 0; seat < SEATS && host->has(me, near[index].entity, cart); ++seat) {
            if (occupant(me, near[index].entity, seat) == 0) {
                take_seat(me, player, near[index].entity, seat);
                return;
            }
        }
    }
}

static void get_off(lpl_actor me, const lpl_player* player, uint64_t vehicle) {
    for (int seat = 0; seat < SEATS; ++seat) {
        if (occupant(me, vehicle, seat) == player->avatar) {
            host->set(me, vehicle, seats[seat], 0);
        }
    }
    host->control(me, player->id, 0);
    host->detach(me, player->avatar);
}

static void on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed) {
    (void)user;
    lpl_body_info avatar = {.size = sizeof avatar};
    if ((pressed & CART_BUTTON) == 0 || host->body(me, player->avatar, &avatar) != LPL_OK) {
        return;
    }
    if (avatar.parent == 0) {
        get_on(me, player, avatar.position);
    } else {
        get_off(me, player, avatar.parent);
    }
}

static void on_leave(void* user, lpl_actor me, const lpl_player* player) {
    (void)user;
    lpl_body_info avatar = {.size = sizeof avatar};
    if (host->body(me, player->avatar, &avatar) == LPL_OK && avatar.parent != 0) {
        get_off(me, player, avatar.parent);
    }
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    cart = host->add_component(self, "cart", LPL_PUBLIC);
    for (int seat = 0; seat < SEATS; ++seat) {
        const lpl_field_def field = {.size = sizeof field,
                                     .name = seat == DRIVER ? "driver" : "passenger",
                                     .type = LPL_TYPE_ENTITY,
                                     .visibility = LPL_PUBLIC};
        seats[seat] = host->add_field(self, cart, &field);
    }
    host->set_movement(self, NULL, cart_move);
    const lpl_handlers handlers = {
        .size = sizeof handlers, .start = on_start, .input = on_input, .leave = on_leave};
    host->set_handlers(self, &handlers);
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "cart", .setup = setup};
