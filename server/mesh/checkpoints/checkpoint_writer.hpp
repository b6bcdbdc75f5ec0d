#pragma once

#include "core/host/clock.hpp"
#include "mesh/checkpoints/shard_checkpoint.hpp"
#include "store/writing/background.hpp"

#include <atomic>

namespace lpl {

/// Claims the shared store, loads the node's shards and writes new ones, all off the tick's thread. A job
/// that fails is retried until the epoch ends.
class CheckpointWriter {
public:
    /// The references must outlive it.
    CheckpointWriter(SharedStore& store, Simulation& simulation, Rules rules, Background::Kind kind,
                     StoreLog log);
    ~CheckpointWriter();

    /// Drops all jobs, and claims the store for the map's epoch. Unless `rank` is PartitionMap::no_rank, it
    /// then loads the shards that fall to that rank.
    void begin(const PartitionMap& partition_map, size_t rank);
    /// Drops all work, and lets go of the store.
    void end();
    /// Gives the shards that begin() asked for, once, as soon as they have been read.
    [[nodiscard]] std::optional<Result<LoadedShards>> take_loaded();

    /// Copies the node's shard now, and writes it in the background. The previous shard must have been
    /// written. Rank 0 also writes the level, if the store lacks it.
    void save(uint64_t serial, size_t rank);
    /// Writes the manifest, which makes the checkpoint the latest. Only the leader calls it, once every
    /// member has saved its shard.
    void commit(Manifest manifest);
    /// The serials of the latest save() and the latest commit() that have finished in this epoch.
    [[nodiscard]] uint64_t saved() const;
    [[nodiscard]] uint64_t committed() const;

    /// Retries a failed job. Call it each tick.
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
    /// Each job holds the epoch that it was made in, so a job that outlasts its epoch cannot disturb the
    /// next.
    std::shared_ptr<Epoch> epoch_;
    uint64_t retry_ns_ = 0;
    std::atomic<bool> failing_ = false;
    std::mutex mutex_;
    std::deque<std::shared_ptr<Job>> jobs_;
    Background background_;
};

} // namespace lpl
