#pragma once

#include "replication/interest/arrival_log.hpp"
#include "replication/interest/far_entities.hpp"
#include "replication/lifetimes.hpp"
#include "replication/motion/track.hpp"

namespace lpl {

/// What all clients share of one entity. A *round* is one call of Replicator::build().
struct alignas(64) TrackedEntity {
    /// `none` if the slot is free.
    EntityId id;
    /// The round that it is up to date for.
    std::atomic<uint32_t> updated_in;
    /// See FieldStore.
    uint32_t version;
    /// The round of its last teleport, or of the last change to what decides who sees it.
    uint32_t displaced_in;
    /// The round that made each keyframe.
    std::array<uint32_t, LPL_DETAIL_COUNT> renewed_in;
    /// The version that brought its last jump or change of base.
    uint32_t events_version;
    bool has_base;
    /// It has been teleported since it was last brought up to date.
    bool has_jumped;
    /// It is no avatar and hangs from nothing, so nothing but its motion changes unless the world reports it.
    bool is_plain;
    uint64_t rules;
    /// As the world stores it. The motion has it as it is sent.
    PackedQuat rotation;
    MotionTrack motion;
    /// Where its present path began, if that is known, and the version that brought that.
    Waypoint origin;
    uint32_t origin_version;
    int32_t half_height;
    lpl_base base;
};

/// The part of replication that clients share. It finds which entities have changed near any client, and
/// makes their keyframes once for all. So a client's own work follows the changes that it sees, and not the
/// number of entities.
class Tracker {
public:
    [[nodiscard]] static Result<std::unique_ptr<Tracker>> create(Simulation& simulation,
                                                                 uint32_t view_radius_m);
    ~Tracker();

    /// Call it after each step, whether or not a round follows. See Lifetimes::end_tick().
    void end_tick(Tick tick, uint32_t interval_ticks);

    // A round is begin(), any number of watch(), check(), and then any use of the rest. The world must not
    // change meanwhile. Any worker may call all but begin() and check().

    /// Takes in what the world has reported. Clients are told that it is this tick.
    void begin(Tick tick);
    /// Has check() look at the chunks under a box.
    void watch(const Box& box, unsigned worker);
    /// Renews the keyframes from which entities in those chunks have strayed.
    void check();

    [[nodiscard]] Tick tick() const { return client_tick_; }
    /// Rounds wrap, and none is 0.
    [[nodiscard]] uint32_t round() const { return round_; }
    /// Gives a test of whether a slot may have changed after that round, for a client that has its keyframe
    /// at some detail. Unless the world has reported a change, this knows only of the watched chunks.
    [[nodiscard]] auto changed_since(uint32_t round) const {
        return [stamps = &changed_in_[0], next = round_ + 1, span = round_ + 1 - round](uint32_t slot,
                                                                                        uint32_t detail) {
            return static_cast<uint8_t>(next - stamps[slot][detail].load(std::memory_order_relaxed)) < span;
        };
    }
    [[gnu::always_inline]] void prefetch(uint32_t slot, uint32_t detail) const {
        __builtin_prefetch(&entities_[slot]);
        __builtin_prefetch(&entities_[slot].motion.keyframe(detail));
    }
    /// Brings a slot up to date, which may be free. The first caller in a round does the work.
    const TrackedEntity& update(uint32_t slot) {
        const TrackedEntity& entity = entities_[slot];
        if (entity.updated_in.load(std::memory_order_acquire) != round_) {
            update_once(slot);
        }
        return entity;
    }

    /// It has the line that the entity follows, once update() has been called for it or check() has passed
    /// it.
    [[nodiscard]] const Corridor& corridor(uint32_t slot) const { return corridors_[slot]; }

    /// Whether the slot is an avatar that has just joined on another node of a mesh. What the game there hid
    /// at the join, or hid from that player, is known here only in the next tick.
    [[nodiscard]] bool is_withheld(uint32_t slot) const {
        return std::ranges::binary_search(withheld_, slot);
    }

    [[nodiscard]] const World& world() const { return world_; }
    [[nodiscard]] const FieldStore& fields() const { return fields_; }
    [[nodiscard]] const Lifetimes& lifetimes() const { return lifetimes_; }
    [[nodiscard]] const ArrivalLog& arrivals() const { return arrivals_; }
    [[nodiscard]] const FarEntities& far_entities() const { return far_entities_; }

private:
    struct alignas(64) Worker {
        Scratch<const Chunk*> chunks;
        Scratch<uint32_t> slots;
        Scratch<uint32_t> far_slots;
        Scratch<uint32_t> rows;
        Scratch<Arrival> arrivals;
    };

    Tracker(Simulation& simulation, FieldStore fields, int64_t view_radius);

    void take_report(uint32_t slot, Worker& worker);
    void check_chunk(const Chunk& chunk, Worker& worker);
    void list_strays(const Chunk& chunk, Scratch<uint32_t>& rows) const;
    void note_fast_bodies(const Chunk& chunk, Worker& worker) const;
    void note_arrival(EntityView entity, Worker& worker) const;
    void update_once(uint32_t slot);
    /// The same as refresh(), which it leaves all but a plain body's turns and bumps to.
    [[nodiscard]] uint32_t follow_stray(EntityView entity, uint32_t slot, TrackedEntity& tracked);
    [[nodiscard]] MotionSample sample_of(EntityView entity, bool extrapolates, uint32_t rotation) const;
    /// Returns a bit for each detail whose clients have something to learn.
    [[nodiscard]] uint32_t refresh(EntityView entity, uint32_t slot, TrackedEntity& tracked);
    [[nodiscard]] uint64_t rules_of(EntityView entity) const { return rules_of_interest(world_, entity); }
    /// Sets the entity's origin, and returns whether it has jumped there.
    bool find_origin(TrackedEntity& tracked, const MotionSample& now, uint64_t rules, bool is_new,
                     bool has_leapt) const;
    void note_renewed(TrackedEntity& tracked, uint32_t details) const;
    void mark_changed(uint32_t slot, uint32_t details, uint32_t round);
    /// Those that are marked for this round.
    [[nodiscard]] uint32_t marked_details(uint32_t slot) const;

    const Simulation& simulation_;
    World& world_;
    Changes& changes_;
    FieldStore fields_;
    Lifetimes lifetimes_;
    ArrivalLog arrivals_;
    FarEntities far_entities_;
    /// A body that is faster than this, on any axis, can get well into a view between two searches.
    int32_t fast_speed_;
    uint32_t round_ = 0;
    Tick client_tick_ = 0;
    /// Its low bits.
    uint32_t tick_ = 0;

    // By slot. They lie apart because check() reads only the first, and most views only the second.
    ReservedArray<Corridor> corridors_;
    /// By detail, the low bits of a round. So an old change passes for a new one now and then, which is
    /// harmless.
    ReservedArray<std::array<std::atomic<uint8_t>, std::bit_ceil(size_t{LPL_DETAIL_COUNT})>> changed_in_;
    ReservedArray<TrackedEntity> entities_;
    /// For an entity that no client has seen: a digest of its id and rules at its last report, or 0 after a
    /// jump.
    ReservedArray<uint32_t> untracked_rules_;

    std::vector<Worker> workers_;
    Scratch<uint32_t> reported_;
    Scratch<uint32_t> withheld_;
    Scratch<const Chunk*> watched_chunks_;
    /// By chunk index: the last round that watched it.
    std::vector<uint32_t> watched_in_;
};

} // namespace lpl
