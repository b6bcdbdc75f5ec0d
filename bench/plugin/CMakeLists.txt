lpl_add_plugin(recharge SOURCES recharge.c FOLDER ${CMAKE_CURRENT_BINARY_DIR})
add_library(lpl_bench_plugin STATIC plugin.cpp)
target_link_libraries(lpl_bench_plugin PUBLIC lpl_bench_scenes PRIVATE lpl_plugin_host)
lpl_product_flags(lpl_bench_plugin)
target_compile_definitions(lpl_bench_plugin PRIVATE LPL_RECHARGE="$<TARGET_FILE:plugin_recharge>")
add_dependencies(lpl_bench_plugin plugin_recharge)

# Both sides get SIMD, which makes the loop as short as it can be and the host's share as large.
set_source_files_properties(plugin.cpp recharge.c PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
