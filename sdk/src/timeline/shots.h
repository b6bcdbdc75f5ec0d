/* The projectiles that this client draws ahead of the view, and their matching with the server's entities. */
#ifndef LPL_SDK_SHOTS_H
#define LPL_SDK_SHOTS_H

#include "timeline.h"

/* A matched shot flies at this share of its speed until the view has caught up with it. */
#define LPL_MATCHED_PACE 0.75

/* Times are in ticks, and lengths in metres. */
typedef struct lpl_shot {
    uint32_t shown; /* its index in the timeline */
    uint32_t tag;
    int64_t input_tick;
    double fired_at;   /* in lpl_clock::now */
    double updated_at; /* likewise */
    /* For how long it has flown. That falls behind the clock, until the view has caught up. */
    double age;
    bool is_matched;
    int64_t origin_tick; /* the server's, at which its age was 0 */
    /* It has met the scenery, and waits to hear what became of it. */
    bool is_stopped;
    uint16_t collides_with;
    double gravity;
    lpl_pose pose;
} lpl_shot;

/* All zeros is an empty one. */
typedef struct lpl_shots {
    lpl_shot* list; /* null, or room for all that there can be */
    uint32_t count;
} lpl_shots;

/* By how many ticks the server's spawn may miss the input that was meant to cause it. */
static inline int64_t lpl_shot_tolerance(uint32_t tick_rate) {
    return tick_rate / 4;
}

/* Matches the unmatched shot with this tag that is nearest in time. Gives its index in the timeline, or
 * LPL_NO_INDEX. */
uint32_t lpl_shots_match(lpl_shots* shots, uint32_t tag, int64_t origin_tick, uint32_t tick_rate);
/* Its entity stays, and is drawn like any other. The last shot takes its place in the list. */
void lpl_shots_release(lpl_shots* shots, lpl_timeline* timeline, uint32_t shot);

#endif
