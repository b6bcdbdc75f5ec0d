#include "arena.h"

#include <stdlib.h>

const lpl_host* host;

lpl_field_id declare(lpl_instance* self, lpl_component_id component, const char* name, lpl_type type,
                     lpl_visibility visibility, int64_t initial) {
    const lpl_field_def def = {
        .size = sizeof def, .name = name, .type = type, .visibility = visibility, .initial = initial};
    return host->add_field(self, component, &def);
}

int64_t value_of(lpl_actor me, uint64_t entity, lpl_field_id field) {
    int64_t value;
    host->get(me, entity, field, &value);
    return value;
}

uint32_t ticks_in(const arena* game, uint32_t milliseconds) {
    return (uint32_t)(((uint64_t)milliseconds * game->tick_rate + 999) / 1000);
}

static void on_start(void* user, lpl_actor me) {
    pickups_on_start(user, me);
    talk_on_start(user, me);
}

static void on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed) {
    fighters_on_input(user, me, player);
    combat_on_input(user, me, player, pressed);
}

static void on_fall(void* user, lpl_actor me, uint64_t entity) {
    fighters_on_fall(user, me, entity);
    npcs_on_fall(user, me, entity);
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    arena* game = calloc(1, sizeof *game);
    if (game == NULL) {
        host->fail(self, "out of memory");
        return NULL;
    }
    game->tick_rate = host->tick_rate(self);
    game->health = host->find_field(self, "health");
    fighters_setup(game, self);
    npcs_setup(game, self);
    combat_setup(game, self);
    pickups_setup(game, self);
    talk_setup(game, self);

    /* 16 square metres for each NPC, and at least the middle of the demo town. */
    int64_t usual_width = 60;
    while (usual_width * usual_width < 16 * (int64_t)game->npc.count) {
        usual_width += 10;
    }
    game->half_width =
        (lpl_fixed)(host->setting_integer(self, "width", usual_width, 4, 60000) * LPL_Q16(0.5));

    const lpl_handlers handlers = {.size = sizeof handlers,
                                   .admit = talk_admit,
                                   .leave = talk_on_leave,
                                   .start = on_start,
                                   .join = fighters_on_join,
                                   .connect = talk_on_connect,
                                   .input = on_input,
                                   .message = talk_on_message,
                                   .tick = npcs_on_tick,
                                   .contact = combat_on_contact,
                                   .trigger = pickups_on_trigger,
                                   .fall = on_fall};
    host->set_handlers(self, &handlers);
    host->set_bot(self, bot_decide);
    return game;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "arena", .setup = setup, .teardown = free};
