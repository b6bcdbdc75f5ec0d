lpl_add_test(view SOURCES interest_test.cpp view_test.cpp USES lpl_replication lpl_virtual_client)
lpl_add_test(server
    SOURCES server_test.cpp
    USES lpl_replication lpl_virtual_client lpl_allocation_count
    LABELS threads)
