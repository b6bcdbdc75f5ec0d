#include "replication/view.hpp"

#include "core/host/clock.hpp"

#include <algorithm>
#include <functional>

namespace lpl {
namespace {

constexpr uint16_t removal_weight = 1024;
// A spare keyframe is needed only if the first was lost.
constexpr int spare_shift = 4;
// For this long after a loss, the keyframes of avatars that are near go twice.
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

void add_tag(const Lifetimes::Origin* origin, const Viewer& viewer, lpl_motion_events& events) {
    events.has_tag = origin != nullptr && origin->is_predicted && origin->predictor == viewer.player();
    events.tag = events.has_tag ? origin->tag : 0;
}

/// Moves the built-in fields from the front of the list to the draft, and gives the rest to its record.
void draft_spawn_fields(std::span<const lpl_field_value> fields, View::Draft& draft) {
    draft.built_in = {};
    for (; !fields.empty() && fields.front().field < LPL_BUILT_IN_FIELDS; fields = fields.subspan(1)) {
        draft.built_in[fields.front().field] = fields.front().code;
    }
    draft.record.fields = fields.data();
    draft.record.field_count = static_cast<uint32_t>(fields.size());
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
        sent_details_.reserve(replicas_.capacity());
    }
    replicas_.resize(handles);
    slots_.resize(handles, no_index);
    sent_details_.resize(handles);
    for (HandleSet* set : {&owing_, &polled_, &leaving_, &chosen_}) {
        set->resize(handles);
    }
}

void View::reset(std::span<const EntityId> held) {
    grow(0);
    sent_.clear();
    last_sequence_ = lossy_until_ns_ = previous_tick_ = complete_tick_ = 0;
    awaited_.clear();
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
    for (size_t handle = 0; handle < sent_details_.size(); handle += 64) {
        __builtin_prefetch(&sent_details_[handle]);
    }
    sent_.prefetch();
}

void View::set_presence(uint32_t handle, Presence presence) {
    Replica& replica = replicas_[handle];
    replica.presence = presence;
    replica.has_ended = false;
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
    if (!arrived && record.earlier_parts != 0 && replica.presence == Presence::present) {
        // A part that did arrive makes the client pass over earlier records, which it acknowledges all the
        // same.
        set_presence(record.handle, Presence::entering);
        return;
    }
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

void View::find_changes(const Viewer& viewer, std::span<const uint32_t> owned, Scratch<uint16_t>& scratch,
                        Scratch<uint32_t>& displaced) {
    const uint32_t since = std::exchange(last_round_, tracker_.round());
    const bool has_other_groups = std::exchange(viewer_stamp_, viewer.stamp()) != viewer.stamp();
    const uint64_t owned_stamp = stamp_of(owned);
    const bool has_other_rights = std::exchange(owned_stamp_, owned_stamp) != owned_stamp || has_other_groups;
    has_other_rights_ = has_other_rights;
    previous_tick_ = std::exchange(complete_tick_, tracker_.tick());
    const auto is_since = [&](uint32_t round) { return tracker_.round() - round < tracker_.round() - since; };

    uint16_t* const changed = scratch.resize(slots_.size() + 1);
    size_t count = 0;
    const auto has_changed = tracker_.changed_since(since);
    const std::span<const uint32_t> slots = slots_;
    const uint8_t* const details = sent_details_.data();
    for (uint32_t handle = 0; handle < slots.size(); ++handle) {
        const uint32_t slot = slots[handle];
        const bool is_used = slot != no_index;
        changed[count] = static_cast<uint16_t>(handle);
        // Which ones have changed is no pattern that a branch predictor could learn.
        count += size_t{is_used} &
                 (size_t{has_changed(is_used ? slot : 0, details[handle])} | size_t{has_other_rights});
    }
    scratch.resize(count);
    polled_.for_each([&](uint16_t handle) { scratch.push_back(handle); });
    for (const uint16_t handle : scratch) {
        tracker_.prefetch(slots_[handle], details[handle]);
        __builtin_prefetch(&replicas_[handle], 1);
    }

    for (const uint16_t handle : scratch) {
        // A polled handle can be listed twice.
        if (slots_[handle] == no_index) {
            continue;
        }
        const TrackedEntity& entity = tracker_.update(slots_[handle]);
        if (entity.id != replicas_[handle].id) {
            set_presence(handle, Presence::leaving);
            // It may have been hidden from this client just before its end.
            const Lifetimes::End* const end = tracker_.lifetimes().end_of(replicas_[handle].id);
            replicas_[handle].has_ended =
                end != nullptr &&
                (!end->is_hidden_from_some || (!has_other_rights && !is_since(end->displaced_in)));
            continue;
        }
        if (is_since(entity.displaced_in)) {
            displaced.push_back(slots_[handle]);
        }
        follow(handle, entity, viewer, owned);
    }
    std::erase_if(awaited_,
                  [&](Awaited each) { return replicas_[each.handle].presence != Presence::entering; });
}

inline void View::follow(uint16_t handle, const TrackedEntity& entity, const Viewer& viewer,
                         std::span<const uint32_t> owned) {
    Replica& replica = replicas_[handle];
    const uint32_t slot = slots_[handle];
    const FieldStore& fields = tracker_.fields();
    // A coarser keyframe says nothing of how long a finer one holds, so the client's own is followed to its
    // end.
    if (entity.renewed_in[sent_details_[handle]] != replica.keyframe_round) {
        replica.keyframe = Keyframe::owed;
    }
    const uint64_t access = fields.has_restricted_fields()
                                ? fields.access(slot, viewer, std::ranges::count(owned, slot) != 0)
                                : 0;
    const bool has_other_access = std::exchange(replica.access, access) != access;
    const bool had_hidden_base = replica.has_hidden_base;
    // A child that the client sees has no hidden parent, unless it is the client's own avatar.
    replica.has_hidden_base =
        entity.has_base && (replica.is_avatar || !entity.base.is_parent) && !may_see_base(entity, viewer);
    if (has_other_access || (entity.has_base && had_hidden_base != replica.has_hidden_base)) {
        set_presence(handle, Presence::entering);
    }
    if (std::exchange(replica.version, entity.version) != entity.version || has_other_access) {
        replica.owes_fields = true;
        // Events travel with a keyframe.
        if (replica.lacks(entity.events_version, entity.version)) {
            replica.keyframe = Keyframe::owed;
        }
        if (fields.has_bytes(slot)) {
            data_.follow(handle, slot, access);
        }
    }
    owing_.assign(handle, replica.owes());
}

bool View::may_see_base(const TrackedEntity& entity, const Viewer& viewer) const {
    const EntityView base = tracker_.world().find(EntityId{entity.base.id});
    return base && viewer.may_see(base);
}

void View::note_newcomer(uint32_t handle, const TrackedEntity& entity, const Viewer& viewer) {
    Replica& replica = replicas_[handle];
    replica.has_hidden_base = entity.has_base && !may_see_base(entity, viewer);
    // The client learns where the path began only if it could have seen that.
    const bool saw_origin = previous_tick_ != 0 && entity.origin.tick >= previous_tick_ && !has_other_rights_;
    replica.acknowledged_version = saw_origin ? entity.origin_version - 1 : entity.version;
    // Another node's spawn is known here a tick late.
    const Tick spawn_tick = tracker_.lifetimes().spawn_tick_of(entity.id);
    if (previous_tick_ == 0) {
        awaited_.push_back({1, handle});
    } else if (entity.origin.tick >= previous_tick_) {
        awaited_.push_back({entity.origin.tick, handle});
    } else if (spawn_tick + 1 >= previous_tick_ && spawn_tick <= tracker_.tick()) {
        awaited_.push_back({std::max<Tick>(spawn_tick, 1), handle});
    }
}

Tick View::settled_tick() const {
    Tick settled = complete_tick_;
    for (const Awaited each : awaited_) {
        settled = std::min(settled, each.appeared_tick - 1);
    }
    return settled;
}

bool View::show(std::span<const Candidate> candidates, const Viewer& viewer,
                std::span<const uint32_t> owned) {
    for (const Candidate& candidate : candidates) {
        if (candidate.handle != Candidate::no_handle) {
            chosen_.assign(candidate.handle, true);
            __builtin_prefetch(&replicas_[candidate.handle], 1);
        } else {
            tracker_.prefetch(candidate.slot, candidate.detail);
        }
    }
    for (uint32_t handle = 0; handle < slots_.size(); ++handle) {
        if (!chosen_.contains(handle) && slots_[handle] != no_index) {
            set_presence(handle, Presence::leaving);
        }
    }
    chosen_.clear();
    return take(candidates, viewer, owned);
}

bool View::amend(std::span<const uint32_t> slots, std::span<const Candidate> candidates, const Viewer& viewer,
                 std::span<const uint32_t> owned) {
    auto candidate = candidates.begin();
    for (const uint32_t slot : slots) {
        if (candidate != candidates.end() && candidate->slot == slot) {
            ++candidate;
        } else if (const uint32_t handle = handle_of(slot); handle != no_index) {
            set_presence(handle, Presence::leaving);
        }
    }
    LPL_ASSERT(candidate == candidates.end());
    return take(candidates, viewer, owned);
}

bool View::take(std::span<const Candidate> candidates, const Viewer& viewer,
                std::span<const uint32_t> owned) {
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
            sent_details_[handle] = 0;
            set_presence(handle, Presence::entering);
            note_newcomer(handle, entity, viewer);
            if (fields.has_bytes(candidate.slot)) {
                data_.follow(handle, candidate.slot, access);
            }
        }
        Replica& replica = replicas_[handle];
        replica.weight = candidate.weight;
        replica.detail = candidate.detail;
        replica.is_avatar = candidate.is_avatar;
        polled_.assign(handle, candidate.is_polled);
        if (replica.detail < sent_details_[handle]) {
            const TrackedEntity& entity = tracker_.update(candidate.slot);
            const lpl_keyframe& sent = entity.motion.keyframe(sent_details_[handle]);
            const lpl_keyframe& finer = entity.motion.keyframe(replica.detail);
            // What rests is exact at every detail, so the client has the finer keyframe already.
            if (sent.detail == 0 && lpl_keyframe_rests(&finer) && sent.rotation == finer.rotation &&
                std::ranges::equal(sent.position_q16, finer.position_q16) &&
                replica.keyframe_round == entity.renewed_in[sent_details_[handle]]) {
                sent_details_[handle] = replica.detail;
                replica.keyframe_round = entity.renewed_in[replica.detail];
            } else {
                replica.keyframe = Keyframe::owed;
                owing_.assign(handle, true);
            }
        }
        avatar_handle_ = is_own_avatar ? handle : avatar_handle_;
    }
    complete_tick_ = has_all ? complete_tick_ : previous_tick_;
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

/// A client sees its own avatar even if that hangs from something hidden, whose id it must not be told.
void View::hide_parent(const TrackedEntity& entity, const Viewer& viewer,
                       Scratch<lpl_field_value>& fields) const {
    for (lpl_field_value& value : fields) {
        if (tracker_.fields().layout().fields[value.field].origin == FieldLayout::Origin::parent &&
            !may_see_base(entity, viewer)) {
            value.code = 0;
        }
    }
}

void View::draft_events(const Replica& replica, const TrackedEntity& entity, const Viewer& viewer,
                        Draft& draft) const {
    lpl_motion_events& events = draft.events = {};
    events.has_origin =
        replica.lacks(entity.origin_version, entity.version) && entity.origin.is_recent(tracker_.tick());
    if (events.has_origin) {
        events.origin = entity.origin.on_wire(tracker_.tick());
    }
    if (entity.has_base && may_see_base(entity, viewer)) {
        events.base = entity.base;
    }
    const bool is_spawn = replica.presence == Presence::entering;
    if (is_spawn) {
        add_tag(tracker_.lifetimes().origin_of(entity.id), viewer, events);
    }
    draft.record.events =
        !is_spawn || events.has_origin || events.has_tag || events.base.id != 0 ? &events : nullptr;
}

void View::draft(const Lifetimes::ShortLived& entity, const Viewer& viewer, Draft& draft) const {
    draft.events = {};
    draft.events.has_end = draft.events.has_end_position = true;
    draft.events.end = entity.end.on_wire(tracker_.tick());
    add_tag(&entity.origin, viewer, draft.events);
    draft.record = {};
    draft.record.kind = LPL_RECORD_SPAWN;
    draft.record.keyframe = &entity.keyframe;
    draft.record.end_field = tracker_.fields().field_count();
    draft.record.id = static_cast<uint64_t>(entity.origin.id);
    draft.record.built_in = draft.built_in.data();
    draft.record.events = &draft.events;
    draft_spawn_fields(tracker_.lifetimes().fields_of(entity), draft);
}

bool View::draft(uint16_t handle, const Viewer& viewer, Draft& draft,
                 Scratch<lpl_field_value>& fields) const {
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
              .built_in = draft.built_in.data(),
              .events = nullptr};
    if (record.kind == LPL_RECORD_REMOVE) {
        const Lifetimes::End* const end =
            replica.has_ended ? tracker_.lifetimes().end_of(replica.id) : nullptr;
        if (end != nullptr && end->waypoint.is_recent(tracker_.tick())) {
            draft.events = {};
            draft.events.has_end = true;
            draft.events.has_end_position = end->has_position;
            draft.events.end = end->waypoint.on_wire(tracker_.tick());
            record.events = &draft.events;
        }
        return true;
    }
    const uint32_t slot = slots_[handle];
    const TrackedEntity& entity = tracker_.update(slot);
    LPL_ASSERT(entity.id == replica.id);
    record.keyframe = &entity.motion.keyframe(replica.detail);
    if (record.kind == LPL_RECORD_SPAWN) {
        draft_events(replica, entity, viewer, draft);
        store.list_all(slot, replica.access, fields);
        if (entity.has_base) {
            hide_parent(entity, viewer, fields);
        }
        draft_spawn_fields(fields, draft);
        return true;
    }
    // Each record repeats a jump until one is acknowledged, so no keyframe from after it arrives without it.
    if (replica.lacks(entity.events_version, entity.version)) [[unlikely]] {
        record.kind = LPL_RECORD_KEYFRAME_AND_FIELDS;
        draft_events(replica, entity, viewer, draft);
    } else if (record.kind == LPL_RECORD_KEYFRAME) {
        return true;
    }
    // All that has changed since what the client is known to have, so that this record needs no other.
    store.list_changed(slot, replica.acknowledged_version, replica.access, fields);
    if (entity.has_base) {
        hide_parent(entity, viewer, fields);
    }
    if (fields.empty() && record.events == nullptr) {
        return std::exchange(record.kind, LPL_RECORD_KEYFRAME) != LPL_RECORD_FIELDS;
    }
    record.fields = fields.data();
    record.field_count = static_cast<uint32_t>(fields.size());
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
                        replica.keyframe == Keyframe::owed && replica.is_avatar && replica.detail == 0;
            replica.keyframe_round = round;
            sent_details_[record.handle] = replica.detail;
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
    const size_t set_bytes = 4 * (replicas_.capacity() + 63) / 8 + sent_details_.capacity();
    return replicas_.capacity() * sizeof(Replica) + slots_.capacity() * sizeof(uint32_t) + set_bytes +
           awaited_.capacity() * sizeof(Awaited) + sent_.memory_bytes() + data_.memory_bytes();
}

} // namespace lpl
