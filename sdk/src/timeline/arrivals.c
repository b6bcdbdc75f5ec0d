#include "arrivals.h"

#include <assert.h>
#include <math.h>

/* What the client predicts is drawn ahead of the view, and so is all that hangs from it. Nothing of these
 * waits. */
static bool is_ahead_of_view(const lpl_replicas* replicas, uint32_t handle) {
    for (uint32_t depth = 0; depth < LPL_MAX_BASE_DEPTH && handle != LPL_NO_HANDLE; ++depth) {
        for (uint32_t state = 0; state < replicas->header.state_count; ++state) {
            if (replicas->header.states[state].handle == handle) {
                return true;
            }
        }
        const lpl_base* base = &replicas->by_handle[handle].base;
        handle = base->is_parent ? lpl_replicas_find(replicas, base->id) : LPL_NO_HANDLE;
    }
    return false;
}

bool lpl_is_obstacle_at_hand(const lpl_replicas* replicas, uint32_t handle) {
    const double range_q16 = 3 * 65536;
    const uint64_t traits = replicas->by_handle[handle].built_in[LPL_FIELD_TRAITS];
    if (!replicas->header.has_avatar || (traits & (LPL_TRAIT_STATIC | LPL_TRAIT_KINEMATIC)) == 0 ||
        (traits & LPL_TRAIT_TRIGGER) != 0 || lpl_replicas_is_small(replicas, handle)) {
        return false;
    }
    int64_t centre[3];
    lpl_replicas_position(replicas, handle, centre);
    bool is_near = true;
    for (uint32_t axis = 0; axis < 3; ++axis) {
        is_near = is_near &&
                  fabs((double)centre[axis] - (double)replicas->header.states[0].position_q16[axis]) <=
                      range_q16 + (double)lpl_replicas_value(replicas, handle, LPL_FIELD_HALF_SIZE + axis);
    }
    return is_near;
}

/* Shows the newest value of every field, and voids the changes that were waiting. */
static bool catch_up(lpl_replicas* replicas, uint32_t handle) {
    lpl_timeline* timeline = &replicas->timeline;
    const lpl_values* newest = &replicas->game_values;
    const uint32_t index = replicas->by_handle[handle].shown;
    timeline->entities[index].generation += 1;
    timeline->entities[index].delayed_fields = 0;
    bool has_memory = true;
    for (uint32_t field = 0; has_memory && field < LPL_BUILT_IN_FIELDS; ++field) {
        const lpl_field_value value = {field, replicas->by_handle[handle].built_in[field]};
        has_memory = lpl_timeline_set_field(timeline, &replicas->budget, index, value);
    }
    /* Backward, since a zero leaves the list. */
    for (uint32_t held = lpl_values_count(&timeline->game_values, index); has_memory && held-- != 0;) {
        const uint32_t field = timeline->game_values.by_handle[index].list[held].field;
        const lpl_field_value value = {field, lpl_values_code(newest, handle, field)};
        has_memory = lpl_timeline_set_field(timeline, &replicas->budget, index, value);
    }
    for (uint32_t held = 0; has_memory && held < lpl_values_count(newest, handle); ++held) {
        has_memory =
            lpl_timeline_set_field(timeline, &replicas->budget, index, newest->by_handle[handle].list[held]);
    }
    return has_memory;
}

int64_t lpl_tick_for_fields(const lpl_replicas* replicas, uint32_t handle, const lpl_arrival* arrival) {
    const uint32_t index = replicas->by_handle[handle].shown;
    const int64_t tick = (int64_t)arrival->snapshot_tick;
    if (index == LPL_NO_INDEX) {
        return LPL_AT_ONCE;
    }
    /* The other parts of its spawn have the tick of the first. */
    const lpl_shown* shown = &replicas->timeline.entities[index];
    return tick == shown->arrival_tick || shown->shot != LPL_NO_INDEX || is_ahead_of_view(replicas, handle)
               ? LPL_AT_ONCE
               : tick;
}

