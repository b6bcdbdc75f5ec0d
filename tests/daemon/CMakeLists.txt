lpl_add_test(daemon
    SOURCES credentials_test.cpp documents_test.cpp hold_test.cpp log_test.cpp overload_test.cpp signals_test.cpp
            reporter_test.cpp settings_test.cpp tick_loop_test.cpp tick_pacer_test.cpp admin_socket_test.cpp
            bans_test.cpp watchdog_test.cpp config/setting_documents.cpp
    USES lpl_allocation_count lpl_daemon lpl_virtual_client
    LABELS threads)
target_compile_definitions(test_daemon PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(write_setting_documents EXCLUDE_FROM_ALL config/setting_documents.cpp config/write_setting_documents.cpp)
target_link_libraries(write_setting_documents PRIVATE lpl_daemon)
target_compile_definitions(write_setting_documents PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(write_setting_documents PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_custom_target(update_setting_documents COMMAND write_setting_documents)
