/* The input section: a client's latest inputs, repeated in every packet until the server has them. */
#ifndef LPL_PROTO_INPUT_BATCH_H
#define LPL_PROTO_INPUT_BATCH_H

#include "proto/connection/packet.h"
#include "proto/input.h"

#ifdef __cplusplus
extern "C" {
#endif

#define LPL_BATCH_MAX_INPUTS 32
/* An input takes at most its own size, a bit for "changed" and a bit for each of its twelve words. */
#define LPL_INPUT_SECTION_MAX_BYTES                                                                          \
    (LPL_SECTION_HEADER_BYTES + 3 + LPL_BATCH_MAX_INPUTS * (sizeof(lpl_player_input) + 2))

typedef struct lpl_input_batch {
    uint16_t newest_tick;                          /* the low bits of the tick of inputs[count - 1] */
    uint32_t count;                                /* from 1 to LPL_BATCH_MAX_INPUTS */
    lpl_player_input inputs[LPL_BATCH_MAX_INPUTS]; /* oldest first */
} lpl_input_batch;

/* Writes a whole section and returns its length. */
size_t lpl_input_batch_write(uint8_t at[LPL_INPUT_SECTION_MAX_BYTES], const lpl_input_batch* batch);
bool lpl_input_batch_read(const lpl_section* section, lpl_input_batch* out);

#ifdef __cplusplus
}
#endif

#endif
