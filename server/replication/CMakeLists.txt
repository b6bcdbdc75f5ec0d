lpl_add_module(replication
    SOURCES view.cpp
    USES lpl_session)
