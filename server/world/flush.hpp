#pragma once

#include "world/world.hpp"

namespace lpl {

/// The one place where entities are created, removed, edited and moved between chunks. It plans on one
/// thread, in the order of the commands, and moves rows in parallel, a chunk to a job.
class Flush {
public:
    explicit Flush(World& world) : world_(world) {
        // Takes its memory now, since the first use may come in an otherwise steady tick.
        displaced_.resize(1);
        displaced_.clear();
    }

    void run(Tick tick);
    void load(std::span<const PlacedBody> bodies);
    /// The next three do the work of World's functions of the same names.
    [[nodiscard]] bool restore(std::span<const ChunkCoord> emptied, std::span<const Rows* const> rows);
    void take_out(std::span<const EntityId> ids);
    [[nodiscard]] bool mirror(std::span<const ForeignRows> rows, std::span<const uint32_t> kept,
                              const Relations& relations, Scratch<EntityId>& added);
    /// The next tick gives its ids anew, even if it is being resimulated.
    void forget_ids() { ids_given_ = {}; }
    [[nodiscard]] uint32_t ids_given(Tick tick, bool in_common) const {
        return tick == id_tick_ ? ids_given_[in_common ? 1 : 0] : 0;
    }

    [[nodiscard]] std::span<const Spawned> spawned() const { return spawned_; }
    [[nodiscard]] std::span<const EntityId> despawned() const { return despawned_; }
    [[nodiscard]] std::span<const EntityId> displaced() const { return displaced_; }
    [[nodiscard]] size_t memory_bytes() const;

private:
    /// An entity on its way into a chunk: from a definition, or else from its old row.
    struct Arrival {
        uint32_t chunk;
        uint32_t slot;
        WideVec3 position;
        const BodyDef* body;
        EntityView from;
    };

    struct Departure {
        uint32_t chunk;
        uint32_t row;
    };

    struct Teleport {
        EntityId id;
        WideVec3 position;
    };

    // edits.cpp: what each command means. False refuses it as invalid.
    void apply(const Command& command, Tick tick);
    void spawn(const Issuer& issuer, const BodyDef& body, Tick tick);
    bool apply(EntityRow entity, const edit::Despawn& edit);
    bool apply(EntityRow entity, const edit::Teleport& edit);
    bool apply(EntityRow entity, const edit::Resize& edit);
    bool apply(EntityRow entity, const edit::SetVelocity& edit);
    bool apply(EntityRow entity, const edit::Impulse& edit);
    bool apply(EntityRow entity, const edit::Force& edit);
    bool apply(EntityRow entity, const edit::Drive& edit);
    bool apply(EntityRow entity, const edit::Coast& edit);
    bool apply(EntityRow entity, const edit::SetDamping& edit);
    bool apply(EntityRow entity, const edit::SetGravityScale& edit);
    bool apply(EntityRow entity, const edit::KnockBack& edit);
    bool apply(EntityRow entity, const edit::SetControlPartner& edit);
    bool apply(EntityRow entity, const edit::SetLayers& edit);
    bool apply(EntityRow entity, const edit::Rename& edit);
    bool apply(EntityRow entity, const edit::Attach& edit);
    bool apply(EntityRow entity, const edit::Detach& edit);
    bool apply(EntityRow entity, const edit::SetValue& edit);
    /// The entity must exist and have a row.
    [[nodiscard]] EntityRow row_of(EntityId id) { return world_.at(world_.registry_.slot_of(id)); }
    [[nodiscard]] bool has_row(EntityId id) const;
    /// Marks an entity as edited, and wakes it.
    void rouse(EntityRow entity);

    // restore.cpp: rows that come and go as they are.
    [[nodiscard]] uint32_t slot_of(const Chunk& copy, uint32_t row) const;
    void empty(Chunk& chunk);
    [[nodiscard]] bool put_in(const Chunk& copy);
    void unrelate(EntityView entity);
    void drop(EntityView entity);

    // mirror.cpp: the copies of other nodes' entities.
    struct Match {
        uint32_t from;
        uint32_t to;
    };
    [[nodiscard]] bool match(Chunk& copy);
    void overwrite(const Chunk& copy, Chunk& chunk);
    [[nodiscard]] bool bring_in(Chunk& copy, Scratch<EntityId>& added);

    // flush.cpp: where rows go.
    void prepare();
    void add(EntityId id, const BodyDef& body);
    void finish();
    void plan_move(uint32_t slot, WideVec3 position);
    void plan_children(EntityView parent, WideVec3 position);
    void plan_moves();
    void move_rows();
    void reindex(uint32_t slot);
    void wake_disturbed();
    void disturb_above(EntityView entity);
    void settle_rows();
    void review_chunks();
    /// For assertions, once rows have moved and before review_chunks() forgets which chunks changed.
    [[nodiscard]] bool changed_chunks_agree_with_registry() const;
    /// For assertions: no move has lost or doubled a row. It visits every chunk.
    [[nodiscard]] bool has_one_row_per_entity() const;
    [[nodiscard]] uint32_t chunk_for(WideVec3 position);

    [[nodiscard]] static uint32_t chunk_of(const Arrival& arrival) { return arrival.chunk; }
    [[nodiscard]] static uint32_t chunk_of(Departure departure) { return departure.chunk; }
    [[nodiscard]] uint32_t chunk_of(uint32_t slot) const { return world_.registry_[slot].chunk; }
    template <class Item, class Job>
    void for_each_chunk_run(Scratch<Item>& items, Job job);

    World& world_;
    Tick id_tick_ = 0;
    /// How many ids `id_tick_` has taken from the world's own ranks, and from the common ones.
    std::array<uint32_t, 2> ids_given_{};
    Scratch<Spawned> spawned_;
    Scratch<EntityId> despawned_;
    Scratch<EntityId> displaced_;
    Scratch<uint32_t> settling_;

    Bitset changed_slots_;
    Bitset placed_slots_;
    Bitset changed_chunks_;
    /// Entities that changed in a way that moves nothing, and so must wake nothing.
    Scratch<EntityId> relabelled_;
    Scratch<Teleport> teleports_;
    Scratch<Arrival> arrivals_;
    Scratch<Departure> departures_;
    Scratch<uint32_t> run_starts_;
    /// Sleepers that touch one of these boxes wake.
    Scratch<Box> disturbed_;
    Scratch<uint32_t> woken_;
    Scratch<Match> matches_;
};

} // namespace lpl
