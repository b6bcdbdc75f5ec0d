pkg_check_modules(storage_libraries REQUIRED IMPORTED_TARGET libxxhash libzstd)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

lpl_add_module(store
    SOURCES archive.cpp audit.cpp background.cpp batch_writer.cpp blob.cpp capture.cpp checkpoint_encoder.cpp
            chunk_copy.cpp export.cpp folder.cpp levels.cpp
            pager.cpp recorder.cpp records.cpp recovery.cpp replayer.cpp retention.cpp sqlite_store.cpp
            player_pager.cpp player_queue.cpp player_records.cpp writer.cpp
            rebuild.cpp salvage.cpp sqlite_pages.cpp sqlite_scan.cpp world_store.cpp
    USES lpl_sim
    PRIVATE_USES PkgConfig::sqlite PkgConfig::storage_libraries)
