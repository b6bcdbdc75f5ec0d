lpl_add_test(client SOURCES faulty_link_test.cpp wanderer_test.cpp USES lpl_client)
