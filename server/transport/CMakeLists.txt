lpl_add_module(transport
    SOURCES simulated_network.cpp
    USES lpl_core)
