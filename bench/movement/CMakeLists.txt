# The parts of `lpl-bench prediction` that play the demo town and the crowd.
add_library(lpl_bench_movement STATIC character_cost.cpp crowd.cpp kinds.cpp pilot.cpp town.cpp)
target_link_libraries(lpl_bench_movement
    PUBLIC lpl_bench_scenes
    PRIVATE lpl_bench_virtual_client lpl_client lpl_example_movement lpl_plugin_host lpl_scene_file lpl_tick)
lpl_product_flags(lpl_bench_movement)
target_compile_definitions(lpl_bench_movement PRIVATE
    LPL_TOWN="${PROJECT_SOURCE_DIR}/config/hill_town.toml"
    LPL_CART="$<TARGET_FILE:lpl_example_cart>" LPL_DASH="$<TARGET_FILE:lpl_example_dash>")
add_dependencies(lpl_bench_movement lpl_example_cart lpl_example_dash)
