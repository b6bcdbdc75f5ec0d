lpl_add_plugin(arena COMPONENT daemon SOURCES arena.c bot.c combat.c fighters.c npcs.c pickups.c talk.c)
