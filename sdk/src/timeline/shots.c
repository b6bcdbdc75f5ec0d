#include "shots.h"

#include <assert.h>

uint32_t lpl_shots_match(lpl_shots* shots, uint32_t tag, int64_t origin_tick, uint32_t tick_rate) {
    lpl_shot* nearest = NULL;
    int64_t least = lpl_shot_tolerance(tick_rate) + 1;
    for (uint32_t index = 0; index < shots->count; ++index) {
        lpl_shot* shot = &shots->list[index];
        /* An input's handler spawns before physics, so the path starts at the tick before the input's. */
        const int64_t late = origin_tick + 1 - shot->input_tick;
        const int64_t apart = late < 0 ? -late : late;
        if (!shot->is_matched && shot->tag == tag && apart < least) {
            nearest = shot;
            least = apart;
        }
    }
    if (nearest == NULL) {
        return LPL_NO_INDEX;
    }
    nearest->is_matched = true;
    nearest->origin_tick = origin_tick;
    return nearest->shown;
}

void lpl_shots_release(lpl_shots* shots, lpl_timeline* timeline, uint32_t shot) {
    assert(shot < shots->count && timeline->entities[shots->list[shot].shown].shot == shot);
    const uint32_t released = shots->list[shot].shown;
    shots->list[shot] = shots->list[--shots->count];
    timeline->entities[shots->list[shot].shown].shot = shot;
    timeline->entities[released].shot = LPL_NO_INDEX;
}
