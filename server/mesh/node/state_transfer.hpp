#pragma once

// How a node gets its state: from the store when an epoch begins, or from the leader when it joins one.

#include "mesh/checkpoints/shard_checkpoint.hpp"
#include "mesh/partition_map.hpp"

namespace lpl {

/// What the leader sends a node that joins. The entities follow as ordinary hand-overs.
struct MeshWelcome {
    PartitionMap partition_map;
    /// The first partition map that has the new node.
    PartitionMap next_partition_map;
    Tick tick = 0;
    /// The sections of the state that are the same on every node.
    std::map<Section, Bytes> common{};
};

[[nodiscard]] Bytes write_mesh_welcome(const PartitionMap& partition_map,
                                       const PartitionMap& next_partition_map, const Simulation& simulation);
/// Nothing if it is malformed, or does not admit this node.
[[nodiscard]] std::optional<MeshWelcome> read_mesh_welcome(ByteView bytes, NodeId self);

/// Adds the node's entities to a simulation that has loaded the common sections of the same checkpoint.
[[nodiscard]] Result<> load_own_entities(Simulation& simulation, LoadedShards& loaded);

} // namespace lpl
