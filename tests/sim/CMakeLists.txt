find_package(hwy REQUIRED)

lpl_add_test(determinism SOURCES determinism_test.cpp USES lpl_sim hwy::hwy LABELS threads)
lpl_add_test(sim SOURCES players_test.cpp USES lpl_sim)
