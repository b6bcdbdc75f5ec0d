/* A game in which players can dash. */
#include "dash.h"

#include <lpl/plugin.h>

static void* setup(const lpl_host* host, lpl_instance* self) {
    host->set_movement(self, NULL, dash_move);
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "dash", .setup = setup};
