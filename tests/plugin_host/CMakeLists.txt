set(LPL_TEST_PLUGINS ${CMAKE_CURRENT_BINARY_DIR}/plugins CACHE INTERNAL "Where the plugins for tests are built")
lpl_add_plugin(probe SOURCES probe.c FOLDER ${LPL_TEST_PLUGINS})
lpl_add_plugin(faulty SOURCES faulty.c FOLDER ${LPL_TEST_PLUGINS}/flawed)
lpl_add_plugin(ledger SOURCES ledger.c FOLDER ${LPL_TEST_PLUGINS})
# So that it shows in each backtrace.
target_compile_options(plugin_faulty PRIVATE -fno-optimize-sibling-calls)
add_dependencies(plugin_probe plugin_ledger)
foreach(flaw no_entry newer_abi no_head unresolved)
    lpl_add_plugin(${flaw} SOURCES flawed.c FOLDER ${LPL_TEST_PLUGINS}/flawed)
    string(TOUPPER ${flaw} macro)
    target_compile_definitions(plugin_${flaw} PRIVATE ${macro})
    add_dependencies(plugin_probe plugin_${flaw})
endforeach()

add_library(lpl_script STATIC script.cpp)
target_link_libraries(lpl_script PUBLIC lpl_plugin_host lpl_test_support)
# C fills the members that an initialiser leaves out with zeros, and the tests write definitions in the same way.
target_compile_options(lpl_script PRIVATE -O0 PUBLIC -Wno-missing-field-initializers)
target_compile_definitions(lpl_script PUBLIC LPL_TEST_PLUGINS="${LPL_TEST_PLUGINS}")
add_dependencies(lpl_script plugin_arena plugin_probe)

lpl_add_test(plugin_host
    SOURCES scene_test.cpp game/handlers_test.cpp game/movement_test.cpp game/scattered_rows_test.cpp
            setup/migration_test.cpp setup/setup_test.cpp
    USES lpl_scene_file lpl_script)
lpl_add_test(plugin_bytes SOURCES game/bytes_test.cpp USES lpl_script LABELS threads)
lpl_add_test(level_plugins SOURCES level_test.cpp USES lpl_script LABELS level)
lpl_add_test(plugin_threads
    SOURCES adapter_test.cpp served_test.cpp game/effects_test.cpp game/limits_test.cpp game/systems_test.cpp
            game/sight_test.cpp
    USES lpl_script lpl_daemon lpl_virtual_client
    LABELS threads)
