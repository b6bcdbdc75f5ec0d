#pragma once

// Who may see what. The rules are columns of ColumnGroup::sight, so they are saved, hashed, rolled back and
// handed over with their entity. docs/visibility.md describes them.

#include "core/maths/random.hpp"
#include "world/blobs/blob_pool.hpp"
#include "world/world.hpp"

#include <cstring>

namespace lpl {

namespace limits {
/// For an entity's view distance and a player's view radius.
inline constexpr int32_t max_view_distance = metres(4'096);
inline constexpr int32_t min_view_priority = LPL_FIXED_ONE / 256;
inline constexpr int32_t max_view_priority = LPL_FIXED_ONE * 256;
} // namespace limits

/// A set of players or of groups, read from a blob that holds their ids in rising order.
class IdSet {
public:
    /// As many as fill a blob.
    static constexpr size_t max_size = 8192;

    IdSet() = default;
    /// The bytes must outlive it.
    explicit IdSet(std::span<const uint8_t> blob) : blob_(blob) {}

    [[nodiscard]] size_t size() const { return blob_.size() / sizeof(uint64_t); }
    [[nodiscard]] uint64_t operator[](size_t index) const {
        LPL_ASSERT(index < size());
        uint64_t id = 0;
        std::memcpy(&id, blob_.data() + index * sizeof id, sizeof id);
        return id;
    }
    /// How many members are below `id`.
    [[nodiscard]] size_t rank_of(uint64_t id) const;
    [[nodiscard]] bool contains(uint64_t id) const {
        const size_t rank = rank_of(id);
        return rank < size() && (*this)[rank] == id;
    }
    [[nodiscard]] bool intersects(const IdSet& other) const;
    /// The blob of this set without `id` if that is a member, and otherwise with it. There must be room.
    [[nodiscard]] BlobId toggled(BlobPool& blobs, uint64_t id) const;

private:
    std::span<const uint8_t> blob_;
};

/// Whether the entity itself is hidden from anyone. What it is attached to may be, even if it is not.
[[nodiscard]] inline bool has_hiding_rules(EntityView entity) {
    return entity.chunk->has(ColumnGroup::sight) &&
           (entity[column::shown_only_to] | entity[column::hidden_from_players] |
            entity[column::hidden_from_groups]) != 0;
}

/// Differs whenever the entity's own rules do: hiding, view distance and priority. 0 if it has none.
[[nodiscard]] inline uint64_t sight_stamp(EntityView entity) {
    if (!entity.chunk->has(ColumnGroup::sight)) [[likely]] {
        return 0;
    }
    const uint64_t numbers = uint64_t{static_cast<uint32_t>(entity[column::view_distance])} << 32 |
                             static_cast<uint32_t>(entity[column::view_priority]);
    if (numbers == 0 && !has_hiding_rules(entity)) {
        return 0;
    }
    uint64_t stamp = mix64(numbers + 1);
    for (const uint64_t rule : {entity[column::shown_only_to], entity[column::hidden_from_players],
                                entity[column::hidden_from_groups]}) {
        stamp = mix64(stamp + rule);
    }
    return stamp | 1U;
}

/// Whether the view distance, the priority and the view radius are within their limits.
[[nodiscard]] bool has_valid_view_numbers(EntityView entity);

/// How far the player of this avatar sees, in Q.16 metres. `usual` applies unless the game has set a radius,
/// and to a spectator, whose `avatar` is false.
[[nodiscard]] inline int64_t view_radius_of(EntityView avatar, int64_t usual) {
    const int32_t own = avatar ? avatar.value(column::view_radius) : 0;
    return own != 0 ? own : usual;
}

/// What one client may see. It only reads, so any worker may use it, and it is valid until the world next
/// changes.
class Viewer {
public:
    /// `avatar_slot` is `no_index` for a spectator, who is in no group.
    Viewer(const World& world, PlayerId player, uint32_t avatar_slot);

    /// False if the entity, or what it is attached to, is hidden from this client. Never false for the
    /// client's own avatar, whose children therefore count only by their own rules.
    [[nodiscard]] bool may_see(EntityView entity) const {
        if (!has_hiding_rules(entity) && (entity[column::traits] & trait::attached) == 0) [[likely]] {
            return true;
        }
        return may_see_by_rules(entity);
    }
    [[nodiscard]] PlayerId player() const { return player_; }
    /// Nobody is in group 0.
    [[nodiscard]] bool in_group(uint64_t group) const { return groups_.contains(group); }
    /// In Q.16 metres. 0 means `replication.view_radius`.
    [[nodiscard]] int64_t view_radius() const { return view_radius_; }
    /// Differs whenever the groups or the radius do. 0 if the client has neither.
    [[nodiscard]] uint64_t stamp() const { return stamp_; }

private:
    [[nodiscard]] bool may_see_by_rules(EntityView entity) const;
    [[nodiscard]] bool is_excluded_by(EntityView entity) const;

    const World* world_;
    PlayerId player_;
    uint32_t avatar_slot_;
    int32_t view_radius_ = 0;
    IdSet groups_;
    uint64_t stamp_ = 0;
};

} // namespace lpl
