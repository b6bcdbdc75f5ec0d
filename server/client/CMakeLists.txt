lpl_add_module(client
    SOURCES bots.cpp faulty_link.cpp stroller.cpp
    USES lpl_core lpl_sdk)
