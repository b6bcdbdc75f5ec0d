lpl_add_test(transport SOURCES simulated_network_test.cpp USES lpl_transport)
