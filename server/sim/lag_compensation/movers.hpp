#pragma once

#include "sim/lag_compensation/history.hpp"
#include "world/chunks/id_map.hpp"

namespace lpl {

/// The recent past of what one can ride or hide behind: kinematic bodies, and whatever hangs from one or from
/// a rewindable entity. These movers need no trait. A mover has a history only from when it moves, turns or
/// changes its size until it has rested for as long as a ray can be rewound, so a resting mover costs a tick
/// nothing.
class MoverHistory {
public:
    struct Pose {
        WideVec3 position;
        Vec3 half_size;
        /// 1 if the body did not travel here from the pose before.
        uint32_t jumped = 0;
        /// The rotation with which the body collides.
        PackedQuat rotation;

        [[nodiscard]] bool same_place(const Pose& other) const {
            return position == other.position && half_size == other.half_size && rotation == other.rotation;
        }
    };
    static_assert(std::has_unique_object_representations_v<Pose>);

    /// Keeps `depth` ticks for at most `limit` bodies at once. The world must outlive it.
    MoverHistory(World& world, uint32_t depth, uint32_t limit);

    /// Adds the state at the end of the tick that `marked` has just recorded.
    void record(const RewindHistory& marked);
    /// Writes nothing while nothing has moved.
    void save(ByteWriter& out) const;
    /// The world and its relations must be as after this tick. A history of another depth starts anew.
    void restore(ByteReader& in, Tick tick);

    /// Whether the entity gets a history here when it moves.
    [[nodiscard]] bool is_mover(EntityView entity) const;
    [[nodiscard]] bool follows(EntityId id) const { return find(id) != nullptr; }
    /// The mover's pose at a time in 1/LPL_LAG_STEPS ticks, within the ticks that are kept. Nothing if it is
    /// not followed.
    [[nodiscard]] std::optional<Pose> pose_at(EntityId id, uint64_t time) const;
    /// Lists a box around all the poses of each mover.
    void list_trails(Scratch<Trail>& trails) const;

    [[nodiscard]] uint64_t hash(FunctionRef<bool(EntityId)> counts) const;

    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(tracks_.size()); }
    /// How often a body has moved while the history was full.
    [[nodiscard]] uint64_t refused() const { return refused_; }
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(tracks_, poses_, free_rings_, latest_, has_latest_, disturbed_);
    }

private:
    struct Track {
        EntityId id;
        Tick last_moved;
        /// Where its `depth_` poses start, which are indexed by tick.
        size_t ring;
        /// Encloses all of those poses, and perhaps a few older ones.
        Box bounds;
    };

    /// A mover as the last tick left it, which is where it was in all the ticks before it next moves.
    struct Latest {
        /// The mover's slot plus one, as the key for IdMap.
        EntityId id;
        EntityId entity = EntityId::none;
        Pose pose{};
    };

    /// Brings `latest_` up to date, and lists in `disturbed_` the earlier poses of the changed movers that
    /// have no track.
    void take_changes();
    void note(uint32_t slot);
    Track& add_track(EntityId id);
    void append(Track& track, EntityView entity, Tick tick);
    void trim(Track& track) const;
    [[nodiscard]] const Track* find(EntityId id) const;

    const World* world_;
    Changes* changes_;
    uint32_t depth_;
    uint32_t limit_;
    uint64_t refused_ = 0;
    /// In the order of ids.
    Scratch<Track> tracks_;
    Scratch<Pose> poses_;
    Scratch<size_t> free_rings_;
    IdMap<Latest> latest_;
    /// By slot.
    Bitset has_latest_;
    Scratch<Latest> disturbed_;
};

} // namespace lpl
