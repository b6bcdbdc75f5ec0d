/* Enters each change to the replicas in their timeline, with the tick at which it is to be shown. Each
 * lpl_arrive_ function that gives a bool gives false if there is no memory. */
#ifndef LPL_SDK_ARRIVALS_H
#define LPL_SDK_ARRIVALS_H

#include "../replicas.h"

/* Whether it is a solid box so near the avatar that the prediction may meet it before the view has caught up.
 * Such a box comes, goes and jumps at once, or the avatar would be drawn inside it. */
bool lpl_is_obstacle_at_hand(const lpl_replicas* replicas, uint32_t handle);

/* For a new replica. If its entity left the view so lately that it is still drawn, its trail goes on. */
void lpl_resume_trail(lpl_replicas* replicas, uint32_t handle);
/* The replica has had its first record, which may be null if the timeline has the entity already. */
bool lpl_arrive_spawn(lpl_replicas* replicas, uint32_t handle, const lpl_record* record,
                      const lpl_arrival* arrival, bool is_first_view);
/* The replica is about to go. `events` may be null. */
bool lpl_arrive_removal(lpl_replicas* replicas, uint32_t handle, const lpl_motion_events* events,
                        const lpl_arrival* arrival);
bool lpl_arrive_short_lived(lpl_replicas* replicas, const lpl_record* record, const lpl_arrival* arrival);

/* The `tick` for the fields of one record. */
int64_t lpl_tick_for_fields(const lpl_replicas* replicas, uint32_t handle, const lpl_arrival* arrival);
/* The replica has this value now. */
bool lpl_arrive_field(lpl_replicas* replicas, uint32_t handle, lpl_field_value value, int64_t tick);
/* The replica has another base now. */
void lpl_arrive_base(lpl_replicas* replicas, uint32_t handle, int64_t tick, bool jumps);

#endif
