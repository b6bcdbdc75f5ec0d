add_library(lpl_simulated_disk STATIC simulated_disk.cpp)
target_include_directories(lpl_simulated_disk PUBLIC ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lpl_simulated_disk PUBLIC lpl_core PRIVATE PkgConfig::sqlite)

lpl_add_test(store
    SOURCES journal_test.cpp paging/paging_test.cpp recovery/damage_test.cpp recovery/faults_test.cpp
            recovery/recovery_test.cpp
    USES lpl_tick lpl_allocation_count lpl_simulated_disk PkgConfig::sqlite)
lpl_add_test(stored_players SOURCES paging/players_test.cpp USES lpl_tick)
lpl_add_test(level_store SOURCES level_test.cpp USES lpl_tick LABELS level)

# The other cases have one thread, and would take minutes under ThreadSanitizer.
if(LPL_SANITIZE STREQUAL "thread")
    add_test(NAME store_threads COMMAND test_store --warn NoTests "after each crash*,*a disk that does not answer*")
    set_tests_properties(store_threads PROPERTIES LABELS threads TIMEOUT 900)
    add_dependencies(tests_threads test_store)
endif()
