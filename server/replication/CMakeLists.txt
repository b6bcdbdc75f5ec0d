lpl_add_module(replication
    SOURCES field_store.cpp interest.cpp replicator.cpp server.cpp snapshot_packer.cpp survey.cpp view.cpp
    USES lpl_session lpl_sim)
