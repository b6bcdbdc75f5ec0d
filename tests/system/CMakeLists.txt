lpl_add_plugin(tally SOURCES tally.c FOLDER ${LPL_TEST_PLUGINS})
lpl_add_plugin(tally_rebuilt SOURCES tally.c FOLDER ${LPL_TEST_PLUGINS})
target_compile_definitions(plugin_tally_rebuilt PRIVATE TALLY_REBUILT)

lpl_add_test(system
    SOURCES census.cpp combinations_test.cpp drawn_settings.cpp flooder.cpp simulated_daemon.cpp system_test.cpp
            trial.cpp trial_damage.cpp trial_events.cpp trial_players.cpp trial_restarts.cpp visitor.cpp
    USES lpl_daemon lpl_simulated_disk lpl_virtual_client PkgConfig::SODIUM
    LABELS system threads)
target_compile_definitions(test_system PRIVATE
    LPL_ARENA="$<TARGET_FILE:plugin_arena>" LPL_TALLY="$<TARGET_FILE:plugin_tally>"
    LPL_TALLY_REBUILT="$<TARGET_FILE:plugin_tally_rebuilt>")
add_dependencies(test_system plugin_arena plugin_tally plugin_tally_rebuilt)
