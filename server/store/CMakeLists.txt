pkg_check_modules(storage_libraries REQUIRED IMPORTED_TARGET libxxhash libzstd)
pkg_check_modules(sqlite REQUIRED IMPORTED_TARGET GLOBAL sqlite3)

lpl_add_module(store
    SOURCES folder.cpp recorder.cpp world_store.cpp
            paging/pager.cpp paging/player_pager.cpp
            records/archive.cpp records/batch_writer.cpp records/blob.cpp records/levels.cpp records/player_records.cpp
            records/records.cpp
            recovery/rebuild.cpp recovery/recovery.cpp recovery/salvage.cpp
            replay/audit.cpp replay/export.cpp replay/replayer.cpp
            sqlite/pages.cpp sqlite/scan.cpp sqlite/sqlite_store.cpp
            writing/background.cpp writing/capture.cpp writing/checkpoint_encoder.cpp writing/chunk_copy.cpp
            writing/player_queue.cpp writing/retention.cpp writing/writer.cpp
    USES lpl_sim
    PRIVATE_USES PkgConfig::sqlite PkgConfig::storage_libraries)
