#include "mesh/checkpoints/checkpoint_writer.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "store/records/batch_writer.hpp"
#include "store/records/levels.hpp"
#include "store/writing/checkpoint_encoder.hpp"

namespace lpl {

/// What the jobs of one epoch share with the tick's thread.
struct CheckpointWriter::Epoch {
    explicit Epoch(const Schema& schema) : encoder(schema) {}

    std::optional<Result<LoadedShards>> loaded;
    std::atomic<bool> has_loaded = false;
    /// The tick's thread fills the copy only while no job reads it.
    ShardCopy copy;
    ShardEncoder encoder;
    std::deque<Record> unwritten;
    uint64_t encoded = 0;
    std::atomic<uint64_t> saved = 0;
    std::atomic<uint64_t> committed = 0;
};

CheckpointWriter::CheckpointWriter(SharedStore& store, Simulation& simulation, Rules rules,
                                   Background::Kind kind, StoreLog log)
    : store_(store), simulation_(simulation), rules_(std::move(rules)), log_(std::move(log)),
      epoch_(std::make_shared<Epoch>(simulation.world().schema())),
      background_(kind, "lpl-shards", [this] { work(); }) {}

CheckpointWriter::~CheckpointWriter() {
    store_.cancel();
    const std::lock_guard lock(mutex_);
    jobs_.clear();
}

void CheckpointWriter::end() {
    copier_.reset();
    epoch_ = std::make_shared<Epoch>(simulation_.world().schema());
    {
        const std::lock_guard lock(mutex_);
        jobs_.clear();
    }
    add([this] {
        store_.release();
        return Result<>();
    });
}

void CheckpointWriter::begin(const PartitionMap& partition_map, size_t rank) {
    end();
    add([this, fence = partition_map.fence] { return store_.claim(fence); });
    if (rank != PartitionMap::no_rank) {
        add([this, partition_map, rank, epoch = epoch_, configuration = simulation_.row_configuration()] {
            return then(load_shards(store_, partition_map, rank, configuration),
                        [&](Result<LoadedShards> loaded) {
                            epoch->loaded = std::move(loaded);
                            epoch->has_loaded = true;
                        });
        });
    }
}

std::optional<Result<LoadedShards>> CheckpointWriter::take_loaded() {
    return epoch_->has_loaded ? std::exchange(epoch_->loaded, std::nullopt) : std::nullopt;
}

void CheckpointWriter::save(uint64_t serial, size_t rank) {
    // Otherwise a job would still be reading the copy that is about to be overwritten.
    LPL_ASSERT(!copier_ || saved() + 1 == serial);
    if (!copier_) {
        copier_ = std::make_unique<ShardCopier>(simulation_);
    }
    copier_->copy(rank == 0, epoch_->copy);
    add([this, serial, rank, epoch = epoch_]() -> Result<> {
        if (Result<> written = rank == 0 ? write_level(store_, *epoch->copy.level) : Result<>(); !written) {
            return written;
        }
        std::deque<Record>& unwritten = epoch->unwritten;
        if (std::exchange(epoch->encoded, serial) != serial) {
            epoch->encoder.encode(epoch->copy, serial, rank,
                                  [&](Record record) { unwritten.push_back(std::move(record)); });
        }
        while (!unwritten.empty()) {
            std::vector<Record> batch;
            for (size_t bytes = 0; batch.size() < unwritten.size() && bytes < BatchWriter::batch_bytes;) {
                bytes += batch.emplace_back(unwritten[batch.size()]).blob.size();
            }
            if (Result<> written = store_.write(batch, {}); !written) {
                return written;
            }
            unwritten.erase(unwritten.begin(), unwritten.begin() + std::ssize(batch));
        }
        epoch->saved = serial;
        return {};
    });
}

void CheckpointWriter::commit(Manifest manifest) {
    LPL_ASSERT(saved() == manifest.serial && committed() < manifest.serial);
    manifest.level = epoch_->copy.level->hash();
    add([this, whole = std::move(manifest), epoch = epoch_] {
        return then(lpl::commit(store_, whole, rules_), [&] { epoch->committed = whole.serial; });
    });
}

uint64_t CheckpointWriter::saved() const {
    return epoch_->saved;
}

uint64_t CheckpointWriter::committed() const {
    return epoch_->committed;
}

void CheckpointWriter::poll(uint64_t now_ns) {
    if (failing_ && now_ns >= retry_ns_) {
        retry_ns_ = now_ns + 200 * ns_per_ms;
        background_.ask();
    }
}

void CheckpointWriter::add(Job job) {
    {
        const std::lock_guard lock(mutex_);
        jobs_.push_back(std::make_shared<Job>(std::move(job)));
    }
    background_.ask();
}

void CheckpointWriter::work() {
    for (std::unique_lock lock(mutex_); !jobs_.empty();) {
        const std::shared_ptr<Job> job = jobs_.front();
        lock.unlock();
        const Result<> done = (*job)();
        lock.lock();
        if (jobs_.empty() || jobs_.front() != job) {
            continue;
        }
        if (!done) {
            if (!failing_.exchange(true)) {
                log_.warning(done.error().message + "; this node keeps trying");
            }
            return;
        }
        jobs_.pop_front();
        if (jobs_.empty() && failing_.exchange(false)) {
            log_.info("the store no longer fails");
        }
    }
}

} // namespace lpl
