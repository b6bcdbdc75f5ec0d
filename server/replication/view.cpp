#include "replication/view.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>

namespace lpl {
namespace {

// What a snapshot's wait adds to a priority: from 36 at the edge of the view to 292 at its centre.
constexpr uint32_t edge_weight = 36;
constexpr uint32_t removal_weight = 512;
// A repeat is needed only if the last one was lost.
constexpr int repeat_shift = 3;

/// A handle is reused only once its removal is acknowledged, so that a client never holds an entity twice.
/// The spare quarter lets newcomers appear meanwhile.
constexpr uint32_t handles_for(uint32_t max_visible) {
    return max_visible + max_visible / 4 + 1;
}
static_assert(handles_for(ReplicationSettings::max_visible_limit) <= LPL_MAX_HANDLES);

bool is_at_or_after(uint32_t snapshot, uint32_t other) {
    return static_cast<int32_t>(snapshot - other) >= 0;
}

uint16_t saturating_add(uint16_t a, uint32_t b) {
    return static_cast<uint16_t>(std::min<uint32_t>(a + b, UINT16_MAX));
}

} // namespace

View::View(const ReplicationSettings& settings, const FieldStore& fields, uint32_t remembered_datagrams)
    : fields_(fields), max_handles_(handles_for(settings.max_visible)),
      handle_words_((max_handles_ + 63) / 64),
      distance_scale_(64 /
                      static_cast<float>(metres(settings.view_radius_m) * metres(settings.view_radius_m) >>
                                         2 * LPL_GRID_SHIFT)),
      in_flight_(remembered_datagrams), in_flight_handles_(remembered_datagrams * handle_words_) {
    tracked_.reserve(max_handles_);
}

void View::reset() {
    tracked_.clear();
    contended_ = true;
    oldest_in_flight_ = next_in_flight_;
}

std::vector<EntityId> View::held() const {
    // No entity has this id, so the next server only frees the handle.
    constexpr EntityId gone{UINT64_MAX};
    std::vector<EntityId> ids(tracked_.size());
    std::ranges::transform(tracked_, ids.begin(), [&](const Tracked& tracked) {
        return tracked.presence == Presence::visible   ? fields_.id(tracked.slot)
               : tracked.presence == Presence::leaving ? gone
                                                       : EntityId::none;
    });
    return ids;
}

void View::inherit(std::span<const EntityId> held, const Registry& registry) {
    LPL_ASSERT(tracked_.empty() && oldest_in_flight_ == next_in_flight_);
    for (const EntityId id : held.first(std::min<size_t>(held.size(), max_handles_))) {
        if (Tracked& tracked = tracked_.emplace_back(); id != EntityId::none) {
            tracked.slot = registry.slot_of(id);
            owe_presence(tracked, Presence::leaving);
        }
    }
}

void View::prefetch() const {
    for (const Tracked& tracked : tracked_) {
        __builtin_prefetch(&tracked, 1, 2);
    }
}

void View::acknowledge(const AckHistory& acknowledged) {
    LPL_ASSERT(next_in_flight_ - oldest_in_flight_ <= in_flight_.size());
    size_t place = oldest_in_flight_ % in_flight_.size();
    for (uint64_t number = oldest_in_flight_; number < next_in_flight_;
         ++number, place = place + 1 == in_flight_.size() ? 0 : place + 1) {
        InFlight& datagram = in_flight_[place];
        if (datagram.sequence != 0 && acknowledged.has(datagram.sequence)) {
            datagram.sequence = 0;
            Tracked* group = tracked_.data();
            for (const uint64_t word : handles_in(place)) {
                for (uint64_t bits = word; bits != 0; bits &= bits - 1) {
                    confirm(group[std::countr_zero(bits)], datagram.snapshot);
                }
                group += 64;
            }
        }
        const bool settled = datagram.sequence == 0 || acknowledged.has_passed(datagram.sequence);
        oldest_in_flight_ += number == oldest_in_flight_ && settled ? 1 : 0;
    }
}

/// The client holds this entity as it was in `snapshot`, or in a later one.
inline void View::confirm(Tracked& tracked, uint32_t snapshot) const {
    LPL_ASSERT(is_at_or_after(snapshot_, snapshot));
    if (!tracked.owes()) {
        return;
    }
    if (is_at_or_after(snapshot, tracked.changed_at)) {
        tracked.owed = 0;
        tracked.motion_bound = {};
        tracked.priority = 0;
        if (tracked.presence == Presence::leaving) {
            tracked = {};
        }
    } else if (is_at_or_after(snapshot, tracked.milestone)) {
        tracked.owed = std::exchange(tracked.owed_since_milestone, 0);
        tracked.motion_bound = std::exchange(tracked.motion_bound_since_milestone, {});
        tracked.milestone = snapshot_;
    }
}

void View::fill(Index& index) const {
    for (uint32_t handle = 0; handle < tracked_.size(); ++handle) {
        if (tracked_[handle].slot != no_index) {
            LPL_ASSERT(tracked_[handle].slot < index.size());
            index[tracked_[handle].slot] = static_cast<uint16_t>(handle);
        }
    }
}

void View::observe(std::span<const Candidate> visible, std::span<const uint32_t> owned, Index& index,
                   Scratch<uint16_t>& owed) {
    LPL_ASSERT(visible.size() < max_handles_ && tracked_.size() <= max_handles_);
    ++snapshot_;
    const bool has_secrets = fields_.owner_fields() != 0;
    uint32_t last_claimed = 0;
    for (const Candidate& candidate : visible) {
        const GridEntity& entity = *candidate.entity;
        uint32_t handle = find(entity.slot, index);
        if (handle == no_index) [[unlikely]] {
            // The last handle is kept for the avatar, which must not have to wait for one.
            const bool is_avatar = !owned.empty() && entity.slot == owned.front();
            handle = last_claimed = claim_handle(last_claimed);
            if (handle >= max_handles_ - (is_avatar ? 0 : 1)) {
                continue;
            }
            index[entity.slot] = static_cast<uint16_t>(handle);
        }
        Tracked& tracked = tracked_[handle];
        // The interest grid lists each entity once.
        LPL_ASSERT(!tracked.observed);
        follow(tracked, entity, has_secrets && std::ranges::count(owned, entity.slot) != 0);
        if (contended_ && tracked.owes()) {
            const auto eighths_squared = static_cast<uint32_t>(std::min(
                static_cast<float>(static_cast<int64_t>(candidate.distance_squared)) * distance_scale_,
                64.0F));
            const uint32_t weight =
                (edge_weight + 4 * (64 - eighths_squared)) >> (tracked.repeats ? repeat_shift : 0);
            tracked.priority = saturating_add(tracked.priority, weight);
        }
    }
    uint16_t* next = owed.resize(tracked_.size());
    uint16_t handle = 0;
    for (Tracked& tracked : tracked_) {
        if (tracked.observed) {
            tracked.observed = false;
        } else if (tracked.presence != Presence::free) {
            if (tracked.presence == Presence::visible) {
                owe_presence(tracked, Presence::leaving);
            }
            tracked.priority =
                saturating_add(tracked.priority, removal_weight >> (tracked.repeats ? repeat_shift : 0));
        }
        // A handle stays taken for as long as its removal is owed, and a free handle owes nothing.
        LPL_ASSERT(tracked.presence == Presence::visible ||
                   tracked.owes() == (tracked.presence == Presence::leaving));
        *next = handle++;
        next += tracked.owes() ? 1 : 0;
    }
    owed.resize(static_cast<size_t>(next - owed.data()));
}

/// The lowest free handle from `from` up, or max_handles_. Dense handles take one bit each on the wire.
uint32_t View::claim_handle(uint32_t from) {
    while (from < tracked_.size() && tracked_[from].presence != Presence::free) {
        ++from;
    }
    if (from == tracked_.size() && from < max_handles_) {
        tracked_.emplace_back();
    }
    return from;
}

void View::owe_presence(Tracked& tracked, Presence presence) const {
    tracked.presence = presence;
    tracked.owed = presence_part;
    tracked.owed_since_milestone = 0;
    tracked.motion_bound = tracked.motion_bound_since_milestone = {};
    tracked.milestone = tracked.changed_at = snapshot_;
    tracked.moving = tracked.repeats = false;
}

inline void View::follow(Tracked& tracked, const GridEntity& entity, bool owned) const {
    const int64_t horizontal = std::max(std::abs(entity.x - tracked.x), std::abs(entity.z - tracked.z));
    const int64_t vertical = std::abs(entity.y - tracked.y);
    const bool moved = (horizontal | vertical) != 0;
    uint64_t parts = tracked.moving && !moved ? stop_part : 0;
    if (tracked.version != entity.version || tracked.owned != owned) [[unlikely]] {
        parts |= fields_.changed_since(entity.slot, tracked.version) &
                 (owned ? UINT64_MAX : ~fields_.owner_fields());
        parts |= tracked.owned != owned ? fields_.owner_fields() : 0;
    }
    tracked.x = entity.x;
    tracked.z = entity.z;
    tracked.y = entity.y;
    tracked.slot = entity.slot;
    tracked.version = entity.version;
    tracked.owned = owned;
    tracked.moving = moved;
    tracked.observed = true;

    // A way of over 128 m is sent as a spawn.
    if (tracked.presence != Presence::visible || (parts & presence_part) != 0 ||
        std::max(tracked.motion_bound.horizontal + horizontal, tracked.motion_bound.vertical + vertical) >
            UINT16_MAX) [[unlikely]] {
        owe_presence(tracked, Presence::visible);
        return;
    }
    if (!moved && parts == 0) {
        return;
    }
    const auto add = [&](MotionBound motion_bound) {
        return MotionBound{static_cast<uint16_t>(motion_bound.horizontal + horizontal),
                           static_cast<uint16_t>(motion_bound.vertical + vertical)};
    };
    if (tracked.owes()) {
        tracked.owed_since_milestone |= parts;
        tracked.motion_bound_since_milestone = add(tracked.motion_bound_since_milestone);
    } else {
        tracked.owed_since_milestone = 0;
        tracked.motion_bound_since_milestone = {};
        tracked.milestone = snapshot_;
    }
    tracked.owed |= parts;
    tracked.motion_bound = add(tracked.motion_bound);
    // An acknowledgement of the milestone must never raise what is owed.
    LPL_ASSERT((tracked.owed_since_milestone & ~tracked.owed) == 0);
    LPL_ASSERT(tracked.motion_bound_since_milestone.horizontal <= tracked.motion_bound.horizontal &&
               tracked.motion_bound_since_milestone.vertical <= tracked.motion_bound.vertical);
    tracked.changed_at = snapshot_;
    tracked.repeats = false;
}

void View::keep_most_urgent(Scratch<uint16_t>& handles, size_t count) const {
    // The packer retries with fewer each time, and always sends one.
    LPL_ASSERT(count != 0 && count < handles.size());
    // Priorities stop at a ceiling, so ties take turns.
    const auto urgency = [&](uint16_t handle) {
        return uint32_t{tracked_[handle].priority} << 16 |
               static_cast<uint16_t>((handle + snapshot_) * 40'503);
    };
    std::ranges::nth_element(handles, handles.begin() + count, std::greater{}, urgency);
    handles.resize(count);
    std::ranges::sort(handles);
}

bool View::write_record(lpl_snapshot_writer& writer, uint16_t handle) const {
    const Tracked& tracked = tracked_[handle];
    LPL_ASSERT(tracked.owes());
    // The record's values are those of the version that the view has noted.
    LPL_ASSERT(tracked.presence != Presence::visible || tracked.version == fields_.version(tracked.slot));
    const uint64_t all_fields = (uint64_t{1} << fields_.field_count()) - 1;
    std::array<uint64_t, LPL_MAX_FIELDS> values;
    lpl_record record{handle,
                      LPL_RECORD_UPDATE,
                      lpl_move_bits(tracked.motion_bound.horizontal),
                      lpl_move_bits(tracked.motion_bound.vertical),
                      0,
                      {tracked.x, tracked.y, tracked.z},
                      tracked.owed & all_fields,
                      values.data(),
                      !tracked.moving};
    if ((tracked.owed & presence_part) != 0) {
        const bool spawns = tracked.presence == Presence::visible;
        record.kind = spawns ? LPL_RECORD_SPAWN : LPL_RECORD_REMOVE;
        record.fields = spawns ? all_fields : 0;
        record.id = spawns ? static_cast<uint64_t>(fields_.id(tracked.slot)) : 0;
    }
    for (uint64_t bits = record.fields; bits != 0; bits &= bits - 1) {
        const auto field = static_cast<uint32_t>(std::countr_zero(bits));
        values[field] = tracked.owned || (fields_.owner_fields() >> field & 1) == 0
                            ? fields_.code(tracked.slot, field)
                            : 0;
    }
    return lpl_snapshot_put(&writer, &record);
}

size_t View::write(lpl_snapshot_writer& writer, std::span<const uint16_t> handles) const {
    std::array<lpl_move, 64> moves;
    for (size_t written = 0; written < handles.size();) {
        size_t count = 0;
        for (const uint16_t handle :
             handles.subspan(written, std::min(moves.size(), handles.size() - written))) {
            const Tracked& tracked = tracked_[handle];
            if ((tracked.owed & ~stop_part) != 0 || !tracked.moving) {
                break;
            }
            moves[count++] = {handle,
                              lpl_move_bits(tracked.motion_bound.horizontal),
                              lpl_move_bits(tracked.motion_bound.vertical),
                              {static_cast<uint32_t>(tracked.x), static_cast<uint32_t>(tracked.y),
                               static_cast<uint32_t>(tracked.z)}};
        }
        const size_t put = count != 0 ? lpl_snapshot_put_moves(&writer, moves.data(), count)
                                      : write_record(writer, handles[written]);
        written += put;
        if (put < std::max<size_t>(count, 1)) {
            return written;
        }
    }
    return handles.size();
}

uint32_t View::note_sent(uint64_t sequence, std::span<const uint16_t> handles) {
    LPL_ASSERT(sequence != 0);
    LPL_ASSERT(std::ranges::adjacent_find(handles, std::greater_equal{}) == handles.end());
    if (handles.empty()) {
        return 0;
    }
    oldest_in_flight_ += next_in_flight_ - oldest_in_flight_ == in_flight_.size() ? 1 : 0;
    const size_t place = next_in_flight_++ % in_flight_.size();
    in_flight_[place] = {sequence, snapshot_};
    const std::span<uint64_t> words = handles_in(place);
    std::ranges::fill(words, 0);
    uint32_t updates = 0;
    // Handles rise, so a word is gathered in a register and need not be read back.
    size_t word = 0;
    uint64_t bits = 0;
    for (const uint16_t handle : handles) {
        bits = (std::exchange(word, handle / 64) == handle / 64U ? bits : 0) | uint64_t{1} << (handle % 64);
        words[word] = bits;
        Tracked& tracked = tracked_[handle];
        tracked.priority = 0;
        tracked.repeats = true;
        updates += tracked.presence == Presence::visible ? 1 : 0;
    }
    return updates;
}

size_t View::memory_bytes() const {
    return tracked_.capacity() * sizeof(Tracked) + in_flight_.size() * sizeof(InFlight) +
           in_flight_handles_.size() * sizeof(uint64_t);
}

} // namespace lpl
