find_package(hwy REQUIRED)

lpl_add_test(world SOURCES world_test.cpp USES lpl_world LABELS threads)
lpl_add_test(query SOURCES query/query_test.cpp USES lpl_sim lpl_allocation_count hwy::hwy LABELS threads)
