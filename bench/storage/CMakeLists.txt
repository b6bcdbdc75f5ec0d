add_library(lpl_bench_storage STATIC checkpoint.cpp kept_world.cpp offline_players.cpp paging.cpp rollback.cpp)
target_link_libraries(lpl_bench_storage PUBLIC lpl_bench_scenes PRIVATE lpl_tick)
lpl_product_flags(lpl_bench_storage)
