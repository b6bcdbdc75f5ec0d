/* The client's copy of the entities in view. */
#ifndef LPL_SDK_REPLICAS_H
#define LPL_SDK_REPLICAS_H

#include "data/values.h"
#include "lpl/client.h"
#include "prediction/trail.h"
#include "proto/messages/welcome.h"

#define LPL_NO_HANDLE UINT32_MAX

typedef struct lpl_replica {
    uint64_t id; /* 0 unless it is present */
    /* Of the packets whose keyframe and whose fields were last applied. Both outlast a removal. */
    uint64_t motion_sequence;
    uint64_t fields_sequence;
    uint32_t list_index;
    uint32_t next_in_bucket;
    uint64_t built_in[LPL_BUILT_IN_FIELDS];
    lpl_trail trail;
} lpl_replica;

/* All zeros is an empty one. */
typedef struct lpl_replicas {
    lpl_welcome* welcome; /* null until it has come */
    bool spectator;
    /* Of a snapshot only the header is read, so the view stays empty. It outlasts a restart. */
    bool headers_only;
    uint32_t interval_ticks; /* from one snapshot to the next */
    uint32_t capacity;
    lpl_replica* by_handle;
    lpl_values game_values;
    uint64_t* announced_ids; /* what the game has last been told is there */
    uint32_t* buckets;       /* the first handle for each hash of an id */
    /* The handles that are present, those of static boxes first. */
    uint32_t* list;
    uint32_t count;
    uint32_t static_count;
    /* How far the search for events has got since the set last changed. */
    uint32_t event_cursor;
    /* The announced ids of an earlier connection, whose despawns the game has yet to read. */
    uint64_t* departed_ids;
    uint32_t departed_count;
    lpl_snapshot_header header;
    uint64_t header_sequence;
    uint64_t previous_tick; /* of the snapshot before that header's */
} lpl_replicas;

void lpl_replicas_free(lpl_replicas* replicas);
/* For another connection. */
void lpl_replicas_restart(lpl_replicas* replicas);
/* Each gives LPL_REASON_NONE, or why the connection cannot go on. */
lpl_reason lpl_replicas_welcome(lpl_replicas* replicas, const uint8_t* bytes, size_t byte_count,
                                uint32_t tick_rate);
lpl_reason lpl_replicas_apply(lpl_replicas* replicas, const lpl_section* section, uint64_t sequence,
                              lpl_stats* stats);
void lpl_replicas_remove_all(lpl_replicas* replicas);

uint32_t lpl_replicas_find(const lpl_replicas* replicas, uint64_t id);
/* Whether the game has been told of it, under a handle that still has it. */
bool lpl_replicas_is_announced(const lpl_replicas* replicas, uint64_t id);
/* 0 if nothing is there. */
static inline uint64_t lpl_replicas_id(const lpl_replicas* replicas, uint32_t handle) {
    return handle < replicas->capacity ? replicas->by_handle[handle].id : 0;
}
static inline uint32_t lpl_replicas_avatar(const lpl_replicas* replicas) {
    const uint32_t handle = replicas->header.states[0].handle;
    return replicas->header.has_avatar && lpl_replicas_id(replicas, handle) != 0 ? handle : LPL_NO_HANDLE;
}

/* The handle must be present, here and below. */
int64_t lpl_replicas_value(const lpl_replicas* replicas, uint32_t handle, uint32_t field);
/* The quaternion by which a static or kinematic box collides. */
void lpl_replicas_exact_rotation(const lpl_replicas* replicas, uint32_t handle, int16_t rotation[4]);
/* The centre at the newest snapshot's tick, which is exact for a static box. */
void lpl_replicas_position(const lpl_replicas* replicas, uint32_t handle, int64_t position_q16[3]);
/* Where it is drawn at a tick. It goes on for at most `extrapolated_ticks` past the newest snapshot. */
static inline void lpl_replicas_pose(const lpl_replicas* replicas, uint32_t handle, double tick,
                                     double extrapolated_ticks, lpl_pose* pose) {
    lpl_trail_pose(&replicas->by_handle[handle].trail, tick,
                   (double)replicas->header.tick + extrapolated_ticks, pose);
}

#endif
