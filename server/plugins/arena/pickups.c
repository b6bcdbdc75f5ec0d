#include "pickups.h"

#include "spots.h"

enum { REFILL_MS = 10000, HEALING = 50, TRIES_FOR_EACH = 16, SPOT_CHECKS = 16 };

/* Places the pickups, of the two kinds in turn. Each is a trigger that only fighters set off. */
void pickups_on_start(const arena* game, lpl_actor me) {
    lpl_body_def def = lpl_body_def_default();
    def.flags = LPL_BODY_STATIC | LPL_BODY_TRIGGER;
    def.layers = LAYER_PICKUP;
    def.collides_with = LAYER_FIGHTER;
    uint32_t placed = 0;
    for (uint32_t draw = 0; placed < game->pickup.count && draw < TRIES_FOR_EACH * game->pickup.count;
         ++draw) {
        uint64_t pickup;
        if (pick_spot(game, me, draw, def.half_size, &def.position) &&
            host->spawn(me, &def, &pickup) == LPL_OK) {
            host->give(me, pickup, game->pickup.component);
            host->set(me, pickup, game->pickup.kind, placed++ % 2 == 0 ? PICKUP_HEALTH : PICKUP_ROCKETS);
            if (!host->owns(me, def.position)) {
                host->start_timer(me, pickup, game->pickup.refill, 1, SPOT_CHECKS);
            }
        }
    }
}

void pickups_on_trigger(void* user, lpl_actor me, const lpl_touch* touch) {
    const arena* game = user;
    const uint64_t pickup = touch->a;
    const uint64_t fighter = touch->b;
    if (!touch->began || value_of(me, pickup, game->pickup.ready) == 0 || !is_fighting(game, me, fighter)) {
        return;
    }
    const bool heals = value_of(me, pickup, game->pickup.kind) == PICKUP_HEALTH;
    const lpl_field_id field = heals ? game->health : game->fighter.rockets;
    const int64_t lacking = (heals ? FULL_HEALTH : FULL_ROCKETS) - value_of(me, fighter, field);
    if (lacking <= 0) {
        return;
    }
    host->add(me, fighter, field, heals && lacking > HEALING ? HEALING : lacking);
    host->set(me, pickup, game->pickup.ready, 0);
    /* The trigger is switched off until the refill, so that a fighter who waits on the spot enters it
     * anew. */
    host->set_layers(me, pickup, LAYER_PICKUP, 0);
    host->start_timer(me, pickup, game->pickup.refill, ticks_in(game, REFILL_MS), 0);
    host->measure(me, game->pickup.take_count, 1);
}

/* Moves a pickup that is inside a body. On a mesh, the node that picked the spot may not have seen what
 * stands there, so the owner checks. */
static void recheck_spot(const arena* game, lpl_actor me, int64_t checks_left) {
    lpl_body_info body = {.size = sizeof body};
    host->body(me, me.id, &body);
    lpl_filter filter = lpl_filter_default();
    filter.layers = LAYER_WORLD;
    uint64_t in_the_way;
    if (host->in_box(me, body.position, body.half_size, &filter, &in_the_way, 1) != 0) {
        if (pick_spot(game, me, 0, body.half_size, &body.position)) {
            host->teleport(me, me.id, body.position);
        }
        host->start_timer(me, me.id, game->pickup.refill, 1, checks_left - 1);
    }
}

/* The pickup's timer. With an argument of 0 it makes the pickup available again, and otherwise it checks the
 * pickup's spot. */
static void refill(void* user, lpl_actor me, int64_t checks_left) {
    const arena* game = user;
    if (checks_left != 0) {
        recheck_spot(game, me, checks_left);
        return;
    }
    host->set(me, me.id, game->pickup.ready, 1);
    host->set_layers(me, me.id, LAYER_PICKUP, LAYER_FIGHTER);
}

void pickups_setup(arena* game, lpl_instance* self) {
    game->pickup.count =
        (uint32_t)host->setting_integer(self, "pickups", 8 + game->npc.count / 100, 0, 50000);
    const lpl_component_id pickup = game->pickup.component =
        host->add_component(self, "pickup", LPL_SERVER_ONLY);
    game->pickup.kind = declare(self, pickup, "kind", LPL_TYPE_U8, LPL_PUBLIC, 0);
    game->pickup.ready = declare(self, pickup, "ready", LPL_TYPE_U8, LPL_PUBLIC, 1);
    game->pickup.refill = host->add_timer(self, "refill", refill);
    game->pickup.take_count = host->add_metric(self, "pickups_total", LPL_COUNTER, "Pickups taken.");
}
