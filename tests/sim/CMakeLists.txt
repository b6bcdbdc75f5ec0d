find_package(hwy REQUIRED)

lpl_add_test(determinism SOURCES determinism_test.cpp USES lpl_sim hwy::hwy LABELS threads)
lpl_add_test(sim SOURCES events_test.cpp platforms_test.cpp players_test.cpp relations_test.cpp USES lpl_sim)
lpl_add_test(allocation SOURCES allocation_test.cpp USES lpl_sim lpl_allocation_count)
