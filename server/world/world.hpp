#pragma once

#include "core/check.hpp"
#include "level/level.hpp"
#include "world/changes.hpp"
#include "world/chunks/chunk_pool.hpp"
#include "world/chunks/paged_tiles.hpp"
#include "world/commands.hpp"
#include "world/flush_observer.hpp"
#include "world/resting_index.hpp"

#include <algorithm>
#include <list>
#include <memory>

namespace lpl {

class Flush;
class Rows;
struct EntityBundle;

struct WorldSettings {
    static constexpr uint32_t min_chunk_metres = 16;
    static constexpr uint32_t max_chunk_metres = 1024;
    static constexpr uint32_t most_entities = (1U << 24) - 1;

    /// A power of two. It changes speed and memory, never a result.
    uint32_t chunk_metres = 128;
    uint32_t max_entities = 1U << 22;
    /// The most commands that one flush applies.
    uint32_t max_commands = 1U << 18;
    uint32_t tick_rate_hz = 60;
};

/// Totals since the world was made.
struct WorldCounters {
    uint64_t refused_world_full = 0; ///< Spawns at max_entities.
    uint64_t refused_queue_full = 0; ///< Commands past max_commands.
    uint64_t refused_invalid = 0; ///< A value out of range, or an edit that this kind of body does not take.
    uint64_t refused_stale = 0;   ///< The target is gone.
    uint64_t migrations = 0;
};

/// An entity with its id, as a scene or a store holds it.
struct PlacedBody {
    EntityId id;
    BodyDef body;
};

struct Spawned {
    Issuer issuer;
    EntityId id;
};

/// Which of a tick's ids a world may give. The nodes of a mesh each have their own.
struct IdRanks {
    uint32_t first = 0;
    uint32_t count = WorldSettings::most_entities;
    /// A spawn is refused while the world holds this many.
    uint32_t entity_limit = UINT32_MAX;
};

/// Another node's entities of one chunk, as that node has them. There is at least one.
struct ForeignRows {
    Rows* rows;
    /// The entities are this node's own from now on, and not ghosts.
    bool handed_over;
};

/// The entities, in chunks.
///
/// Between flushes nothing is created, removed or moved in storage, so every const function here is safe from
/// any worker and never waits. A system writes its own columns of awake rows directly, and asks for
/// everything else with a command. A system that writes a built-in column calls mark_written(), and one that
/// writes any other column calls mark_changed().
class World {
public:
    [[nodiscard]] static Result<std::unique_ptr<World>> create(const WorldSettings& settings, Schema schema,
                                                               WorkerPool& pool);
    ~World();

    /// The id of the nth entity, from 0, to be spawned in a tick. Tick 0 is the scene's.
    static constexpr EntityId id_for(Tick tick, uint32_t rank) { return EntityId{(tick << 24) + rank + 1}; }
    static constexpr Tick spawn_tick(EntityId id) { return static_cast<uint64_t>(id) >> 24; }

    [[nodiscard]] const WorldSettings& settings() const { return settings_; }
    [[nodiscard]] const Schema& schema() const { return schema_; }
    [[nodiscard]] const WorldCounters& counters() const { return counters_; }
    [[nodiscard]] const Registry& registry() const { return registry_; }
    [[nodiscard]] const RestingIndex& resting() const { return resting_; }
    /// The rotated fixtures, which are in the resting index too.
    [[nodiscard]] const RestingIndex& rotated() const { return rotated_; }
    /// The kinematic bodies that a character meets, likewise. Each is listed with its platform_reach().
    [[nodiscard]] const RestingIndex& platforms() const { return platforms_; }
    [[nodiscard]] const PagedTiles& paged_tiles() const { return paged_tiles_; }
    [[nodiscard]] PagedTiles& paged_tiles() { return paged_tiles_; }
    [[nodiscard]] const Level& level() const { return *level_; }
    [[nodiscard]] const std::shared_ptr<const Level>& shared_level() const { return level_; }
    /// Replaces the level. No body moves or wakes.
    void set_level(std::shared_ptr<const Level> level) {
        LPL_ASSERT(level != nullptr);
        level_ = std::move(level);
    }
    [[nodiscard]] const Relations& relations() const { return relations_; }
    /// The bytes behind the blob columns. Only what has the world to itself may add to them.
    [[nodiscard]] const BlobPool& blobs() const { return blobs_; }
    [[nodiscard]] BlobPool& blobs() { return blobs_; }
    /// Marks each blob that a column holds, for BlobPool::sweep().
    void mark_blobs();
    /// The sum of the lengths of the values in all blob columns. It reads each of them.
    [[nodiscard]] uint64_t value_bytes() const;
    [[nodiscard]] WorkerPool& pool() const { return pool_; }
    /// In 2^-32 s.
    [[nodiscard]] uint32_t tick_length() const { return tick_length_; }

