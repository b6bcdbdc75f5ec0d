# Starts the real daemon and real SDK clients, on loopback only.
add_library(lpl_e2e_support STATIC
    harness/bots.cpp harness/daemon.cpp harness/loopback_socket.cpp harness/player.cpp harness/process.cpp)
target_link_libraries(lpl_e2e_support PUBLIC lpl_core lpl_sdk lpl_test_support)
target_compile_options(lpl_e2e_support PRIVATE -O0)
target_compile_definitions(lpl_e2e_support PRIVATE LPL_DAEMON_PATH="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/lplserverd")
add_dependencies(lpl_e2e_support lplserverd)

lpl_add_test(e2e
    SOURCES bots_test.cpp commands_test.cpp monitoring_test.cpp play_test.cpp plugins_test.cpp
    USES lpl_e2e_support
    LABELS threads)
find_package(nlohmann_json REQUIRED)
lpl_add_test(e2e_control
    SOURCES control_test.cpp reload_test.cpp
    USES lpl_e2e_support nlohmann_json::nlohmann_json
    LABELS threads)
lpl_add_test(e2e_storage SOURCES storage_test.cpp upgrade_test.cpp USES lpl_e2e_support LABELS threads)
# A sanitizer reserves terabytes for itself.
if(NOT LPL_SANITIZE)
    lpl_add_test(e2e_address_limit SOURCES address_limit_test.cpp USES lpl_e2e_support)
endif()
lpl_add_test(e2e_players SOURCES players_test.cpp USES lpl_e2e_support nlohmann_json::nlohmann_json LABELS threads)
lpl_add_test(level_e2e_storage SOURCES level_storage_test.cpp USES lpl_e2e_support LABELS level)
foreach(program test_e2e test_e2e_players test_e2e_storage)
    target_compile_definitions(${program} PRIVATE LPL_TEST_PLUGINS="${LPL_TEST_PLUGINS}"
        LPL_FIXTURES="${PROJECT_SOURCE_DIR}/tests/fixtures" LPL_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
    add_dependencies(${program} plugin_probe)
endforeach()
lpl_add_test(e2e_crashes SOURCES crash_test.cpp USES lpl_e2e_support LABELS threads)
target_compile_definitions(test_e2e_crashes PRIVATE LPL_FAULTY_PLUGIN="${LPL_TEST_PLUGINS}/flawed/faulty.so")
add_dependencies(test_e2e_crashes plugin_faulty)