bool lpl_arrive_field(lpl_replicas* replicas, uint32_t handle, lpl_field_value value, int64_t tick) {
    const uint32_t index = replicas->by_handle[handle].shown;
    if (index == LPL_NO_INDEX) {
        return true;
    }
    if (tick != LPL_AT_ONCE) {
        return lpl_timeline_delay_field(&replicas->timeline, &replicas->budget, index, value, tick);
    }
    return replicas->timeline.entities[index].delayed_fields != 0
               ? catch_up(replicas, handle)
               : lpl_timeline_set_field(&replicas->timeline, &replicas->budget, index, value);
}

void lpl_arrive_base(lpl_replicas* replicas, uint32_t handle, int64_t tick, bool jumps) {
    const lpl_replica* replica = &replicas->by_handle[handle];
    if (replica->shown != LPL_NO_INDEX) {
        lpl_timeline_change_base(&replicas->timeline, replica->shown, &replica->base,
                                 is_ahead_of_view(replicas, handle) ? LPL_AT_ONCE : tick, jumps);
    }
}

void lpl_resume_trail(lpl_replicas* replicas, uint32_t handle) {
    lpl_replica* replica = &replicas->by_handle[handle];
    const uint32_t index = lpl_timeline_find(&replicas->timeline, replica->id);
    if (index != LPL_NO_INDEX && replicas->timeline.entities[index].remains != NULL) {
        replica->trail = replicas->timeline.entities[index].remains->trail;
    }
}

static int64_t first_tick_of(const lpl_record* record, const lpl_arrival* arrival) {
    return record->events != NULL && record->events->has_origin
               ? (int64_t)arrival->snapshot_tick - record->events->origin.age
               : lpl_keyframe_tick(record->keyframe, arrival->snapshot_tick);
}

/* Gives the record's entity a place in the timeline, which is that of its shot if this client predicted it.
 */
static uint32_t enter_timeline(lpl_replicas* replicas, const lpl_record* record, const lpl_arrival* arrival) {
    lpl_timeline* timeline = &replicas->timeline;
    const int64_t tick = first_tick_of(record, arrival);
    uint32_t index = record->events != NULL && record->events->has_tag
                         ? lpl_shots_match(&replicas->shots, record->events->tag, tick, replicas->tick_rate)
                         : LPL_NO_INDEX;
    if (index != LPL_NO_INDEX) {
        lpl_timeline_rename(timeline, index, record->id);
    } else {
        index = lpl_timeline_add(timeline, record->id);
    }
    if (index == LPL_NO_INDEX) {
        return index;
    }
    lpl_shown* shown = &timeline->entities[index];
    shown->arrival_tick = (int64_t)arrival->snapshot_tick;
    shown->spawn_tick = shown->awaited_from_tick = tick;
    shown->base = record->events != NULL ? record->events->base : (lpl_base){0};
    lpl_timeline_wait(timeline, index);
    return index;
}

bool lpl_arrive_spawn(lpl_replicas* replicas, uint32_t handle, const lpl_record* record,
                      const lpl_arrival* arrival, bool is_first_view) {
    lpl_timeline* timeline = &replicas->timeline;
    lpl_replica* replica = &replicas->by_handle[handle];
    uint32_t index = lpl_timeline_find(timeline, replica->id);
    if (index != LPL_NO_INDEX) {
        if (timeline->entities[index].remains == NULL) {
            return true;
        }
        lpl_timeline_drop_remains(timeline, &replicas->budget, index);
        lpl_timeline_change_base(timeline, index, &replica->base, (int64_t)arrival->snapshot_tick, false);
    } else if (record == NULL) {
        const lpl_keyframe now = {.tick = (uint32_t)arrival->snapshot_tick};
        const lpl_record bare = {.id = replica->id, .keyframe = &now};
        return lpl_arrive_spawn(replicas, handle, &bare, arrival, true);
    } else {
        index = enter_timeline(replicas, record, arrival);
        if (index == LPL_NO_INDEX) {
            return false;
        }
        lpl_shown* shown = &timeline->entities[index];
        const bool has_origin = record->events != NULL && record->events->has_origin;
        /* One with no origin has been there for a while. If it moves, it waits for its first keyframe, before
         * which it would hang still. */
        shown->awaited_from_tick -= has_origin ? 0 : arrival->interval_ticks;
        if (is_ahead_of_view(replicas, handle) || lpl_is_obstacle_at_hand(replicas, handle) ||
            (!has_origin && (is_first_view || lpl_keyframe_rests(record->keyframe)))) {
            shown->spawn_tick = LPL_AT_ONCE;
        }
    }
    replica->shown = index;
    timeline->entities[index].handle = handle;
    return catch_up(replicas, handle);
}

