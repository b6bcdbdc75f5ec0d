#pragma once

// A mesh's checkpoint: one shard from each node, all of one tick. docs/mesh.md describes the records.

#include "mesh/checkpoints/shared_store.hpp"
#include "sim/state/saved_state.hpp"
#include "store/records/records.hpp"
#include "world/chunk_watch.hpp"
#include "world/serial/entity_bundle.hpp"

#include <deque>

namespace lpl {

class Simulation;

/// Names the shards of a checkpoint. It is written after all of them, and so commits the checkpoint.
struct Manifest {
    /// Takes the place of the tick in records' names, since one tick may be saved twice.
    uint64_t serial = 0;
    Tick tick = 0;
    /// The names of the nodes that wrote the shards, by rank.
    std::vector<std::string> writers;
    /// In all shards together. commit() counts them.
    uint64_t entities = 0;
    /// The hash of the level that its state names.
    uint64_t level = 0;
};

/// Nothing if the store has no world.
[[nodiscard]] Result<std::optional<Manifest>> read_manifest(Store& store);
/// The level of the latest checkpoint. If that is `known`, the store's copy is not read.
[[nodiscard]] Result<std::shared_ptr<const Level>>
read_shared_level(Store& store, const std::shared_ptr<const Level>& known = Level::flat());
/// Writes the manifest, and erases every record that is no part of its checkpoint. The store must have the
/// shards and the level already.
[[nodiscard]] Result<> commit(Store& store, const Manifest& manifest, const Rules& rules);

/// What has changed in one node's part of the world since its previous shard.
struct ShardCopy {
    /// A chunk with no rows is one in which the node has nothing left.
    std::deque<Rows> chunks;
    std::map<Section, Bytes> sections;
    Relations relations;
    Bytes side_state;
    uint64_t entities = 0;
    std::shared_ptr<const Level> level;
};

/// Makes ShardCopies, between ticks. The first copy has everything.
class ShardCopier {
public:
    explicit ShardCopier(Simulation& simulation);
    /// Reuses the memory that `copy` has. `with_common` adds the sections that all nodes hold alike.
    void copy(bool with_common, ShardCopy& copy);

private:
    Simulation& simulation_;
    ChunkWatch watch_;
    std::map<Section, uint64_t> stamps_;
};

/// Turns one copier's copies into records, on any thread. A shard refers to the unchanged records of earlier
/// ones, so every record must be written.
class ShardEncoder {
public:
    explicit ShardEncoder(const Schema& schema) : schema_(schema) {}
    void encode(const ShardCopy& copy, uint64_t serial, size_t rank, FunctionRef<void(Record)> emit);
    /// For entities that are in no chunk of a copy. Call it before encode().
    void add_loose(std::span<const Rows> rows, uint64_t serial, FunctionRef<void(Record)> emit);

private:
    struct Piece {
        RecordId id;
        uint64_t checksum;
    };
    void replace(const RecordId& id, uint64_t place, ByteView content, FunctionRef<void(Record)> emit);

    const Schema& schema_;
    /// The latest record of each chunk and section, by kind and place, whichever rank the node had when it
    /// wrote it.
    std::map<std::pair<RecordKind, uint64_t>, Piece> pieces_;
};

/// What one node starts an epoch with.
struct LoadedShards {
    Manifest manifest;
    std::map<Section, Bytes> common;
    EntityBundle bundle;
    std::vector<Bytes> side_state;
};

/// Reads the shards that fall to `rank`. Each shard goes to the member that has its writer's name, or else to
/// the member with the fewest. The outer error is the store's and may pass, and the inner one is for damaged
/// records.
[[nodiscard]] Result<Result<LoadedShards>> load_shards(Store& store, const PartitionMap& partition_map,
                                                       size_t rank, const RowConfiguration& configuration);

/// A world for a mesh to start from.
struct InitialWorld {
    std::shared_ptr<Simulation> simulation;
    /// For its pages and its offline players.
    Store* pages = nullptr;
};

/// Writes a world into a store that has none, unless another node does so first.
[[nodiscard]] Result<> write_initial_shards(SharedStore& store, Fence fence, const Rules& rules,
                                            FunctionRef<Result<InitialWorld>()> make);

} // namespace lpl
