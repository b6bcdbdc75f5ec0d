/* How `lplserverd bots` plays. It runs on the client, outside the simulation, so it may use floats. */
#ifndef ARENA_BOT_H
#define ARENA_BOT_H

#include "game.h"

/* Chooses the bot's input, and now and then a line of chat, from what its client sees. */
void bot_decide(void* user, const lpl_picture* picture, lpl_bot* bot);

#endif
