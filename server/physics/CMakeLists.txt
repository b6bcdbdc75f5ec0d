find_package(hwy REQUIRED)

lpl_add_module(physics
    SOURCES backend.cpp scalar_backend.cpp solver.cpp touch.cpp
            cpu/cpu_backend.cpp cpu/free_step.cpp cpu/islands.cpp cpu/pair_search.cpp
    USES lpl_world
    PRIVATE_USES hwy::hwy)

# The solver writes a body field by field and reads it back at once. Packing those fields into vectors
# makes each read wait for the writes to leave the store buffer.
set_source_files_properties(solver.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
