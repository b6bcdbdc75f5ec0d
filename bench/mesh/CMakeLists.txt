# The tests use it too, so it is also built under the sanitizers.
add_library(lpl_memory_mesh STATIC memory_services.cpp memory_node.cpp)
target_include_directories(lpl_memory_mesh PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lpl_memory_mesh PUBLIC lpl_tick)
lpl_product_flags(lpl_memory_mesh)
