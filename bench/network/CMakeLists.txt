add_library(lpl_bench_network STATIC traffic.cpp udp_exchange.cpp)
target_include_directories(lpl_bench_network PUBLIC ${PROJECT_SOURCE_DIR}/bench)
target_link_libraries(lpl_bench_network PUBLIC lpl_transport)
lpl_product_flags(lpl_bench_network)
