#include "advance.h"

#include "../prediction/predictor.h"
#include "poses.h"
#include "projectiles.h"

#include <math.h>

/* The ticks that are still to be shown: those after the first, up to the second. A later one can only be left
 * over from before the server's ticks went back. */
typedef struct lpl_pending_ticks {
    int64_t shown;
    int64_t newest;
} lpl_pending_ticks;

static lpl_pending_ticks pending_ticks(const lpl_client* client) {
    const lpl_clock* clock = &client->clock;
    const double newest = (double)client->replicas.header.tick;
    /* Nothing waits for a clock that is far behind the snapshots. */
    const double shown = fmax(client->stats.view_tick, newest - clock->buffer_ticks - clock->tick_rate);
    return (lpl_pending_ticks){(int64_t)(clock->lateness.started ? shown : newest), (int64_t)newest};
}

static bool is_due(const lpl_pending_ticks* pending, int64_t tick) {
    return tick <= pending->shown || tick > pending->newest;
}

/* The entity leaves its old offset somewhere between two snapshots, so it follows its trail from the moment
 * that the change is known, and is pinned again only at the tick of the new offset. */
static void advance_base(const lpl_client* client, const lpl_pending_ticks* pending, lpl_shown* shown) {
    const bool takes_base = is_due(pending, shown->next_base_tick);
    lpl_base base = takes_base ? shown->next_base : shown->base;
    shown->has_next_base = !takes_base || !is_due(pending, shown->pin_tick);
    base.pinned_axes = shown->has_next_base ? 0 : base.pinned_axes;
    const bool jumps = takes_base && shown->jumps_to_next_base;
    shown->jumps_to_next_base = shown->jumps_to_next_base && !jumps;
    if (jumps || shown->list_index == LPL_NO_INDEX) {
        shown->base = base;
        shown->error_ns = 0;
    } else if (!lpl_same_base(&base, &shown->base)) {
        lpl_pose before;
        lpl_drawn_pose(client, shown, &before);
        shown->base = base;
        lpl_fade_from(client, shown, &before);
    }
}

/* False once nothing of the entity is left to show. */
static bool advance_entity(lpl_client* client, const lpl_pending_ticks* pending, uint32_t index) {
    lpl_replicas* replicas = &client->replicas;
    lpl_shown* shown = &replicas->timeline.entities[index];
    if (shown->id == 0) {
        return false;
    }
    if (shown->has_next_base) {
        advance_base(client, pending, shown);
    }
    const bool despawns = shown->remains != NULL && is_due(pending, shown->despawn_tick);
    if (despawns && !shown->lingers) {
        lpl_replicas_unshow(replicas, index);
        return false;
    }
    shown->lingers = shown->lingers && !despawns;
    if (shown->list_index == LPL_NO_INDEX && is_due(pending, shown->spawn_tick)) {
        lpl_timeline_show(&replicas->timeline, index);
    }
    return shown->list_index == LPL_NO_INDEX || shown->remains != NULL || shown->has_next_base;
}

bool lpl_timeline_advance(lpl_client* client) {
    lpl_replicas* replicas = &client->replicas;
    lpl_timeline* timeline = &replicas->timeline;
    const lpl_pending_ticks pending = pending_ticks(client);
    lpl_predictor_snap(client);
    lpl_projectiles_advance(client);
    while (timeline->delayed_count != 0 &&
           is_due(&pending, timeline->delayed[timeline->first_delayed].tick)) {
        if (!lpl_timeline_set_delayed_field(timeline, &replicas->budget)) {
            return false;
        }
    }

    int64_t complete_tick = lpl_replicas_settled_tick(replicas);
    uint32_t kept = 0;
    for (uint32_t place = 0; place < timeline->waiting_count; ++place) {
        const uint32_t index = timeline->waiting[place];
        lpl_shown* shown = &timeline->entities[index];
        shown->is_waiting = advance_entity(client, &pending, index);
        timeline->waiting[kept] = index;
        kept += shown->is_waiting;
        if (shown->is_waiting && shown->list_index == LPL_NO_INDEX &&
            shown->awaited_from_tick <= complete_tick) {
            complete_tick = shown->awaited_from_tick - 1;
        }
    }
    timeline->waiting_count = kept;
    if (client->gate.count != 0) {
        lpl_gate_lift(&client->gate, complete_tick, client->now_ns);
    }
    return true;
}
