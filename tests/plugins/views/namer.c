/* A game that gives a player whatever name its settings say, and a stray byte. */
#include <lpl/plugin.h>
#include <stdio.h>

static const lpl_host* host;
static char name[48];

static void on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
    (void)user;
    (void)grant;
    host->rename(me, player->avatar, name);
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    (void)snprintf(name, sizeof name, "%s\xff", host->setting_text(self, "name", ""));
    const lpl_handlers handlers = {.size = sizeof handlers, .join = on_join};
    host->set_handlers(self, &handlers);
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "namer", .setup = setup};
