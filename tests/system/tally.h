/* What the game `tally` and its clients say to each other. */
#ifndef LPL_TESTS_TALLY_H
#define LPL_TESTS_TALLY_H

#include <stdint.h>

enum {
    /* The scene's villages lie on a square grid, from the origin toward +x and +z. */
    TALLY_VILLAGES_ACROSS = 3,
    TALLY_VILLAGES = TALLY_VILLAGES_ACROSS * TALLY_VILLAGES_ACROSS,
    /* Whole tiles, so that each village lies on the corner of four. */
    TALLY_SPACING_M = 512,
    /* The value of plugins.max_effect_kib that the game is made to fill. */
    TALLY_EFFECT_KIB = 512,
    /* These act on a press, which a rollback can move to another tick. The two below them are arena's. */
    TALLY_BUTTON_MINT = 4,
    TALLY_BUTTON_TRAVEL = 8
};

/* The values of the public field `coin.veil`, which says from whom the game has hidden a coin. From 1 to
 * TALLY_VEILED_PLAYERS it is a player's id. The others are added to one of the groups 1 and 2. A player is in
 * the group 1 + id % 2, and a spectator in none. */
enum { TALLY_VEILED_PLAYERS = 6, TALLY_VEIL_FROM_GROUP = 10, TALLY_VEIL_ONLY_TO_GROUP = 20 };

typedef enum tally_kind {
    TALLY_NOTHING = 0,
    TALLY_TRAVEL = 1, /* To a village. */
    TALLY_MINT = 2,   /* Makes coins. */
    TALLY_MELT = 3,   /* Removes those nearby. */
    TALLY_CARRY = 4,  /* Attaches one to the avatar, or drops it. */
    TALLY_BEAT = 5,   /* From the server to all, numbered from the world's start. */
    TALLY_BURST = 6,  /* Logs and measures more than TALLY_EFFECT_KIB holds. */
    TALLY_BULK = 7    /* Sends more than that in reliable messages, over two ticks, to nobody. */
} tally_kind;

/* No text starts like this, so it is none of arena's messages. */
#define TALLY_MARK UINT32_C(0xfffefdfc)

/* The start of a reliable message. The server sends each of a client's back whole. */
typedef struct tally_note {
    uint32_t mark;
    uint32_t kind;
    /* Unique to a connection. */
    uint32_t connection;
    /* From 1. */
    uint32_t number;
} tally_note;

#endif
