#pragma once

// A mesh's checkpoint: one share from each node, all of one tick. docs/mesh.md has the records.

#include "mesh/checkpoints/shared_store.hpp"
#include "sim/state/saved_state.hpp"
#include "store/records/records.hpp"
#include "world/chunk_watch.hpp"
#include "world/serial/entity_bundle.hpp"

#include <deque>

namespace lpl {

class Simulation;

/// Written once all of its shares are.
struct Manifest {
    /// It stands for the tick in records' names, since one tick may be saved twice.
    uint64_t serial = 0;
    Tick tick = 0;
    /// Of the nodes that wrote the shares, by seat.
    std::vector<std::string> writers;
    /// In all shares. commit() counts them.
    uint64_t entities = 0;
    /// The hash of the level that its state names.
    uint64_t level = 0;
};

/// Nothing if the store has no world.
[[nodiscard]] Result<std::optional<Manifest>> read_manifest(Store& store);
/// That of the latest checkpoint. It is not read if it is `known`.
[[nodiscard]] Result<std::shared_ptr<const Level>>
read_shared_level(Store& store, const std::shared_ptr<const Level>& known = Level::flat());
/// The store must have its level. Also erases all that is no part of that checkpoint.
[[nodiscard]] Result<> commit(Store& store, const Manifest& manifest, const Rules& rules);

/// What has changed of one node's part of the world since its last share.
struct ShardCopy {
    /// With no rows, the node has nothing left there.
    std::deque<Rows> chunks;
    std::map<Section, Bytes> sections;
    Relations relations;
    Bytes side_state;
    uint64_t entities = 0;
    std::shared_ptr<const Level> level;
};

/// Takes those copies, between ticks. The first has everything.
class ShardCopier {
public:
    explicit ShardCopier(Simulation& simulation);
    /// It uses the memory that `copy` has.
    void copy(bool with_common, ShardCopy& copy);

private:
    Simulation& simulation_;
    ChunkWatch watch_;
    std::map<Section, uint64_t> stamps_;
};

/// Turns one copier's copies into records, on any thread. The next builds on them, so each must be written.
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
    /// By kind and place, whichever seat wrote it.
    std::map<std::pair<RecordKind, uint64_t>, Piece> pieces_;
};

/// What one node starts an epoch with.
struct LoadedShards {
    Manifest manifest;
    std::map<Section, Bytes> common;
    EntityBundle bundle;
    std::vector<Bytes> side_state;
};

/// Each share goes to the member that has its writer's name, and the rest go round. The outer error is the
/// store's and may pass, and the inner one is for records that are damaged.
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
