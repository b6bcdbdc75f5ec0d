#pragma once

#include "sim/lag_compensation/index.hpp"
#include "world/world.hpp"

#include <array>
#include <optional>

namespace lpl {

/// Where each rewindable entity was at the end of each of the last few ticks.
///
/// Its state is two arrays of plain records in the order of ids, and two numbers. It holds no slot, chunk or
/// pointer, so a copy of it fits any world that has the same entities.
class RewindHistory {
public:
    /// Keeps `depth` ticks for at most `limit` entities, starting with those in the world, as of tick 0.
    [[nodiscard]] static Result<RewindHistory> create(const World& world, uint32_t depth, uint32_t limit);

    /// These two go around each flush that may apply commands. They find the entities that it spawned,
    /// despawned and teleported. In a world with no attachments, they visit the tracks only after a removal.
    void before_flush(const World& world);
    void after_flush(const World& world);
    /// These two go around World::mirror(), whose small corrections are no teleports.
    void before_mirror(const World& world);
    void after_mirror(const World& world, std::span<const EntityId> added);
    /// Adds the state at the end of the next tick.
    void record(const World& world);
    /// Starts to follow the rewindable ones among entities that are back in the world, as if just spawned.
    void adopt(const World& world, std::span<const EntityId> added);

    void save(ByteWriter& out) const;
    /// The world must be as after this tick. A history of another depth starts anew.
    void restore(ByteReader& in, const World& world, Tick tick);

    [[nodiscard]] Tick newest_tick() const { return newest_tick_; }
    [[nodiscard]] bool follows(EntityId id) const { return find(id) != nullptr; }
    /// The entity's box at a time in 1/LPL_LAG_STEPS ticks, which must lie within the ticks that are kept.
    /// Nothing if the entity is not followed, or had not yet spawned.
    [[nodiscard]] std::optional<Box> box_at(EntityId id, uint64_t time) const;

    /// Lists boxes that together hold all that box_at() can give. A teleport starts a new box, so that no box
    /// spans the gap. Call it after each record().
    void list_trails(Scratch<Trail>& trails);

    [[nodiscard]] uint32_t size() const { return static_cast<uint32_t>(tracks_.size()); }
    /// Entities that spawned while the history was full.
    [[nodiscard]] uint64_t refused() const { return refused_; }
    [[nodiscard]] uint64_t hash(FunctionRef<bool(EntityId)> counts = [](EntityId) { return true; }) const;
    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(tracks_, samples_, watches_); }

private:
    struct Track {
        EntityId id;
        /// The tick of the entity's first sample, which may still be to come.
        Tick first_tick;
    };

    struct Sample {
        WideVec3 position;
        Vec3 half_size;
        /// 1 if the entity did not travel here from the sample before.
        uint32_t jumped;
    };
    static_assert(std::has_unique_object_representations_v<Sample>);

    /// Centres and sizes are bounded apart, since a box between two ticks has the size of only one.
    struct SweptBounds {
        Box centres;
        WideVec3 half_size;

        void add(const Sample& sample);
        [[nodiscard]] Box bounds() const { return {centres.min - half_size, centres.max + half_size}; }
    };

    /// Working data beside a track, which is neither saved nor hashed.
    struct Watch {
        /// As of before_mirror().
        WideVec3 position;
        /// These two are as of before_flush(), if the world had links.
        uint64_t footing;
        bool was_attached;
        /// Where the entity was last found, which saves a look-up if it is still there.
        uint32_t slot;
        /// Since the latest sample.
        bool jumped;
        /// Whether `swept` holds all the samples kept, and perhaps a few older ones.
        bool swept_is_whole;
        SweptBounds swept;
    };

    RewindHistory(uint32_t depth, uint32_t limit) : depth_(depth), limit_(limit) {}
    void follow(EntityId id, Tick first_tick);
    /// The entity of the track at this index. False if it is gone.
    [[nodiscard]] EntityView entity_at(const World& world, size_t index);
    void drop_tracks_of_removed(const World& world);
    void list_if_rewindable(EntityView entity);
    /// Follows the entities in `listed_` from the next tick on. At the limit the highest ids are refused.
    void follow_listed();
    void write_samples(const World& world);
    void list_from_samples(const Track& track, Watch& watch, Scratch<Trail>& trails) const;
    [[nodiscard]] const Track* find(EntityId id) const;
    [[nodiscard]] const Sample* ring_of(const Track& track) const;
    [[nodiscard]] Tick sample_count(const Track& track) const;
    template <class Visit>
    void for_each_sample(const Track& track, Visit visit) const;
    /// The sum of the hashes of tracks that have equally many samples.
    template <size_t lanes>
    [[nodiscard]] uint64_t hash_tracks(const std::array<const Track*, lanes>& tracks) const;

    uint32_t depth_;
    uint32_t limit_;
    Tick newest_tick_ = 0;
    uint64_t refused_ = 0;
    /// These two are of the world at before_flush().
    uint32_t entity_count_ = 0;
    bool had_links_ = false;
    Scratch<Track> tracks_;
    /// A ring of `depth_` for each track, indexed by tick.
    Scratch<Sample> samples_;
    Scratch<Watch> watches_;
    Scratch<EntityId> listed_;
};

} // namespace lpl
