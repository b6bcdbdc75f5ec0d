#include "replication/view.hpp"

#include "core/host/clock.hpp"

#include <algorithm>
#include <functional>

namespace lpl {
namespace {

constexpr uint16_t removal_weight = 1024;
// A spare keyframe is needed only if the first was lost.
constexpr int spare_shift = 4;
// For this long after a loss, the keyframes of avatars and of what is near go twice.
constexpr uint64_t lossy_ns = 10 * ns_per_second;

bool is_after(uint32_t number, uint32_t other) {
    return static_cast<int32_t>(number - other) > 0;
}

uint64_t stamp_of(std::span<const uint32_t> slots) {
    uint64_t stamp = 0;
    for (const uint32_t slot : slots) {
        stamp = mix64(stamp + slot + 1);
    }
    return stamp;
}

} // namespace

// The spare quarter lets newcomers appear while the handles of those that have left are not yet free.
View::View(const ReplicationSettings& settings, Tracker& tracker, const DataSource& data)
    : tracker_(tracker),
      max_handles_(std::min<uint32_t>(Interest::most_entities(settings) * 5 / 4, LPL_MAX_HANDLES)),
      data_(data) {
    LPL_CHECK(Interest::most_entities(settings) < max_handles_);
}

void View::grow(size_t handles) {
    // By a quarter, since thousands of views would each waste what doubling leaves unused.
    if (handles > replicas_.capacity()) {
        replicas_.reserve(handles + handles / 4 + 32);
        slots_.reserve(replicas_.capacity());
    }
    replicas_.resize(handles);
    slots_.resize(handles, no_index);
    for (HandleSet* set : {&owing_, &polled_, &leaving_}) {
        set->resize(handles);
    }
}

void View::reset(std::span<const EntityId> held) {
    grow(0);
    sent_.clear();
    last_sequence_ = lossy_until_ns_ = 0;
    data_.reset(!held.empty());
    grow(std::min<size_t>(held.size(), LPL_MAX_HANDLES));
    for (uint32_t handle = 0; handle < replicas_.size(); ++handle) {
        if (held[handle] != EntityId::none) {
            replicas_[handle].id = held[handle];
            set_presence(handle, Presence::leaving);
        }
    }
}

std::vector<EntityId> View::held() const {
    std::vector<EntityId> ids(replicas_.size());
    std::ranges::transform(replicas_, ids.begin(), &Replica::id);
    return ids;
}

void View::prefetch() const {
    for (size_t handle = 0; handle < slots_.size(); handle += 64 / sizeof(uint32_t)) {
        __builtin_prefetch(&slots_[handle]);
    }
}

void View::set_presence(uint32_t handle, Presence presence) {
    Replica& replica = replicas_[handle];
    replica.presence = presence;
    replica.since_sequence = static_cast<uint32_t>(last_sequence_);
    replica.keyframe = Keyframe::owed;
    replica.owes_fields = false;
    owing_.assign(handle, true);
    leaving_.assign(handle, presence == Presence::leaving);
    if (presence == Presence::leaving) {
        replica.weight = removal_weight;
        slots_[handle] = no_index;
        polled_.assign(handle, false);
        data_.forget(handle);
    }
}

void View::settle(const Feedback& feedback) {
    sent_.settle(feedback.acknowledged, feedback.newest_acknowledged, feedback.now_ns, feedback.timeout_ns,
                 [&](const SentRecord& record, uint64_t sequence, bool arrived) {
                     lossy_until_ns_ = arrived ? lossy_until_ns_ : feedback.now_ns + lossy_ns;
                     // Most records are keyframes that arrived, which leaves nothing to do.
                     if (!arrived || record.kind != LPL_RECORD_KEYFRAME || owing_.contains(record.handle)) {
                         judge(record, sequence, arrived);
                     }
                 });
}

void View::judge(const SentRecord& record, uint64_t sequence, bool arrived) {
    Replica& replica = replicas_[record.handle];
    const auto number = static_cast<uint32_t>(sequence);
    // A present entity's handle has not changed hands since its spawn, however long ago that was.
    if (replica.presence == Presence::free ||
        (!is_after(number, replica.since_sequence) && replica.since_sequence - number < UINT16_MAX)) {
        return;
    }
    const auto kind = static_cast<lpl_record_kind>(record.kind);
    LPL_ASSERT((kind == LPL_RECORD_REMOVE) == (replica.presence == Presence::leaving));
    const bool is_latest = kind != LPL_RECORD_FIELDS && number == replica.keyframe_sequence;
    if (!arrived) {
        replica.keyframe = is_latest ? Keyframe::owed : replica.keyframe;
        replica.owes_fields =
            replica.owes_fields || (lpl_record_has_fields(kind) && record.version == replica.version &&
                                    replica.version != replica.acknowledged_version);
        owing_.assign(record.handle, true);
        return;
    }
    if (kind == LPL_RECORD_REMOVE) {
        replica = {};
        leaving_.assign(record.handle, false);
        return;
    }
    if (replica.presence == Presence::entering) {
        LPL_ASSERT(kind == LPL_RECORD_SPAWN);
        replica.presence = Presence::present;
        replica.acknowledged_version = record.version;
    } else if (lpl_record_has_fields(kind) && is_after(record.version, replica.acknowledged_version)) {
        replica.acknowledged_version = record.version;
    }
    if (is_latest && replica.keyframe == Keyframe::spare) {
        replica.keyframe = Keyframe::sent;
    }
}

bool View::find_changes(const Viewer& viewer, std::span<const uint32_t> owned, Scratch<uint16_t>& scratch) {
    const uint32_t since = std::exchange(last_round_, tracker_.round());
    const bool has_other_groups = std::exchange(viewer_stamp_, viewer.stamp()) != viewer.stamp();
    const uint64_t owned_stamp = stamp_of(owned);
    const bool has_other_rights = std::exchange(owned_stamp_, owned_stamp) != owned_stamp || has_other_groups;

    uint16_t* const changed = scratch.resize(slots_.size() + 1);
    size_t count = 0;
    for (uint32_t handle = 0; handle < slots_.size(); ++handle) {
        const uint32_t slot = slots_[handle];
        const bool is_used = slot != no_index;
        changed[count] = static_cast<uint16_t>(handle);
        // Which ones have changed is no pattern that a branch predictor could learn.
        count += size_t{is_used} &
                 (size_t{tracker_.changed_since(is_used ? slot : 0, since)} | size_t{has_other_rights});
    }
    scratch.resize(count);
    polled_.for_each([&](uint16_t handle) { scratch.push_back(handle); });
    for (const uint16_t handle : scratch) {
        tracker_.prefetch(slots_[handle]);
        __builtin_prefetch(&replicas_[handle], 1);
    }

    bool is_displaced = has_other_rights;
    for (const uint16_t handle : scratch) {
        // A polled handle can be listed twice.
        if (slots_[handle] == no_index) {
            continue;
        }
        const TrackedEntity& entity = tracker_.update(slots_[handle]);
        if (entity.id != replicas_[handle].id) {
            set_presence(handle, Presence::leaving);
            continue;
        }
        is_displaced = is_displaced || tracker_.round() - entity.displaced_in < tracker_.round() - since;
        follow(handle, entity, viewer, owned);
    }
    return is_displaced;
}

inline void View::follow(uint16_t handle, const TrackedEntity& entity, const Viewer& viewer,
                         std::span<const uint32_t> owned) {
    Replica& replica = replicas_[handle];
    const uint32_t slot = slots_[handle];
    const FieldStore& fields = tracker_.fields();
    // A coarser keyframe says nothing of how long a finer one holds, so the client's own is followed to its
    // end.
    if (entity.renewed_in[replica.sent_detail] != replica.keyframe_round) {
        replica.keyframe = Keyframe::owed;
    }
    const uint64_t access = fields.has_restricted_fields()
                                ? fields.access(slot, viewer, std::ranges::count(owned, slot) != 0)
                                : 0;
    const bool has_other_access = std::exchange(replica.access, access) != access;
    if (has_other_access) {
        set_presence(handle, Presence::entering);
    }
    if (std::exchange(replica.version, entity.version) != entity.version || has_other_access) {
        replica.owes_fields = true;
        if (fields.has_bytes(slot)) {
            data_.follow(handle, slot, access);
        }
    }
    owing_.assign(handle, replica.owes());
}

bool View::show(std::span<const Candidate> candidates, const Viewer& viewer,
                std::span<const uint32_t> owned) {
    for (const Candidate& candidate : candidates) {
        if (candidate.handle != Candidate::no_handle) {
            replicas_[candidate.handle].is_chosen = true;
        } else {
            tracker_.prefetch(candidate.slot);
        }
    }
    for (uint32_t handle = 0; handle < replicas_.size(); ++handle) {
        if (!std::exchange(replicas_[handle].is_chosen, false) && slots_[handle] != no_index) {
            set_presence(handle, Presence::leaving);
        }
    }

    bool has_all = true;
    uint32_t first_free = 0;
    for (const Candidate& candidate : candidates) {
        const bool is_own_avatar = !owned.empty() && candidate.slot == owned.front();
        uint32_t handle = candidate.handle;
        if (handle == Candidate::no_handle) [[unlikely]] {
            const TrackedEntity& entity = tracker_.update(candidate.slot);
            handle = claim_handle(entity.id, first_free);
            // The last handle is kept for the avatar, which must not have to wait for one.
            if (handle == replicas_.size() && handle >= max_handles_ - (is_own_avatar ? 0 : 1)) {
                has_all = false;
                continue;
            }
            grow(std::max<size_t>(replicas_.size(), handle + 1));
            const FieldStore& fields = tracker_.fields();
            const uint64_t access =
                fields.access(candidate.slot, viewer, std::ranges::count(owned, candidate.slot) != 0);
            replicas_[handle] = {.id = entity.id, .access = access, .version = entity.version};
            slots_[handle] = candidate.slot;
            set_presence(handle, Presence::entering);
            if (fields.has_bytes(candidate.slot)) {
                data_.follow(handle, candidate.slot, access);
            }
        }
        Replica& replica = replicas_[handle];
        replica.weight = candidate.weight;
        replica.detail = candidate.detail;
        replica.is_avatar = candidate.is_avatar;
        polled_.assign(handle, candidate.is_polled);
        if (replica.detail < replica.sent_detail &&
            tracker_.update(candidate.slot).motion.keyframe(replica.sent_detail).detail > replica.detail) {
            replica.keyframe = Keyframe::owed;
            owing_.assign(handle, true);
        }
        avatar_handle_ = is_own_avatar ? handle : avatar_handle_;
    }
    return has_all;
}

/// An entity that is back before its removal is acknowledged gets its old handle, so that the client never
/// holds it twice. Otherwise the lowest free one, since dense handles take fewer bits.
uint32_t View::claim_handle(EntityId id, uint32_t& first_free) {
    uint32_t old_handle = no_index;
    leaving_.for_each(
        [&](uint16_t handle) { old_handle = replicas_[handle].id == id ? handle : old_handle; });
    while (first_free < slots_.size() && (slots_[first_free] != no_index || leaving_.contains(first_free))) {
        ++first_free;
    }
    return old_handle != no_index ? old_handle : first_free;
}

uint32_t View::handle_of(uint32_t slot) const {
    if (slot_of(avatar_handle_) == slot) {
        return avatar_handle_;
    }
    const auto found = std::ranges::find(slots_, slot);
    return found != slots_.end() ? static_cast<uint32_t>(found - slots_.begin()) : no_index;
}

void View::list_owed(Scratch<uint16_t>& handles) {
    handles.clear();
    owing_.for_each([&](uint16_t handle) {
        Replica& replica = replicas_[handle];
        if (!replica.owes()) {
            owing_.assign(handle, false);
            replica.priority = 0;
            return;
        }
        // What has waited, or was lost, is sent as it is now.
        if (slots_[handle] != no_index) {
            __builtin_prefetch(&tracker_.update(slots_[handle]).motion.keyframe(replica.detail));
        }
        const bool is_spare = replica.keyframe == Keyframe::spare && !replica.owes_fields;
        const uint32_t gain = uint32_t{replica.weight} >> (is_spare ? spare_shift : 0);
        replica.priority = static_cast<uint16_t>(std::min<uint32_t>(replica.priority + gain, UINT16_MAX));
        handles.push_back(handle);
    });
}

void View::keep_most_urgent(Scratch<uint16_t>& handles, size_t count) const {
    LPL_ASSERT(count < handles.size());
    // Priorities stop at a ceiling, so ties take turns.
    const auto urgency = [&](uint16_t handle) {
        return uint32_t{replicas_[handle].priority} << 16 |
               static_cast<uint16_t>((handle + last_round_) * 40'503);
    };
    std::ranges::nth_element(handles, handles.begin() + count, std::greater{}, urgency);
    handles.resize(count);
    std::ranges::sort(handles);
}

lpl_record_kind View::Replica::kind() const {
    LPL_ASSERT(presence != Presence::free && owes());
    return presence == Presence::leaving    ? LPL_RECORD_REMOVE
           : presence == Presence::entering ? LPL_RECORD_SPAWN
           : !owes_fields                   ? LPL_RECORD_KEYFRAME
           : keyframe == Keyframe::sent     ? LPL_RECORD_FIELDS
                                            : LPL_RECORD_KEYFRAME_AND_FIELDS;
}

bool View::draft(uint16_t handle, Draft& draft, Scratch<lpl_field_value>& fields) const {
    const Replica& replica = replicas_[handle];
    const FieldStore& store = tracker_.fields();
    lpl_record& record = draft.record;
    record = {.handle = handle,
              .kind = replica.kind(),
              .keyframe = nullptr,
              .fields = nullptr,
              .field_count = 0,
              .part = 0,
              .first_field = 0,
              .end_field = store.field_count(),
              .id = static_cast<uint64_t>(replica.id),
              .built_in = draft.built_in.data()};
    if (record.kind == LPL_RECORD_REMOVE) {
        return true;
    }
    const uint32_t slot = slots_[handle];
    const TrackedEntity& entity = tracker_.update(slot);
    LPL_ASSERT(entity.id == replica.id);
    record.keyframe = &entity.motion.keyframe(replica.detail);
    if (record.kind == LPL_RECORD_KEYFRAME) {
        return true;
    }
    size_t first = 0;
    if (record.kind == LPL_RECORD_SPAWN) {
        store.list_all(slot, replica.access, fields);
        draft.built_in = {};
        for (; first < fields.size() && fields[first].field < LPL_BUILT_IN_FIELDS; ++first) {
            draft.built_in[fields[first].field] = fields[first].code;
        }
    } else {
        // All that has changed since what the client is known to have, so that this record needs no other.
        store.list_changed(slot, replica.acknowledged_version, replica.access, fields);
        if (fields.empty()) {
            return std::exchange(record.kind, LPL_RECORD_KEYFRAME) != LPL_RECORD_FIELDS;
        }
    }
    record.fields = fields.data() + first;
    record.field_count = static_cast<uint32_t>(fields.size() - first);
    return true;
}

uint32_t View::note_sent(uint64_t sequence, uint64_t now_ns, std::span<SentRecord> records) {
    LPL_ASSERT(sequence > last_sequence_);
    last_sequence_ = sequence;
    uint32_t updates = 0;
    for (SentRecord& record : records) {
        Replica& replica = replicas_[record.handle];
        const lpl_record_kind kind = replica.kind();
        record.kind = static_cast<uint8_t>(kind);
        record.version = replica.version;
        bool has_spare = false;
        if (lpl_record_has_keyframe(kind)) {
            const uint32_t round = tracker_.update(slots_[record.handle]).renewed_in[replica.detail];
            has_spare = now_ns < lossy_until_ns_ && kind != LPL_RECORD_SPAWN &&
                        replica.keyframe == Keyframe::owed && (replica.is_avatar || replica.detail == 0);
            replica.keyframe_round = round;
            replica.sent_detail = replica.detail;
        }
        if (kind != LPL_RECORD_FIELDS) {
            replica.keyframe_sequence = static_cast<uint32_t>(sequence);
        }
        replica.keyframe = has_spare ? Keyframe::spare : Keyframe::sent;
        replica.owes_fields = false;
        replica.priority = 0;
        owing_.assign(record.handle, has_spare);
        updates += kind != LPL_RECORD_REMOVE ? 1 : 0;
    }
    if (!records.empty()) {
        sent_.add(sequence, now_ns, records);
    }
    return updates;
}

size_t View::memory_bytes() const {
    const size_t set_bytes = 3 * (replicas_.capacity() + 63) / 8;
    return replicas_.capacity() * sizeof(Replica) + slots_.capacity() * sizeof(uint32_t) + set_bytes +
           sent_.memory_bytes() + data_.memory_bytes();
}

} // namespace lpl