    [[nodiscard]] uint32_t entity_count() const { return registry_.size(); }
    /// False if no entity has the id.
    [[nodiscard]] EntityView find(EntityId id) const {
        const uint32_t slot = registry_.slot_of(id);
        return slot == no_index ? EntityView{} : at(slot);
    }
    /// The slot must be in use.
    [[nodiscard]] EntityView at(uint32_t slot) const {
        LPL_ASSERT(has_row(slot));
        return {&chunks_[registry_[slot].chunk], registry_[slot].row};
    }
    [[nodiscard]] EntityRow at(uint32_t slot) {
        LPL_ASSERT(has_row(slot));
        return {&chunks_[registry_[slot].chunk], registry_[slot].row};
    }

    /// A Q.16 coordinate shifted down by this is a chunk coordinate.
    [[nodiscard]] int chunk_shift() const { return chunk_shift_; }
    [[nodiscard]] ChunkCoord chunk_at(WideVec3 position) const {
        return {static_cast<int32_t>(position.x >> chunk_shift_),
                static_cast<int32_t>(position.z >> chunk_shift_)};
    }
    [[nodiscard]] uint32_t chunk_count() const { return chunks_.size(); }
    /// Every chunk's index is below this.
    [[nodiscard]] uint32_t chunk_index_bound() const { return chunks_.index_bound(); }
    /// What find_chunk() gave stays true for as long as this stays the same.
    [[nodiscard]] uint64_t chunk_map_version() const { return chunks_.map_version(); }
    /// Null where there is no entity.
    [[nodiscard]] const Chunk* find_chunk(ChunkCoord coord) const {
        const uint32_t index = chunks_.find(coord);
        return index == no_index ? nullptr : &chunks_[index];
    }
    [[nodiscard]] Chunk* find_chunk(ChunkCoord coord) {
        return const_cast<Chunk*>(std::as_const(*this).find_chunk(coord));
    }
    /// Null if no chunk has the index now.
    [[nodiscard]] const Chunk* chunk_by_index(uint32_t index) const {
        return chunks_.in_use(index) ? &chunks_[index] : nullptr;
    }
    /// In no defined order.
    template <class Visit>
    void for_each_chunk(Visit&& visit) const {
        for (uint32_t index = 0; index < chunks_.index_bound(); ++index) {
            if (chunks_.in_use(index)) {
                visit(chunks_[index]);
            }
        }
    }
    template <class Visit>
    void for_each_chunk(Visit&& visit) {
        std::as_const(*this).for_each_chunk([&](const Chunk& chunk) { visit(const_cast<Chunk&>(chunk)); });
    }
    /// Appends the slots of all that hangs from those in the list, parents first. Without `avatars`, an
    /// avatar is left out, and so is what it carries.
    template <class Slots>
    void add_descendants(Slots& slots, bool avatars) const {
        for (size_t index = 0; index < slots.size(); ++index) {
            for (EntityId child = relations_.first_child(registry_[slots[index]].id); child != EntityId::none;
                 child = relations_.next_sibling(child)) {
                if (const uint32_t slot = registry_.slot_of(child);
                    avatars || (at(slot)[column::traits] & trait::character) == 0) {
                    slots.push_back(slot);
                }
            }
        }
    }
    /// The ids of an entity and of its descendants, with `avatars` as in add_descendants().
    [[nodiscard]] std::vector<EntityId> family_of(EntityId root, bool avatars) const;
    /// Visits the chunks that the box overlaps on x and z, in no defined order.
    template <class Visit>
    void for_each_chunk_under(const Box& box, Visit&& visit) const {
        const ChunkCoord first = chunk_at(box.min);
        const ChunkCoord last = chunk_at(box.max);
        if (int64_t{last.x - first.x + 1} * (last.z - first.z + 1) > int64_t{chunk_index_bound()} + 4) {
            // There are more places to look in than chunks to look at.
            for_each_chunk([&](const Chunk& chunk) {
                const auto [x, z] = chunk.coord();
                if (x >= first.x && x <= last.x && z >= first.z && z <= last.z) {
                    visit(chunk);
                }
            });
            return;
        }
        for (int32_t z = first.z; z <= last.z; ++z) {
            for (int32_t x = first.x; x <= last.x; ++x) {
                if (const Chunk* chunk = find_chunk({x, z})) {
                    visit(*chunk);
                }
            }
        }
    }
    /// The chunks that have active or kinematic rows, in no defined order.
    [[nodiscard]] std::span<Chunk* const> awake_chunks() { return awake_list_; }

