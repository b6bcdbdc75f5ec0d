# The tests use it too, so it is also built under the sanitizers.
add_library(lpl_private_link STATIC private_link.cpp)
target_include_directories(lpl_private_link PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lpl_private_link PUBLIC lpl_core)
lpl_product_flags(lpl_private_link)
