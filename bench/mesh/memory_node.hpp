#pragma once

#include "mesh/memory_services.hpp"
#include "sim/simulation.hpp"
#include "tick/mesh_driver.hpp"
#include "tick/server.hpp"

namespace lpl::bench {

/// All that a daemon has for its part in a mesh, over services in memory.
struct MemoryNode {
    /// The references must outlive the node.
    struct Parts {
        Clock& clock;
        MemoryServices& services;
        Transport& transport;
        Links& links;
        /// With no entity. It is given the level that the services have.
        Simulation& simulation;
        Background::Kind checkpoint_writer_kind;
        StoreLog log{};
        std::function<uint64_t()> work_ns{};
        std::shared_ptr<const LevelChange> level_change{};
        std::shared_ptr<const SceneOffer> scene{};
    };

    MemoryNode(const MeshSettings& mesh, const ServerSettings& settings, const Rules& rules,
               const Parts& parts);

    MemoryServices::Reachability reachability;
    std::unique_ptr<Etcd> etcd;
    std::unique_ptr<SharedStore> store;
    Configuration configuration;
    MembershipClient membership_client;
    CheckpointWriter checkpoint_writer;
    std::unique_ptr<Server> server;
    /// That of the server's driver.
    Node& node;
};

[[nodiscard]] Result<> found_in_memory(MemoryServices& services, Simulation& first, const Rules& rules);

} // namespace lpl::bench
