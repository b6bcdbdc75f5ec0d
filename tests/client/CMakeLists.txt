lpl_add_test(client SOURCES faulty_link_test.cpp stroller_test.cpp USES lpl_client)
