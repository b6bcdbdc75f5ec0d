/* The sample game: teams that fight each other and a crowd of NPCs. docs/arena.md has its rules.
 *
 * This file is the entry point: it sets up each part and routes the host's events to them. A part uses game.h
 * and the parts whose headers it includes, and no two parts use each other. */
#include "bot.h"
#include "combat.h"
#include "fighters.h"
#include "npcs.h"
#include "pickups.h"
#include "scoreboard.h"
#include "talk.h"

#include <stdlib.h>

static void on_start(void* user, lpl_actor me) {
    pickups_on_start(user, me);
    scoreboard_on_start(user, me);
}

static void on_leave(void* user, lpl_actor me, const lpl_player* player) {
    scoreboard_on_leave(user, me, player);
    talk_on_leave(user, me, player);
}

static void on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed) {
    fighters_on_input(user, me, player);
    combat_on_input(user, me, player, pressed);
    scoreboard_on_input(user, me, player);
}

/* The host then puts an avatar back where players join. */
static void on_fall(void* user, lpl_actor me, uint64_t entity) {
    fighters_on_accident(user, me, entity);
    npcs_on_fall(user, me, entity);
}

/* The host then moves the avatar out of the platform's way. */
static void on_crush(void* user, lpl_actor me, uint64_t avatar, uint64_t by) {
    (void)by;
    fighters_on_accident(user, me, avatar);
}

/* Runs once, when the plugin is loaded. What it returns is the `user` argument of every handler, system and
 * timer. The order of the parts matters: pickups_setup() reads the number of NPCs. */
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
    scoreboard_setup(game, self);

    /* 16 square metres for each NPC, and at least the middle of the demo town. */
    int64_t usual_width = 60;
    while (usual_width * usual_width < 16 * (int64_t)game->npc.count) {
        usual_width += 10;
    }
    game->half_width =
        (lpl_fixed)(host->setting_integer(self, "width", usual_width, 4, 60000) * LPL_Q16(0.5));

    const lpl_handlers handlers = {.size = sizeof handlers,
                                   .admit = talk_admit,
                                   .leave = on_leave,
                                   .start = on_start,
                                   .join = fighters_on_join,
                                   .connect = talk_on_connect,
                                   .input = on_input,
                                   .message = talk_on_message,
                                   .tick = npcs_on_tick,
                                   .contact = combat_on_contact,
                                   .trigger = pickups_on_trigger,
                                   .fall = on_fall,
                                   .crush = on_crush};
    host->set_handlers(self, &handlers);
    host->set_bot(self, bot_decide);
    return game;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "arena", .setup = setup, .teardown = free};
