/* All that is text: names, chat and news. */
#ifndef ARENA_TALK_H
#define ARENA_TALK_H

#include "game.h"

typedef struct name {
    char text[NAME_BYTES + 1];
} name;

typedef struct message {
    char text[1280];
    size_t length;
} message;

/* Cuts off what does not fit. */
__attribute__((format(printf, 2, 3))) void append(message* to, const char* format, ...);
/* An entity with no name is "*". */
name name_of(const arena* game, lpl_actor me, uint64_t entity);

void talk_setup(arena* game, lpl_instance* self);
uint32_t talk_admit(void* user, const lpl_grant* grant);
void talk_on_connect(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
void talk_on_leave(const arena* game, lpl_actor me, const lpl_player* player);
void talk_on_message(void* user, lpl_actor me, const lpl_player* from, const lpl_message* sent);
/* Gives a fighter who joins the name in their token, or else the one that they had, or else a guest's name.
 */
void talk_assign_name(const arena* game, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
void talk_announce_kill(const arena* game, lpl_actor me, uint64_t killer, uint64_t victim);

#endif
