lpl_add_test(replication SOURCES convergence_test.cpp fields_test.cpp track_test.cpp USES lpl_tick lpl_virtual_client)
lpl_add_test(messages
    SOURCES listener_grid_test.cpp messages_test.cpp reconnect_test.cpp ../tick/held_joins_test.cpp
            ../tick/rollback_test.cpp
    USES lpl_tick lpl_virtual_client)
lpl_add_test(smoothness SOURCES smoothness_test.cpp USES lpl_client lpl_tick lpl_virtual_client)
lpl_add_test(level_stream
    SOURCES level_streaming/level_prediction_test.cpp level_streaming/level_stream_test.cpp
            level_streaming/light_client_test.cpp
    USES lpl_client lpl_tick lpl_virtual_client
    LABELS level)
lpl_add_test(level_hop SOURCES level_streaming/level_handoff_test.cpp USES lpl_simulated_mesh LABELS level)
lpl_add_test(replicated_game
    SOURCES game/data_test.cpp game/game_rig.cpp game/hiding_test.cpp game/movement_test.cpp game/range_test.cpp
    USES lpl_script lpl_tick lpl_virtual_client)
lpl_add_test(replicated_game_handoff SOURCES game/handoff_test.cpp USES lpl_simulated_mesh LABELS mesh)
