#pragma once

#include "core/host/clock.hpp"
#include "mesh/checkpoints/shard_checkpoint.hpp"
#include "store/writing/background.hpp"

#include <atomic>

namespace lpl {

/// Does a node's work on the shared store, off the tick's thread. What fails is tried again until the epoch
/// ends.
class CheckpointWriter {
public:
    /// The references must outlive it.
    CheckpointWriter(SharedStore& store, Simulation& simulation, Rules rules, Background::Kind kind,
                     StoreLog log);
    ~CheckpointWriter();

    /// Drops all work, and begins under the plan's epoch. With a seat, it loads that seat's shares.
    void begin(const PartitionMap& partition_map, size_t rank);
    /// Drops all work, and lets go of the store.
    void end();
    /// Once, when they are there.
    [[nodiscard]] std::optional<Result<LoadedShards>> take_loaded();

    /// Copies the node's share now. The last must have been written. The first seat also writes the level,
    /// if the store lacks it.
    void save(uint64_t serial, size_t rank);
    /// For the node that has saved the first seat's share.
    void commit(Manifest manifest);
    /// The latest serials for which each of those is done.
    [[nodiscard]] uint64_t saved() const;
    [[nodiscard]] uint64_t committed() const;

    /// Call it each tick.
    void poll(uint64_t now_ns);
    [[nodiscard]] bool is_failing() const { return failing_; }

private:
    struct Epoch;
    using Job = std::function<Result<>()>;

    void add(Job job);
    void work();

    SharedStore& store_;
    Simulation& simulation_;
    Rules rules_;
    StoreLog log_;
    std::unique_ptr<ShardCopier> copier_;
    /// A job that outlasts its epoch leaves its results in that one's.
    std::shared_ptr<Epoch> epoch_;
    uint64_t retry_ns_ = 0;
    std::atomic<bool> failing_ = false;
    std::mutex mutex_;
    std::deque<std::shared_ptr<Job>> jobs_;
    Background background_;
};

} // namespace lpl
