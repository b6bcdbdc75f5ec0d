lpl_add_test(daemon
    SOURCES credentials_test.cpp documents_test.cpp hold_test.cpp log_test.cpp overload_test.cpp signals_test.cpp
            reporter_test.cpp settings_test.cpp tick_loop_test.cpp tick_pacer_test.cpp admin_socket_test.cpp
            bans_test.cpp watchdog_test.cpp
    USES lpl_allocation_count lpl_daemon lpl_virtual_client
    LABELS threads)
target_compile_definitions(test_daemon PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
