/* The client's copy of the entities in view, by handle, as the newest snapshot has them. Prediction reads
 * these. The game reads their timeline. */
#ifndef LPL_SDK_REPLICAS_H
#define LPL_SDK_REPLICAS_H

#include "lpl/client.h"
#include "proto/messages/welcome.h"
#include "timeline/shots.h"

typedef struct lpl_replica {
    uint64_t id; /* 0 unless it is present */
    /* Of the packets whose keyframe and whose fields were last applied. Both outlast a removal. */
    uint64_t motion_sequence;
    uint64_t fields_sequence;
    uint32_t list_index;
    uint32_t next_in_bucket;
    /* Its index in the timeline. LPL_NO_INDEX while an older handle of the same entity has that. */
    uint32_t shown;
    /* Of a teleport that the prediction has yet to take in, or 0. */
    int64_t jump_tick;
    /* Of its newest keyframe or jump. */
    int64_t motion_tick;
    uint64_t built_in[LPL_BUILT_IN_FIELDS];
    lpl_trail trail;
    lpl_base base;
} lpl_replica;

/* All zeros is an empty one. */
typedef struct lpl_replicas {
    lpl_welcome* welcome; /* null until it has come */
    bool spectator;
    /* Of a snapshot only the header is read, so the view stays empty. It outlasts a restart. */
    bool headers_only;
    /* The game's calls read the replicas in place of the timeline. It outlasts a restart. */
    bool reads_newest;
    uint32_t tick_rate;
    uint32_t interval_ticks; /* from one snapshot to the next */
    uint32_t capacity;
    lpl_replica* by_handle;
    lpl_values game_values;
    lpl_byte_values byte_values;
    lpl_budget budget; /* for both of those, the timeline's values, and tables */
    uint32_t* buckets; /* the first handle for each hash of an id */
    /* The handles that are present, those of static boxes first. */
    uint32_t* list;
    uint32_t count;
    uint32_t static_count;
    lpl_timeline timeline;
    lpl_shots shots;
    lpl_snapshot_header header;
    uint64_t header_sequence;
    uint64_t previous_tick; /* of the snapshot before that header's */
} lpl_replicas;

void lpl_replicas_free(lpl_replicas* replicas);
/* For another connection. */
void lpl_replicas_restart(lpl_replicas* replicas);
/* Gives LPL_REASON_NONE, or why the connection cannot go on. */
lpl_reason lpl_replicas_welcome(lpl_replicas* replicas, const uint8_t* bytes, size_t byte_count,
                                uint32_t tick_rate);

/* Makes room for a handle that is past the capacity. False if there is no memory. */
bool lpl_replicas_reserve(lpl_replicas* replicas, uint32_t handle);
/* These three leave the timeline as it is. */
void lpl_replicas_add(lpl_replicas* replicas, uint32_t handle, uint64_t id);
void lpl_replicas_set_static(lpl_replicas* replicas, uint32_t handle, bool is_static);
void lpl_replicas_remove(lpl_replicas* replicas, uint32_t handle);
/* Empties the timeline too. */
void lpl_replicas_remove_all(lpl_replicas* replicas);
/* Takes an entity that has no handle out of the timeline. */
void lpl_replicas_unshow(lpl_replicas* replicas, uint32_t shown);

/* All entities of the view that had appeared by this tick have arrived. */
static inline int64_t lpl_replicas_settled_tick(const lpl_replicas* replicas) {
    return (int64_t)(replicas->header.tick - replicas->header.unsettled_ticks);
}

uint32_t lpl_replicas_find(const lpl_replicas* replicas, uint64_t id);
/* 0 if nothing is there. */
static inline uint64_t lpl_replicas_id(const lpl_replicas* replicas, uint32_t handle) {
    return handle < replicas->capacity ? replicas->by_handle[handle].id : 0;
}
static inline uint32_t lpl_replicas_avatar(const lpl_replicas* replicas) {
    const uint32_t handle = replicas->header.states[0].handle;
    return replicas->header.has_avatar && lpl_replicas_id(replicas, handle) != 0 ? handle : LPL_NO_HANDLE;
}

/* Where the game's calls find an entity. */
typedef struct lpl_entity_source {
    uint64_t id;
    uint32_t handle; /* LPL_NO_HANDLE once the server has removed it, and if the server has yet to send it */
    const lpl_shown* shown; /* null for the newest state */
    const uint64_t* built_in;
    const lpl_trail* trail; /* null if the server has yet to send it */
    const lpl_values* game_values;
    uint32_t values_index;
} lpl_entity_source;

static inline uint32_t lpl_replicas_count_in_view(const lpl_replicas* replicas) {
    return replicas->reads_newest ? replicas->count : replicas->timeline.count;
}
/* The place must be below that count. */
lpl_entity_source lpl_replicas_source_at(const lpl_replicas* replicas, size_t place);
/* False if it is not in view. */
bool lpl_replicas_source_of(const lpl_replicas* replicas, uint64_t id, lpl_entity_source* source);
int64_t lpl_source_value(const lpl_replicas* replicas, const lpl_entity_source* source, uint32_t field);

/* The handle must be present, here and below. */
int64_t lpl_replicas_value(const lpl_replicas* replicas, uint32_t handle, uint32_t field);
/* Whether it is too small to stand on or to bar a way, like a bullet. */
bool lpl_replicas_is_small(const lpl_replicas* replicas, uint32_t handle);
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

/* Rounds a position to the grid, and adds the fine part that a static box has. */
void lpl_refine_position(const uint64_t* built_in, int64_t position_q16[3]);

#endif
