#include "replication/view.hpp"

#include "core/random.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>
#include <utility>

namespace lpl {
namespace {

constexpr uint16_t empty_bucket = UINT16_MAX;
/// A longer way does not fit a move, and is sent as a spawn.
constexpr int64_t max_reach = (int64_t{1} << (LPL_MAX_MOVE_BITS - 1)) - 1;

/// An acknowledgement counts if it comes within this many snapshots of full length: two seconds' worth. The
/// floor is for low rates, at which keep-alives take most of the sequences.
constexpr uint32_t remembered_snapshots(uint32_t snapshot_rate) {
    return std::max(2 * snapshot_rate, 32U);
}

/// A handle is reused only once its removal is acknowledged, so that a client never holds an entity twice.
/// The spare quarter lets newcomers appear meanwhile.
constexpr uint32_t handles_for(uint32_t max_visible) {
    return max_visible + max_visible / 4 + 1;
}
static_assert(handles_for(ReplicationSettings::max_visible_limit) <= LPL_MAX_HANDLES);

bool is_at_or_after(uint32_t snapshot, uint32_t other) {
    return static_cast<int32_t>(snapshot - other) >= 0;
}

unsigned differing_fields(const lpl_replica& a, const lpl_replica& b) {
    return (std::memcmp(a.half_size_q16, b.half_size_q16, sizeof a.half_size_q16) != 0 ? LPL_FIELD_SIZE : 0) |
           (a.rotation != b.rotation ? LPL_FIELD_ROTATION : 0) |
           (a.health != b.health ? LPL_FIELD_HEALTH : 0);
}

} // namespace

View::View(const ReplicationSettings& settings)
    : max_handles_(handles_for(settings.max_visible)), max_datagrams_(settings.max_datagrams_per_snapshot),
      in_flight_(std::bit_ceil(remembered_snapshots(settings.snapshot_rate) * max_datagrams_)) {
    tracked_.reserve(max_handles_);
}

View::Scratch View::make_scratch(const ReplicationSettings& settings) {
    return Scratch(std::bit_ceil(3 * handles_for(settings.max_visible)));
}

void View::reset() {
    tracked_.clear();
    std::ranges::fill(in_flight_, InFlight{});
    resume_handle_ = 0;
}

void View::acknowledge(const lpl_window& acknowledged) {
    for (uint64_t seen = acknowledged.seen; seen != 0; seen &= seen - 1) {
        const uint64_t sequence = acknowledged.newest - static_cast<uint64_t>(std::countr_zero(seen));
        InFlight& datagram = in_flight_[sequence & (in_flight_.size() - 1)];
        if (datagram.sequence == sequence) {
            for (uint32_t handle = datagram.first; handle < datagram.end; ++handle) {
                confirm(tracked_[handle], datagram.snapshot);
            }
            datagram = {};
        }
    }
}

void View::observe(std::span<const lpl_replica> visible, uint64_t avatar_id, Scratch& scratch) {
    ++snapshot_;
    std::ranges::fill(scratch, empty_bucket);
    for (uint32_t handle = 0; handle < tracked_.size(); ++handle) {
        if (tracked_[handle].presence != Presence::free) {
            bucket_of(tracked_[handle].latest.id, scratch) = static_cast<uint16_t>(handle);
        }
    }
    avatar_handle_ = LPL_NO_HANDLE;
    uint32_t last_claimed = 0;
    for (const lpl_replica& replica : visible) {
        uint32_t handle = bucket_of(replica.id, scratch);
        if (handle == empty_bucket) {
            handle = last_claimed = claim_handle(last_claimed);
            if (handle == max_handles_) {
                continue;
            }
        }
        Tracked& tracked = tracked_[handle];
        if (tracked.presence == Presence::visible) {
            follow(tracked, replica);
        } else {
            spawn(tracked, replica);
        }
        tracked.sighted = true;
        avatar_handle_ = replica.id == avatar_id ? handle : avatar_handle_;
    }
    for (Tracked& tracked : tracked_) {
        if (!std::exchange(tracked.sighted, false) && tracked.presence == Presence::visible) {
            tracked.presence = Presence::leaving;
            mark(tracked, presence_part);
        }
    }
}

View::Written View::write(lpl_snapshot_header header, Emit emit) {
    header.avatar_handle = avatar_handle_;
    Written written;
    // Starts where a truncated snapshot stopped and wraps around, so that no handle starves.
    uint32_t wrap_end = resume_handle_;
    uint32_t next = resume_handle_;
    auto end = static_cast<uint32_t>(tracked_.size());
    for (uint32_t datagram = 0; datagram < max_datagrams_; ++datagram) {
        next = write_datagram(header, next, end, emit, written);
        if (next == end) {
            next = 0;
            end = std::exchange(wrap_end, 0);
            if (end == 0) {
                break;
            }
        }
    }
    resume_handle_ = next;
    written.truncated = end != 0;
    return written;
}

/// The bucket that holds the id's handle, or the empty one where it would go.
uint16_t& View::bucket_of(uint64_t id, Scratch& scratch) const {
    const size_t mask = scratch.size() - 1;
    size_t bucket = mix64(id) & mask;
    while (scratch[bucket] != empty_bucket && tracked_[scratch[bucket]].latest.id != id) {
        bucket = (bucket + 1) & mask;
    }
    return scratch[bucket];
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

void View::mark(Tracked& tracked, unsigned parts) const {
    tracked.dirty_parts |= static_cast<uint8_t>(parts);
    for (; parts != 0; parts &= parts - 1) {
        tracked.changed_at[static_cast<size_t>(std::countr_zero(parts))] = snapshot_;
    }
}

void View::spawn(Tracked& tracked, const lpl_replica& replica) const {
    tracked = {};
    tracked.latest = replica;
    tracked.presence = Presence::visible;
    mark(tracked, presence_part);
}

void View::follow(Tracked& tracked, const lpl_replica& replica) const {
    const auto step = [&](int axis) {
        return std::abs(replica.position[axis] - tracked.latest.position[axis]);
    };
    const int64_t horizontal = std::max(step(0), step(2));
    const int64_t vertical = step(1);
    if (std::max(tracked.reach.horizontal + horizontal, tracked.reach.vertical + vertical) > max_reach) {
        spawn(tracked, replica);
        return;
    }
    if ((horizontal | vertical) != 0) {
        if (tracked.reach.any()) {
            tracked.reach_since_milestone.horizontal += static_cast<uint32_t>(horizontal);
            tracked.reach_since_milestone.vertical += static_cast<uint32_t>(vertical);
        } else {
            tracked.reach_since_milestone = {};
            tracked.milestone = snapshot_;
        }
        tracked.reach.horizontal += static_cast<uint32_t>(horizontal);
        tracked.reach.vertical += static_cast<uint32_t>(vertical);
        tracked.moved_at = snapshot_;
    }
    mark(tracked, differing_fields(tracked.latest, replica));
    tracked.latest = replica;
}

/// The client holds this entity as it was in `snapshot`, or in a later one.
void View::confirm(Tracked& tracked, uint32_t snapshot) const {
    for (unsigned parts = tracked.dirty_parts; parts != 0; parts &= parts - 1) {
        const auto part = static_cast<unsigned>(std::countr_zero(parts));
        if (is_at_or_after(snapshot, tracked.changed_at[part])) {
            tracked.dirty_parts &= static_cast<uint8_t>(~(1U << part));
        }
    }
    if (tracked.presence == Presence::leaving && (tracked.dirty_parts & presence_part) == 0) {
        tracked = {};
    } else if (!tracked.reach.any() || is_at_or_after(snapshot, tracked.moved_at)) {
        tracked.reach = {};
    } else if (is_at_or_after(snapshot, tracked.milestone)) {
        tracked.reach = std::exchange(tracked.reach_since_milestone, {});
        tracked.milestone = snapshot_;
    }
}

/// Returns the first handle that did not fit, or `end`.
uint32_t View::write_datagram(const lpl_snapshot_header& header, uint32_t first, uint32_t end, Emit emit,
                              Written& written) {
    std::array<uint8_t, LPL_WIRE_MAX_PAYLOAD_BYTES> section;
    lpl_snapshot_writer writer;
    lpl_snapshot_begin(&writer, section.data(), section.size(), &header);
    uint32_t handle = first;
    for (; handle < end; ++handle) {
        const Tracked& tracked = tracked_[handle];
        if (tracked.dirty_parts == 0 && !tracked.reach.any()) {
            continue;
        }
        lpl_record record{};
        record.handle = handle;
        if ((tracked.dirty_parts & presence_part) != 0) {
            record.kind = tracked.presence == Presence::visible ? LPL_RECORD_SPAWN : LPL_RECORD_REMOVE;
        } else {
            record.kind = LPL_RECORD_UPDATE;
            record.fields = tracked.dirty_parts;
            record.horizontal_bits = lpl_move_bits(tracked.reach.horizontal);
            record.vertical_bits = lpl_move_bits(tracked.reach.vertical);
        }
        if (!lpl_snapshot_put(&writer, &record, &tracked.latest)) {
            break;
        }
        written.entity_updates += record.kind != LPL_RECORD_REMOVE ? 1 : 0;
    }
    const uint64_t sequence = emit({section.data(), lpl_snapshot_finish(&writer)});
    in_flight_[sequence & (in_flight_.size() - 1)] = {sequence, snapshot_, static_cast<uint16_t>(first),
                                                      static_cast<uint16_t>(handle)};
    return handle;
}

} // namespace lpl
