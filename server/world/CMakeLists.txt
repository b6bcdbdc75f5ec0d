find_package(hwy REQUIRED)

lpl_add_module(world
    SOURCES body.cpp chunk_pool.cpp edits.cpp flush.cpp hash.cpp registry.cpp relations.cpp
            resting_index.cpp resting_search.cpp schema.cpp world.cpp
            mirror.cpp parcel.cpp restore.cpp row_codec.cpp rows.cpp
            query_cast.cpp query_overlap.cpp query_search.cpp placement.cpp paged_tiles.cpp
    USES lpl_jobs lpl_level
    PRIVATE_USES hwy::hwy)
lpl_compile_alone(query_search.cpp)
