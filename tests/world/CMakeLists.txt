lpl_add_test(world SOURCES world_test.cpp USES lpl_world LABELS threads)
