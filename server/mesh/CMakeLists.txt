find_package(nlohmann_json REQUIRED)
pkg_check_modules(mesh_libraries REQUIRED IMPORTED_TARGET GLOBAL libcurl libpq)

lpl_add_module(mesh
    SOURCES partition_map.cpp shard.cpp shard_state.cpp
            checkpoints/checkpoint_writer.cpp checkpoints/postgres_store.cpp checkpoints/shard_checkpoint.cpp
            exchange/border_exchange.cpp exchange/border_reader.cpp exchange/border_writer.cpp
            exchange/effect_exchange.cpp exchange/frame_exchange.cpp exchange/frame_merge.cpp exchange/piece_codec.cpp
            exchange/session_handoffs.cpp
            leader/balancer.cpp leader/leader.cpp
            membership/etcd_gateway.cpp membership/membership.cpp membership/membership_client.cpp
            node/configuration.cpp node/content_rollout.cpp node/failure_detector.cpp node/group_view.cpp
            node/lockstep.cpp node/node.cpp node/state_transfer.cpp
            peers/peer_transport.cpp peers/tcp_links.cpp peers/tick_message.cpp
    USES lpl_replication lpl_store
    PRIVATE_USES nlohmann_json::nlohmann_json PkgConfig::mesh_libraries PkgConfig::SODIUM)
