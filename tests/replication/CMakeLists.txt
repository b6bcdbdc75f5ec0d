lpl_add_test(server
    SOURCES interest_test.cpp server_test.cpp
    USES lpl_tick lpl_virtual_client lpl_allocation_count
    LABELS threads)
lpl_add_test(replication SOURCES convergence_test.cpp fields_test.cpp USES lpl_tick lpl_virtual_client)
lpl_add_test(messages
    SOURCES held_joins_test.cpp messages_test.cpp reconnect_test.cpp rollback_test.cpp
    USES lpl_tick lpl_virtual_client)
lpl_add_test(smoothness SOURCES smoothness_test.cpp USES lpl_client lpl_tick lpl_virtual_client)
lpl_add_test(level_stream
    SOURCES level_prediction_test.cpp level_stream_test.cpp
    USES lpl_client lpl_tick lpl_virtual_client
    LABELS level)
lpl_add_test(level_hop SOURCES level_hop_test.cpp USES lpl_simulated_mesh LABELS level)
