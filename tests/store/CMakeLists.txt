lpl_add_test(store
    SOURCES faults_test.cpp paging_test.cpp recovery_test.cpp simulated_disk.cpp
    USES lpl_store lpl_allocation_count PkgConfig::sqlite
    LABELS threads)
