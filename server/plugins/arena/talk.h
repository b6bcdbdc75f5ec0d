/* All that is text: names, chat, news and the scoreboard. */
#ifndef ARENA_TALK_H
#define ARENA_TALK_H

#include "game.h"

void talk_setup(arena* game, lpl_instance* self);
void talk_on_start(const arena* game, lpl_actor me);
uint32_t talk_admit(void* user, const lpl_grant* grant);
void talk_on_connect(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
void talk_on_leave(void* user, lpl_actor me, const lpl_player* player);
void talk_on_message(void* user, lpl_actor me, const lpl_player* from, const lpl_message* sent);
/* Gives a fighter who joins the name in their token, or else a guest's name. */
void talk_assign_name(const arena* game, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
void talk_announce_kill(const arena* game, lpl_actor me, uint64_t killer, uint64_t victim);

#endif
