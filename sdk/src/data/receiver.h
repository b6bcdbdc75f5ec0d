/* Takes the sections of proto/messages/game_data.h, and joins the parts of long messages. */
#ifndef LPL_SDK_DATA_RECEIVER_H
#define LPL_SDK_DATA_RECEIVER_H

#include "../replicas.h"
#include "held_tables.h"

typedef struct lpl_data_lane {
    /* The message, and then a bit for each unit that has come. Null once it is complete. */
    uint8_t* bytes;
    uint32_t number;
    uint32_t message_bytes;
    uint32_t missing_units;
    unsigned type;
} lpl_data_lane;

/* All zeros is an empty one. It draws on the replicas' budget, so it is freed before them. */
typedef struct lpl_data_receiver {
    lpl_held_tables tables;
    lpl_data_lane lanes[LPL_DATA_LANES];
} lpl_data_receiver;

void lpl_data_free(lpl_data_receiver* data, lpl_budget* budget);
/* For another node, which numbers its messages anew. */
void lpl_data_restart_lanes(lpl_data_receiver* data, lpl_budget* budget);
/* `earlier_packets` are those of the nodes before this one. Gives LPL_REASON_NONE, or why the connection must
 * end. */
lpl_reason lpl_data_receive(lpl_data_receiver* data, lpl_replicas* replicas, const lpl_section* section,
                            uint64_t earlier_packets, uint64_t sequence);

#endif
