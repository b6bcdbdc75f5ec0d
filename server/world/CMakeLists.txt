find_package(hwy REQUIRED)

lpl_add_module(world
    SOURCES body.cpp edits.cpp flush.cpp hash.cpp movement.cpp relations.cpp resting_index.cpp
            resting_search.cpp sight.cpp world.cpp
            blobs/blob_pool.cpp
            chunks/chunk_pool.cpp chunks/paged_tiles.cpp chunks/registry.cpp chunks/rows.cpp chunks/schema.cpp
            query/cast.cpp query/overlap.cpp query/placement.cpp query/search.cpp
            serial/entity_bundle.cpp serial/mirror.cpp serial/restore.cpp serial/row_codec.cpp
    USES lpl_jobs lpl_level
    PRIVATE_USES hwy::hwy)
lpl_compile_alone(query/search.cpp)
