lpl_add_test(view SOURCES view_test.cpp USES lpl_replication lpl_virtual_client)
