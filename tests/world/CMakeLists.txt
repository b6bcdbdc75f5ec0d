find_package(hwy REQUIRED)

lpl_add_test(world SOURCES world_test.cpp USES lpl_world LABELS threads)
lpl_add_test(blobs SOURCES blobs/blob_pool_test.cpp USES lpl_world lpl_allocation_count)
lpl_add_test(query SOURCES query/query_test.cpp USES lpl_sim lpl_allocation_count hwy::hwy LABELS threads)
