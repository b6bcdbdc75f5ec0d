/* How `lplserverd bots` plays. It runs on the client, outside the simulation, so it may use floats. */
#ifndef ARENA_BOT_H
#define ARENA_BOT_H

#include "game.h"

void bot_decide(void* user, const lpl_picture* picture, lpl_bot* bot);

#endif
