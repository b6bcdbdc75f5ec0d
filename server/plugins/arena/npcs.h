/* NPCs patrol a square around their home, and chase a fighter who comes near. */
#ifndef ARENA_NPCS_H
#define ARENA_NPCS_H

#include "game.h"

void npcs_setup(arena* game, lpl_instance* self);
void npcs_on_tick(void* user, lpl_actor me);
void npcs_on_fall(const arena* game, lpl_actor me, uint64_t entity);
/* Makes the fighter the target of the nearest NPCs. */
void npcs_alert(const arena* game, lpl_actor fighter);

#endif
