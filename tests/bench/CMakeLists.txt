find_package(nlohmann_json REQUIRED)

lpl_add_test(bench
    SOURCES command_test.cpp harness_test.cpp peers_test.cpp traffic_test.cpp
    USES lpl_bench_harness lpl_bench_network lpl_bench_peers nlohmann_json::nlohmann_json)
target_compile_definitions(test_bench PRIVATE LPL_BENCH_PATH="$<TARGET_FILE:lpl-bench>"
                           LPL_HAVE_VIEWS=$<TARGET_EXISTS:lpl_bench_views> LPL_HAVE_BCI=$<TARGET_EXISTS:lpl_bench_senses>)
add_dependencies(test_bench lpl-bench)
