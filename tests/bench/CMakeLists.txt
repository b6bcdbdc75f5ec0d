lpl_add_test(bench SOURCES harness_test.cpp peers_test.cpp USES lpl_bench_harness lpl_bench_peers)
