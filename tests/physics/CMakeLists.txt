find_package(hwy REQUIRED)

lpl_add_test(physics
    SOURCES behaviour_test.cpp chain_test.cpp pair_search_test.cpp side_solver_test.cpp tuning_test.cpp
    USES lpl_sim hwy::hwy)
