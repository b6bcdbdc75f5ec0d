/* Applies snapshots to the replicas, and through those to their timeline. */
#ifndef LPL_SDK_SNAPSHOTS_H
#define LPL_SDK_SNAPSHOTS_H

#include "replicas.h"

/* Gives LPL_REASON_NONE, or why the connection cannot go on. */
lpl_reason lpl_snapshot_apply(lpl_replicas* replicas, const lpl_section* section, uint64_t sequence,
                              lpl_stats* stats);

#endif
