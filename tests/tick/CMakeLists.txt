# held_joins_test.cpp and rollback_test.cpp are parts of the test `messages`, in ../replication.
lpl_add_test(server
    SOURCES server_test.cpp ../replication/interest_test.cpp
    USES lpl_tick lpl_virtual_client lpl_allocation_count
    LABELS threads)
