# Everything is linked in but the C library: CUDA loads the driver at run time, and the driver needs the
# host's own.
add_executable(lpl-gpu-check comparison.cpp main.cpp static_libraries.cpp timing.cpp)
lpl_compile_alone(static_libraries.cpp)
find_package(hwy REQUIRED)
target_link_libraries(lpl-gpu-check PRIVATE lpl_bench_scenes CLI11::CLI11 hwy::hwy)
target_link_options(lpl-gpu-check PRIVATE -static-libstdc++ -static-libgcc LINKER:--as-needed)
