lpl_add_test(arena SOURCES arena_test.cpp USES lpl_script lpl_allocation_count LABELS threads)
target_compile_definitions(test_arena PRIVATE LPL_ARENA="$<TARGET_FILE:plugin_arena>")
