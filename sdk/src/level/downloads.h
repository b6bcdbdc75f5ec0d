/* Chooses what of the level to ask for, and puts tiles together from their pieces. */
#ifndef LPL_SDK_DOWNLOADS_H
#define LPL_SDK_DOWNLOADS_H

#include "lpl/client.h"
#include "tile_store.h"

/* A region's list or a tile that is on its way. */
typedef struct lpl_download {
    lpl_place place;
    bool is_region;
    /* As the region lists the tile. */
    uint64_t hash;
    uint32_t memory_bytes;
    /* Null until the first piece has come. Then the encoding, followed by a byte for each piece that is 1 if
     * the piece is held. */
    uint8_t* bytes;
    uint32_t byte_count;
    uint32_t first_missing;
} lpl_download;

/* All zeros is an empty one. */
typedef struct lpl_downloads {
    lpl_download list[LPL_MAX_WANTS]; /* the most urgent first */
    uint32_t count;
    /* Of the packet whose summary was last taken. It is 0 until this connection has brought one. */
    uint64_t summary_sequence;
    /* The list is out of date, wherever the viewer is. */
    bool needs_plan;
    /* A finished tile is not decoded. A stub takes its place, so that the plans stay the same. */
    bool discards_tiles;
    uint64_t plan_number;
    /* Roughly where the viewer was for the last plan, and where it was heading. */
    lpl_place planned_from;
    lpl_place planned_toward;
} lpl_downloads;

/* Drops what is on its way. The next plan asks for what is then missing. */
void lpl_downloads_cancel(lpl_downloads* downloads);
/* For another connection. */
void lpl_downloads_restart(lpl_downloads* downloads);
/* Takes a level, region or piece section. Gives LPL_REASON_NONE, or why the connection cannot go on. */
lpl_reason lpl_downloads_receive(lpl_downloads* downloads, lpl_tile_store* store, const lpl_section* section,
                                 uint64_t sequence);
/* Brings the list up to date for a viewer, which is within the world. Both vectors are Q16. False if there is
 * no memory. */
bool lpl_downloads_plan(lpl_downloads* downloads, lpl_tile_store* store, const int64_t position[3],
                        const int32_t velocity[3]);
/* Writes the wants section, unless nothing is wanted, and returns its length. */
size_t lpl_downloads_write(const lpl_downloads* downloads, const lpl_tile_store* store, uint8_t* at);

#endif
