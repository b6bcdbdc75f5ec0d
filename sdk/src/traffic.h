/* Data packets: what goes into them, when, and what is done with those that arrive. */
#ifndef LPL_SDK_TRAFFIC_H
#define LPL_SDK_TRAFFIC_H

#include "state.h"

bool lpl_traffic_transmit(lpl_client* client, const uint8_t* packet, size_t packet_bytes);
/* Sends what is due. `urgent` says that there are new inputs, which go at once unless they await a pair. */
void lpl_traffic_send(lpl_client* client, bool urgent);
void lpl_traffic_send_close(lpl_client* client, lpl_reason reason);
/* Gives LPL_REASON_NONE, or why the connection cannot go on. */
lpl_reason lpl_traffic_receive(lpl_client* client, const lpl_payload* payload);
/* Call it once in each update, after receiving. */
void lpl_traffic_measure(lpl_client* client, uint64_t elapsed_ns);

#endif
