find_package(hwy REQUIRED)

lpl_add_module(physics
    SOURCES backend.cpp scalar_backend.cpp solver.cpp touch.cpp
            cpu/cpu_backend.cpp cpu/free_step.cpp cpu/islands.cpp cpu/pair_search.cpp
    USES lpl_world
    PRIVATE_USES hwy::hwy)
