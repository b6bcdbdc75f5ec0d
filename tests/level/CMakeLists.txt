find_package(hwy REQUIRED)

lpl_add_test(level SOURCES cast_test.cpp movement_test.cpp USES lpl_sim LABELS level)
lpl_add_test(level_hash SOURCES one_hash_test.cpp USES lpl_sim hwy::hwy LABELS level threads)
