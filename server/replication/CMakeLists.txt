lpl_add_module(replication
    SOURCES courier.cpp download_rate.cpp field_store.cpp interest.cpp level_streamer.cpp replicator.cpp
            snapshot_packer.cpp survey.cpp tile_cache.cpp view.cpp
    USES lpl_session lpl_sim)

# At -O2 GCC 12 turns no loop of unknown length into SIMD.
set_source_files_properties(survey.cpp PROPERTIES COMPILE_OPTIONS -ftree-vectorize)
