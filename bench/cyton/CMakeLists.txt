# The tests use it too, so it is also built under the sanitizers.
add_library(lpl_simulated_cyton STATIC simulated_cyton.cpp)
target_include_directories(lpl_simulated_cyton PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lpl_simulated_cyton PUBLIC lpl_core lpl_kit)
lpl_product_flags(lpl_simulated_cyton)
