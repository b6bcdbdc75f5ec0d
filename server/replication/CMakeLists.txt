lpl_add_module(replication
    SOURCES interest.cpp replicator.cpp server.cpp view.cpp
    USES lpl_session lpl_sim)
