lpl_add_test(daemon
    SOURCES admin/bans_test.cpp admin/socket_test.cpp
            config/credentials_test.cpp config/documents_test.cpp config/setting_documents.cpp config/settings_test.cpp
            run/hold_test.cpp run/overload_test.cpp run/tick_loop_test.cpp run/tick_pacer_test.cpp
            run/process/signals_test.cpp run/process/watchdog_test.cpp
            telemetry/log_test.cpp telemetry/reporter_test.cpp
    USES lpl_allocation_count lpl_daemon lpl_virtual_client
    LABELS threads)
target_compile_definitions(test_daemon PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")

add_executable(write_setting_documents EXCLUDE_FROM_ALL config/setting_documents.cpp config/write_setting_documents.cpp)
target_link_libraries(write_setting_documents PRIVATE lpl_daemon)
target_compile_definitions(write_setting_documents PRIVATE LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
set_target_properties(write_setting_documents PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
add_custom_target(update_setting_documents COMMAND write_setting_documents)
