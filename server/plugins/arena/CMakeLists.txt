lpl_add_plugin(arena COMPONENT daemon
    SOURCES arena.c bot.c combat.c fighters.c game.c npcs.c pickups.c scoreboard.c spots.c talk.c)
set_target_properties(plugin_arena PROPERTIES UNITY_BUILD OFF)
