#include "world/world.hpp"

#include "core/check.hpp"
#include "proto/wire.h"
#include "world/flush.hpp"
#include "world/hash.hpp"

namespace lpl {

Result<std::unique_ptr<World>> World::create(const WorldSettings& settings, Schema schema, WorkerPool& pool) {
    if (!std::has_single_bit(settings.chunk_metres) ||
        settings.chunk_metres < WorldSettings::min_chunk_metres ||
        settings.chunk_metres > WorldSettings::max_chunk_metres) {
        return fail("the chunk size must be a power of two from {} to {} m, not {}",
                    WorldSettings::min_chunk_metres, WorldSettings::max_chunk_metres, settings.chunk_metres);
    }
    if (settings.max_entities == 0 || settings.max_entities > WorldSettings::most_entities) {
        return fail("the entity limit must be from 1 to {}, not {}", WorldSettings::most_entities,
                    settings.max_entities);
    }
    if (settings.tick_rate_hz < LPL_SLOWEST_TICK_RATE || settings.tick_rate_hz > LPL_FASTEST_TICK_RATE) {
        return fail("the tick rate must be from {} to {} Hz, not {}", int{LPL_SLOWEST_TICK_RATE},
                    int{LPL_FASTEST_TICK_RATE}, settings.tick_rate_hz);
    }
    std::unique_ptr<World> world(new World(settings, std::move(schema), pool));
    for (const Result<>& reserved :
         {world->registry_.reserve(), world->chunks_.reserve(),
          world->resting_.reserve(settings.max_entities), world->rotated_.reserve(settings.max_entities),
          world->platforms_.reserve(settings.max_entities)}) {
        if (!reserved) {
            return std::unexpected(reserved.error());
        }
    }
    return world;
}

World::World(const WorldSettings& settings, Schema schema, WorkerPool& pool)
    : settings_(settings), schema_(std::move(schema)), pool_(pool),
      chunk_shift_(std::countr_zero(settings.chunk_metres) + LPL_FIXED_BITS),
      tick_length_(lpl_tick_length(settings.tick_rate_hz)), registry_(settings.max_entities),
      chunks_(schema_, registry_, blobs_, chunk_shift_, settings.max_entities),
      flush_(std::make_unique<Flush>(*this)) {
    for (unsigned worker = 0; worker < pool.worker_count(); ++worker) {
        workers_.push_back({CommandQueue(settings.max_commands)});
    }
}

World::~World() = default;

void World::unlist(uint32_t slot) {
    resting_.erase(slot);
    rotated_.erase(slot);
    platforms_.erase(slot);
}

Result<> World::load(std::span<const PlacedBody> bodies) {
    if (bodies.size() > settings_.max_entities - entity_count()) {
        return fail(
            "{} more entities do not fit in a world that holds {} of at most {} (raise world.max_entities)",
            bodies.size(), entity_count(), settings_.max_entities);
    }
    std::vector<EntityId> ids;
    ids.reserve(bodies.size());
    for (const auto& [id, body] : bodies) {
        if (const std::string_view fault = body_fault(body); !fault.empty()) {
            return fail("entity {}: {}", static_cast<uint64_t>(id), fault);
        }
        if (id == EntityId::none || find(id)) {
            return fail("entity {}: its id is taken", static_cast<uint64_t>(id));
        }
        ids.push_back(id);
    }
    std::ranges::sort(ids);
    if (const auto twice = std::ranges::adjacent_find(ids); twice != ids.end()) {
        return fail("entity {}: its id is taken", static_cast<uint64_t>(*twice));
    }
    // A flush of its own, whose working memory, in proportion to the load, is freed with it.
    Flush(*this).load(bodies);
    notify_observers(&FlushObserver::after_insert, std::span<const EntityId>(ids));
    return {};
}

void World::swap_buffers() {
    ++version_;
    for (Chunk* chunk : awake_list_) {
        LPL_ASSERT(chunks_.in_use(chunk->index()) && chunk->end(Partition::kinematic) != 0);
        ChunkPool::swap_buffers(*chunk);
        note_changed_chunk(*chunk);
    }
}

void World::flush(Tick tick, Notify notify) {
    const bool is_observed = notify == Notify::always || has_commands();
    if (is_observed) {
        notify_observers(&FlushObserver::before_flush);
    }
    collect_written();
    flush_->run(tick);
    if (is_observed) {
        notify_observers(&FlushObserver::after_flush);
    }
}

std::span<const Spawned> World::spawned() const {
    return flush_->spawned();
}

std::span<const EntityId> World::despawned() const {
    return flush_->despawned();
}

std::span<const EntityId> World::displaced() const {
    return flush_->displaced();
}

bool World::has_commands() const {
    return !std::ranges::all_of(workers_, &CommandQueue::empty, &WorkerRequests::commands);
}

Changes& World::track_changes() {
    return readers_.emplace_back();
}

void World::stop_tracking(const Changes& changes) {
    LPL_ASSERT(std::ranges::any_of(readers_, [&](const Changes& each) { return &each == &changes; }));
    readers_.remove_if([&](const Changes& each) { return &each == &changes; });
}

void World::note_changed_chunk(Chunk& chunk) {
    // Cached hashes rely on a version never coming back.
    LPL_ASSERT(chunk.version() <= version_);
    ChunkPool::set_version(chunk, version_);
    for (Changes& changes : readers_) {
        changes.chunks.reserve(chunks_.index_bound());
        changes.chunks.insert(chunk.index());
    }
}

void World::note_rewritten_chunk(uint32_t index) {
    for (Changes& changes : readers_) {
        changes.rewritten.reserve(chunks_.index_bound());
        changes.rewritten.insert(index);
    }
}

void World::note_changed_slot(uint32_t slot) {
    for (Changes& changes : readers_) {
        changes.slots.reserve(registry_.slot_bound());
        changes.slots.insert(slot);
    }
}

void World::collect_written() {
    for (WorkerRequests& worker : workers_) {
        for (Changes& changes : readers_) {
            changes.slots.reserve(registry_.slot_bound());
            const auto insert = [&](uint32_t slot) { changes.slots.insert(slot); };
            std::ranges::for_each(worker.written, insert);
            std::for_each_n(worker.steered.begin(), changes.with_steering ? worker.steered.size() : 0,
                            insert);
        }
        worker.steered.clear();
        worker.written.clear();
    }
}

void World::complete(Changes& changes) const {
    changes.slots.reserve(registry_.slot_bound());
    changes.chunks.for_each([&](uint32_t index) {
        const Chunk& chunk = chunks_[index];
        for (uint32_t row = 0; row < chunk.begin(Partition::dormant); ++row) {
            changes.slots.insert(chunk[column::slot][row]);
        }
    });
}

void World::mark_blobs() {
    for_each_chunk([&](const Chunk& chunk) {
        schema_.for_each_blob_column(chunk.groups(schema_), [&](Column<BlobId> place) {
            for (const BlobId id : std::span(chunk[place], chunk.size())) {
                blobs_.mark(id);
            }
        });
    });
}

uint64_t World::value_bytes() const {
    uint64_t sum = 0;
    for_each_chunk([&](const Chunk& chunk) {
        schema_.for_each_blob_column(chunk.groups(schema_), [&](Column<BlobId> place) {
            for (const BlobId id : std::span(chunk[place], chunk.size())) {
                sum += blobs_.get(id).size();
            }
        });
    });
    return sum;
}

uint64_t World::entities_hash() {
    hashes_.resize(chunks_.index_bound());
    pool_.parallel_for(hashes_.size(), [&](size_t index, unsigned) {
        const auto chunk = static_cast<uint32_t>(index);
        if (!chunks_.in_use(chunk)) {
            hashes_[index] = {};
        } else if (hashes_[index].version != chunks_[chunk].version()) {
            hashes_[index] = {chunks_[chunk].version(), hash_chunk(chunks_[chunk], schema_)};
        }
    });
    uint64_t sum = 0;
    for (const CachedHash& cached : hashes_) {
        sum += cached.hash;
    }
    return sum;
}

size_t World::memory_bytes() const {
    size_t bytes = total_memory_bytes(registry_, blobs_, chunks_, resting_, rotated_, platforms_, relations_,
                                      awake_, awake_list_, *flush_) +
                   hashes_.capacity() * sizeof(CachedHash);
    for (const WorkerRequests& worker : workers_) {
        bytes += total_memory_bytes(worker.commands, worker.revisit, worker.wake, worker.written,
                                    worker.steered, worker.changed_chunks);
    }
    return bytes;
}

std::vector<EntityId> World::family_of(EntityId root, bool avatars) const {
    std::vector<uint32_t> slots{registry_.slot_of(root)};
    add_descendants(slots, avatars);
    std::vector<EntityId> ids(slots.size());
    std::ranges::transform(slots, ids.begin(), [&](uint32_t slot) { return registry_[slot].id; });
    return ids;
}

} // namespace lpl