    /// Lets a system write a group of columns that the chunk may lack. Safe while other systems use the
    /// chunk's other groups.
    void add_group(Chunk& chunk, ColumnGroup group) { chunks_.add_group(chunk, group); }

    [[nodiscard]] CommandQueue& commands(unsigned worker) { return workers_[worker].commands; }
    /// Has the next flush look at an entity that a system moved or put to sleep. Saying so twice, or
    /// needlessly, does no harm.
    void revisit(unsigned worker, uint32_t slot) {
        LPL_ASSERT(has_row(slot));
        workers_[worker].revisit.push_back(slot);
    }
    /// Says that a system wrote to the current buffers of an awake row. The GPU and replication keep
    /// copies, and would not see that otherwise.
    void mark_written(unsigned worker, uint32_t slot) {
        LPL_ASSERT(has_row(slot));
        workers_[worker].written.push_back(slot);
    }
    /// The same for a write to the drive alone, which no client sees.
    void mark_steered(unsigned worker, uint32_t slot) {
        LPL_ASSERT(has_row(slot));
        workers_[worker].steered.push_back(slot);
    }
    /// Has the next flush raise the version of a chunk that a system wrote to, and a checkpoint copy all of
    /// it.
    void mark_changed(unsigned worker, const Chunk& chunk) {
        LPL_ASSERT(chunk_by_index(chunk.index()) == &chunk);
        workers_[worker].changed_chunks.push_back(chunk.index());
    }
    /// Counts commands that were refused on their way to the queue.
    void count_refused(uint64_t stale, uint64_t queue_full, uint64_t world_full = 0, uint64_t invalid = 0) {
        counters_.refused_world_full += world_full;
        counters_.refused_invalid += invalid;
        counters_.refused_stale += stale;
        counters_.refused_queue_full += queue_full;
    }
    /// Has the next flush wake a sleeper.
    void wake(unsigned worker, uint32_t slot) {
        LPL_ASSERT(has_row(slot));
        workers_[worker].wake.push_back(slot);
    }

    /// Adds entities that already have ids, stored in the order given. If one is refused, none is added.
    [[nodiscard]] Result<> load(std::span<const PlacedBody> bodies);
    /// Takes all entities out of the chunks at `emptied`, and puts in `rows`. An entity that is in both keeps
    /// its slot. Nothing wakes. False if an id would be there twice or the limit passed, and the world is
    /// then of no more use.
    [[nodiscard]] bool restore(std::span<const ChunkCoord> emptied, std::span<const Rows* const> rows);
    /// The traits of the entities must agree, by the next flush.
    void restore_relations(ByteReader& in) { relations_.restore(in); }

    /// Copies the entities, with their names and the links among them.
    [[nodiscard]] EntityBundle copy_out(std::span<const EntityId> ids) const;
    /// Removes whole families as if they had never been there: nothing wakes, and none counts as despawned.
    void take_out(std::span<const EntityId> ids);
    /// Adds entities that were there before `tick`. If one is there now or there is no room, it adds none.
    [[nodiscard]] bool put_back(const EntityBundle& bundle, Tick tick);

    /// See Registry::is_ghost().
    [[nodiscard]] bool is_ghost(EntityId id) const {
        const uint32_t slot = registry_.ghost_count() != 0 ? registry_.slot_of(id) : no_index;
        return slot != no_index && registry_.is_ghost(slot);
    }
    void set_ghost(uint32_t slot, bool ghost);
    /// Makes the ghosts exactly `rows` and those at `kept`, which keep their names and links. An entity that
    /// is here already keeps its slot, and nothing wakes. False if one is this node's own or comes twice, or
    /// if the limit is passed, and the world is then of no more use.
    [[nodiscard]] bool mirror(std::span<const ForeignRows> rows, std::span<const uint32_t> kept,
                              const Relations& relations);
    /// Spawns take their ids from `own`. After spawn_in_common(true) they take them from `common`, which is
    /// for entities that every node of a mesh spawns alike, such as avatars.
    void set_ranks(const IdRanks& own, const IdRanks& common) { ranks_ = {own, common}; }
    void spawn_in_common(bool in_common) { in_common_ = in_common; }
    [[nodiscard]] const IdRanks& ranks() const { return ranks_[in_common_ ? 1 : 0]; }