/* Null if the entity has had to despawn at once. */
static lpl_remains* depart(lpl_replicas* replicas, uint32_t index, const lpl_trail* trail,
                           const lpl_motion_events* events, const lpl_arrival* arrival) {
    lpl_remains* remains = lpl_timeline_keep_remains(&replicas->timeline, index, trail);
    if (remains == NULL) {
        lpl_replicas_unshow(replicas, index);
        return NULL;
    }
    lpl_shown* shown = &replicas->timeline.entities[index];
    const bool has_end = events != NULL && events->has_end;
    shown->despawn_tick = remains->last_tick =
        (int64_t)arrival->snapshot_tick - (has_end ? events->end.age : 0);
    /* If the news is late, the entity has been drawn past its end, and is not taken back there. */
    shown->lingers = has_end && (shown->list_index == LPL_NO_INDEX || shown->shot != LPL_NO_INDEX ||
                                 (double)shown->despawn_tick > arrival->view_tick);
    if (has_end && events->has_end_position) {
        lpl_trail_end(&remains->trail, &events->end, arrival);
    }
    lpl_timeline_wait(&replicas->timeline, index);
    return remains;
}

bool lpl_arrive_removal(lpl_replicas* replicas, uint32_t handle, const lpl_motion_events* events,
                        const lpl_arrival* arrival) {
    const lpl_replica* replica = &replicas->by_handle[handle];
    if (replica->shown == LPL_NO_INDEX) {
        return true;
    }
    lpl_remains* remains = depart(replicas, replica->shown, &replica->trail, events, arrival);
    if (remains == NULL) {
        return true;
    }
    if (is_ahead_of_view(replicas, handle) || lpl_is_obstacle_at_hand(replicas, handle)) {
        lpl_shown* shown = &replicas->timeline.entities[replica->shown];
        shown->despawn_tick = LPL_AT_ONCE;
        shown->lingers = false;
    }
    /* The server empties the originals now. */
    return lpl_held_values_copy(&remains->byte_values, lpl_byte_values_of(&replicas->byte_values, handle),
                                &replicas->budget);
}

bool lpl_arrive_short_lived(lpl_replicas* replicas, const lpl_record* record, const lpl_arrival* arrival) {
    lpl_timeline* timeline = &replicas->timeline;
    assert(lpl_record_is_short_lived(record));
    if (lpl_timeline_find(timeline, record->id) != LPL_NO_INDEX) {
        return true;
    }
    const uint32_t index = enter_timeline(replicas, record, arrival);
    if (index == LPL_NO_INDEX) {
        return false;
    }
    lpl_trail trail = {0};
    lpl_trail_add(&trail, record->keyframe, arrival);
    if (depart(replicas, index, &trail, record->events, arrival) == NULL) {
        return true;
    }
    bool has_memory = true;
    for (uint32_t field = 0; has_memory && field < LPL_BUILT_IN_FIELDS; ++field) {
        const lpl_field_value value = {field, record->built_in[field]};
        has_memory = lpl_timeline_set_field(timeline, &replicas->budget, index, value);
    }
    for (uint32_t listed = 0; has_memory && listed < record->field_count; ++listed) {
        has_memory = lpl_timeline_set_field(timeline, &replicas->budget, index, record->fields[listed]);
    }
    return has_memory;
}
