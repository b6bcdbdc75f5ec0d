# Benchmarks of the real server with real SDK clients. The pacer is compiled here too, to do without the rest
# of the daemon.
add_library(lpl_bench_netcode STATIC
    bandwidth.cpp bare_sender.cpp drawn_error.cpp flood.cpp flooder.cpp loopback_server.cpp player.cpp
    prediction.cpp snapshots.cpp
    ${PROJECT_SOURCE_DIR}/server/daemon/run/tick_pacer.cpp)
target_include_directories(lpl_bench_netcode PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(lpl_bench_netcode
    PUBLIC lpl_bench_scenes PRIVATE lpl_bench_movement lpl_bench_network lpl_bench_virtual_client lpl_client lpl_tick)
lpl_product_flags(lpl_bench_netcode)
