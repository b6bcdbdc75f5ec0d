/* The client's copy of the entities in its view, kept up to date from snapshot sections. */
#ifndef LPL_SDK_REPLICAS_H
#define LPL_SDK_REPLICAS_H

#include "lpl/client.h"
#include "proto/snapshot.h"

typedef struct lpl_replica_slot {
    lpl_replica replica;
    /* The packet of the last record applied. It outlives a removal, so a late packet revives nothing. */
    uint64_t sequence;
    uint32_t list_index;
    bool present;
} lpl_replica_slot;

/* All zeros is the empty set. */
typedef struct lpl_replicas {
    lpl_replica_slot* slots; /* by handle */
    uint32_t* list;          /* the handles that are present */
    uint32_t capacity;
    uint32_t count;
    lpl_snapshot_header header; /* the newest */
    uint64_t header_sequence;
} lpl_replicas;

void lpl_replicas_clear(lpl_replicas* replicas);

/* Gives LPL_REASON_NONE, or why the connection cannot go on. */
lpl_reason lpl_replicas_apply(lpl_replicas* replicas, const lpl_section* section, uint64_t sequence,
                              lpl_stats* stats);

/* False if no entity has that handle. */
bool lpl_replicas_describe(const lpl_replicas* replicas, uint32_t handle, lpl_entity* out);

#endif