    /// Makes the buffers that physics wrote the current ones, in the awake chunks.
    void swap_buffers();
    /// When a flush notifies the observers, which may cost them a pass over the entities that they follow.
    enum class Notify : uint8_t {
        /// Only a command spawns, removes or teleports, so most flushes without one are of no interest.
        on_commands,
        /// For a flush that may push a body back inside the world's bounds, which counts as a teleport.
        always,
    };
    /// Applies the commands, and then moves each changed entity to the chunk and partition where it belongs.
    void flush(Tick tick, Notify notify = Notify::on_commands);
    /// Observers are called in the order in which they were added. An observer cannot be removed, so it must
    /// live as long as the world changes.
    void add_observer(FlushObserver& observer) {
        LPL_ASSERT(std::ranges::find(observers_, &observer) == observers_.end());
        observers_.push_back(&observer);
    }
    /// What the latest flush spawned, in the order of the commands.
    [[nodiscard]] std::span<const Spawned> spawned() const;
    /// What the latest flush removed, children included.
    [[nodiscard]] std::span<const EntityId> despawned() const;
    /// The entities whose positions the latest flush changed: by a teleport, by placing a child after its
    /// parent, or by pushing a body back inside the world's bounds. In no defined order.
    [[nodiscard]] std::span<const EntityId> displaced() const;
    [[nodiscard]] bool has_commands() const;
    /// How many spawns a flush in that tick would take.
    [[nodiscard]] uint32_t spawn_room(Tick tick) const;

    /// Starts a record of changes for one reader. The record lives until stop_tracking(), or as long as the
    /// world.
    [[nodiscard]] Changes& track_changes();
    void stop_tracking(const Changes& changes);
    /// Call before reading `changes.slots`. Awake rows change in every tick, so they are entered only now,
    /// and tracking costs a tick nothing for each body.
    void complete(Changes& changes) const;
    /// Enters what mark_written() and mark_steered() were given in every record of changes. A flush does so
    /// too. Without complete(), a record then lacks only what physics and the background tier have moved.
    void collect_written();

    /// A sum over all entities, so no order of storage shows in it. Each chunk's part is cached.
    [[nodiscard]] uint64_t hash() { return entities_hash() + relations_.hash(); }
    [[nodiscard]] uint64_t entities_hash();
    /// What is resident, not what is reserved.
    [[nodiscard]] size_t memory_bytes() const;

private:
    friend class Flush;

    struct alignas(64) WorkerRequests {
        CommandQueue commands;
        Scratch<uint32_t> revisit{};
        Scratch<uint32_t> wake{};
        Scratch<uint32_t> written{};
        Scratch<uint32_t> steered{};
        Scratch<uint32_t> changed_chunks{};
    };

    struct CachedHash {
        uint64_t version = 0;
        uint64_t hash = 0;
    };

    World(const WorldSettings& settings, Schema schema, WorkerPool& pool);
    template <class Event, class... Arguments>
    void notify_observers(Event event, const Arguments&... arguments) const {
        for (FlushObserver* observer : observers_) {
            (observer->*event)(*this, arguments...);
        }
    }
    /// False for a free slot, and within a flush for an entity that has not yet arrived in its chunk.
    [[nodiscard]] bool has_row(uint32_t slot) const {
        return slot < registry_.slot_bound() && registry_[slot].chunk != no_index;
    }

    void note_changed_chunk(Chunk& chunk);
    void note_rewritten_chunk(uint32_t index);
    void note_changed_slot(uint32_t slot);
    /// Takes the slot out of the resting indices.
    void unlist(uint32_t slot);

    WorldSettings settings_;
    Schema schema_;
    WorkerPool& pool_;
    int chunk_shift_;
    uint32_t tick_length_;
    WorldCounters counters_;
    Registry registry_;
    BlobPool blobs_;
    ChunkPool chunks_;
    RestingIndex resting_;
    RestingIndex rotated_;
    RestingIndex platforms_;
    PagedTiles paged_tiles_;
    std::shared_ptr<const Level> level_ = Level::flat();
    Relations relations_;
    std::list<Changes> readers_;
    std::vector<FlushObserver*> observers_;
    /// The entities that the latest mirror() added.
    Scratch<EntityId> mirrored_;
    std::array<IdRanks, 2> ranks_{};
    bool in_common_ = false;
    uint64_t version_ = 0;
    Bitset awake_;
    Scratch<Chunk*> awake_list_;
    std::vector<WorkerRequests> workers_;
    std::vector<CachedHash> hashes_;
    std::unique_ptr<Flush> flush_;
};

} // namespace lpl
