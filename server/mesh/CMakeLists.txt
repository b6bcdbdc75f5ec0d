find_package(nlohmann_json REQUIRED)
pkg_check_modules(mesh_libraries REQUIRED IMPORTED_TARGET GLOBAL libcurl libpq)

lpl_add_module(mesh
    SOURCES balancer.cpp border_reader.cpp border_writer.cpp frame_merge.cpp hops.cpp keeper.cpp lead.cpp letter.cpp
            membership.cpp piece_codec.cpp plan.cpp post.cpp registrar.cpp shares.cpp
            etcd_gateway.cpp postgres_store.cpp tcp_links.cpp
            shard.cpp shard_state.cpp
            node/border_exchange.cpp node/content_rollout.cpp node/effect_exchange.cpp node/failure_detector.cpp
            node/frame_exchange.cpp node/group_view.cpp node/lockstep.cpp node/node.cpp node/state_transfer.cpp
            node/terms.cpp
    USES lpl_replication lpl_store
    PRIVATE_USES nlohmann_json::nlohmann_json PkgConfig::mesh_libraries PkgConfig::SODIUM)
