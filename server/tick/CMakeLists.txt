lpl_add_module(tick
    SOURCES frame_builder.cpp live_driver.cpp mesh_driver.cpp playback_driver.cpp server.cpp timeline.cpp
    USES lpl_mesh lpl_replication lpl_store)
