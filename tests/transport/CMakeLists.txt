lpl_add_test(transport
    SOURCES conformance_test.cpp open_test.cpp simulated_network_test.cpp
    USES lpl_transport)
