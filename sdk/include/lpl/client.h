/** @file
 * A game client's connection to lplserverd.
 *
 * The library starts no thread, keeps no global state, never blocks and reads no clock. Use one client
 * from one thread at a time; separate clients are independent. Every `now_ns` is the caller's monotonic
 * time in nanoseconds, from any origin. A `client` argument must not be null unless stated.
 */
#ifndef LPL_CLIENT_H
#define LPL_CLIENT_H

#include "lpl/common.h"
#include "lpl/link.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/** A connection, and what it has been told of the world. It can connect any number of times. */
typedef struct lpl_client lpl_client;

/** Where a client stands. There will be no other states. */
typedef enum lpl_state {
    LPL_STATE_DISCONNECTED = 0, /**< lpl_client_reason() says why. */
    LPL_STATE_CONNECTING = 1,   /**< Also while it is reconnecting. */
    LPL_STATE_CONNECTED = 2     /**< The server has admitted it. Entities follow a round trip later. */
} lpl_state;

/** Why a connection ended, or never began. A newer server may give a value that is not listed. */
typedef enum lpl_reason {
    LPL_REASON_NONE = 0,            /**< Nothing has ended. */
    LPL_REASON_QUIT = 1,            /**< The client chose to leave. */
    LPL_REASON_TIMED_OUT = 2,       /**< The other side fell silent. */
    LPL_REASON_SERVER_FULL = 3,     /**< `net.max_sessions` is reached. */
    LPL_REASON_WORLD_FULL = 4,      /**< The world has no room for another avatar. */
    LPL_REASON_SERVER_STOPPING = 5, /**< The server is shutting down, or draining. */
    LPL_REASON_REPLACED = 6,        /**< The same player connected again. */
    LPL_REASON_KICKED = 7,          /**< An operator or the game removed the player. */
    LPL_REASON_TOKEN_EXPIRED = 8,   /**< The token is past its lifetime, by the server's clock. */
    LPL_REASON_WRONG_SERVER = 9,    /**< The token lists no address that the server advertises. */
    LPL_REASON_WRONG_PROTOCOL = 10, /**< The token is for another `auth.protocol_id`. */
    LPL_REASON_PROTOCOL_ERROR = 11, /**< An authentic packet made no sense. */
    LPL_REASON_REFUSED = 12,        /**< The game does not admit the player. */
    LPL_REASON_TOO_SLOW = 13,   /**< The game's reliable messages came faster than the client took them. */
    LPL_REASON_BANNED = 14,     /**< An operator has banned the player. */
    LPL_REASON_OVERLOADED = 15, /**< The server takes no new players until its load falls. */
    /** The server cannot read what it has saved of this player. It keeps that for its operator to repair. */
    LPL_REASON_RECORD_UNREADABLE = 16,
    LPL_REASON_NO_ANSWER = 128,     /**< No server is there, or it has another key. */
    LPL_REASON_UNREACHABLE = 129,   /**< This host cannot send to the server's address. */
    LPL_REASON_OUT_OF_MEMORY = 130, /**< The client could get no more memory. */
    LPL_REASON_WRONG_VERSION = 131, /**< The server speaks another version of the wire protocol. */
    LPL_REASON_GAME_FIRST = 256,    /**< From here to #LPL_REASON_GAME_LAST, the game's own. */
    LPL_REASON_GAME_LAST = 65535    /**< The largest that there is. */
} lpl_reason;

/** One line in English. Never null, and valid for good. */
LPL_API const char* lpl_reason_text(lpl_reason reason);

/** Gives a client that is reconnecting a fresh token, of #LPL_TOKEN_BYTES (see lpl/token.h). It is called
 * from lpl_client_update(), and must neither block nor use the client.
 * @return False if the game has none yet, having asked its back end. It is then called in each update. */
typedef bool lpl_token_fn(void* user, uint8_t* token);

/** The default of lpl_client_def::max_data_bytes. */
#define LPL_DEFAULT_DATA_BYTES (UINT64_C(256) << 20)

/** How a client is to behave, for lpl_client_create(). */
typedef struct lpl_client_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** How long to try each of the token's servers. Default 5000. */
    uint32_t connect_timeout_ms;
    /** Sends a datagram. Set both this and `receive`, or neither. With neither, the client opens a UDP socket
     * of its own. */
    lpl_send_fn* send;
    /** Takes a datagram that has arrived. */
    lpl_receive_fn* receive;
    /** Passed to `send` and `receive`. */
    void* user;
    /** For how long a moving entity goes on when the next snapshot is late. Default 100. */
    uint32_t max_extrapolation_ms;
    /** The most that messages may take of the way to the server, in bytes a second. Default 65536. They
     * never take more than 300 datagrams of their own a second. */
    uint32_t message_bytes_per_second;
    /** If set, a client whose server stops or falls silent reconnects by itself, with a token from here for
     * each try. It is #LPL_STATE_CONNECTING meanwhile, and its view is empty. */
    lpl_token_fn* fresh_token;
    /** Passed to `fresh_token`. */
    void* token_user;
    /** How long to go on reconnecting. Default 120000. */
    uint64_t reconnect_timeout_ms;
    /** The most memory that the game's fields and tables may take, with their unread events. A server that
     * sends more ends the connection with #LPL_REASON_OUT_OF_MEMORY. The default, 256 MiB, is four times what
     * lplserverd lets a client hold of text, bytes, arrays and tables. */
    uint64_t max_data_bytes;
} lpl_client_def;

/** A client with a socket of its own, which does not reconnect. */
static inline lpl_client_def lpl_client_def_default(void) {
    const lpl_client_def def = {
        sizeof(lpl_client_def), 5000, LPL_NULL, LPL_NULL, LPL_NULL, 100, 65536, LPL_NULL, LPL_NULL, 120000,
        LPL_DEFAULT_DATA_BYTES};
    return def;
}

enum {
    LPL_INPUT_AXES = 4 /**< How many axes of its own a game has. It never changes. */
};

/** What the player does in one tick. Values out of range are clamped, and NaN is read as 0. */
typedef struct lpl_input {
    /** Its `sizeof`. */
    uint32_t size;
    /** Where to walk along the world's x (y is up). With `move_z`, a length of 1 is full speed. */
    float move_x;
    /** The same along z. */
    float move_z;
    /** Radians about +y, any value; 0 faces +z. */
    float yaw;
    /** Radians, from -pi/2 to pi/2. */
    float pitch;
    /** The game's own bits. */
    uint32_t buttons;
    /** The game's own, from -1 to 1. */
    float axes[LPL_INPUT_AXES];
    /** Jumps, if the avatar stands on something. */
    bool jump;
    /** From a headset: a blink has just begun. */
    bool blink;
    /** From a headset: -1 to 1, in steps of 0.01, where 0 is neutral. A game can have it change the walking
     * speed. */
    float concentration;
    /** Held: goes faster, if the game allows it. */
    bool sprint;
    /** Held: crouches, if the game allows it. It goes down while swimming or flying, and `jump` goes up. */
    bool crouch;
    /** Zeros. */
    uint8_t padding[2];
} lpl_input;

/** Standing still and facing +z, with nothing pressed. */
static inline lpl_input lpl_input_default(void) {
    const lpl_input input = {
        sizeof(lpl_input), 0, 0, 0, 0, 0, {0, 0, 0, 0}, false, false, 0, false, false, {0, 0}};
    return input;
}

/** What kind of body an entity is. With neither of the first two it is dynamic. */
enum {
    LPL_ENTITY_STATIC = 1,    /**< Physics never moves it. */
    LPL_ENTITY_KINEMATIC = 2, /**< It moves at its velocity, and nothing stops it. */
    LPL_ENTITY_TRIGGER = 4,   /**< It is not solid. */
    LPL_ENTITY_AVATAR = 16,   /**< A player steers it. */
    /** The client's own projectile, for which the server's entity has yet to arrive. */
    LPL_ENTITY_PROVISIONAL = 1 << 16,
    LPL_ENTITY_LADDER = 1 << 20, /**< A trigger in which avatars climb. */
    LPL_ENTITY_WATER = 1 << 21   /**< A trigger in which avatars swim. */
};

/** An entity in view, as it is at lpl_stats::view_tick. What is predicted, and what is attached to that, is
 * as new as the client has it. Vectors are x, y, z. */
typedef struct lpl_entity {
    /** Its `sizeof`. */
    uint32_t size;
    /** What the game has set. The server gives it no meaning. */
    int32_t health;
    /** The same for every client. It is reused only if a rollback or a crash undoes its spawn. */
    uint64_t id;
    /** The centre in the newest snapshot, in 1/65536 m. It is exact for static boxes and for what is
     * predicted, and to the nearest 1/512 m for what rests. For what moves it is within 1 cm on each axis up
     * to 10 m away, and within 8 cm at any distance. */
    int64_t position_q16[3];
    /** Where to draw it now, in metres: predicted for the own avatar and what it pushes, and interpolated for
     * the rest. What is attached to a body or rides on one is drawn with that body, and a teleport is a jump.
     */
    double position[3];
    /** Half of the box's width, height and depth, in metres. */
    float half_size[3];
    /** A unit quaternion, interpolated: x, y, z, w. */
    float rotation[4];
    /** Whether this client's inputs steer it. */
    bool is_own_avatar;
    /** Any of the `LPL_ENTITY_` flags. */
    uint32_t flags;
    /** Of `position`, in metres a second. */
    float velocity[3];
} lpl_entity;

/** An empty one, for the library to fill. */
static inline lpl_entity lpl_entity_default(void) {
    const lpl_entity entity = {sizeof(lpl_entity), 0,     0, {0, 0, 0}, {0, 0, 0}, {0, 0, 0},
                               {0, 0, 0, 1},       false, 0, {0, 0, 0}};
    return entity;
}

/** Counts are totals since lpl_client_connect(). Bytes are UDP payloads: our header and encryption are
 * included. */
typedef struct lpl_stats {
    /** Its `sizeof`. */
    uint32_t size;
    /** The server's ticks a second; 0 until it has answered. */
    uint32_t tick_rate;
    /** The tick of the newest snapshot. */
    uint64_t server_tick;
    /** Snapshots of which at least one datagram arrived before any of a later one. */
    uint64_t snapshots;
    /** Records of an entity appearing or changing. */
    uint64_t entity_updates;
    /** All that were read. */
    uint64_t received_datagrams;
    /** The bytes of those. */
    uint64_t received_bytes;
    /** Those of the received that were malformed, forged or repeated. */
    uint64_t rejected_datagrams;
    /** All that were handed to the socket or to the `send` callback. */
    uint64_t sent_datagrams;
    /** The bytes of those. */
    uint64_t sent_bytes;
    /** Ticks for which an input was made. */
    uint64_t input_ticks;
    /** Snapshots that showed a prediction to have been wrong. */
    uint64_t corrections;
    /** The moment that interpolated entities show, in the server's ticks. */
    double view_tick;
    /** The moment that predicted entities show. It lies ahead of the server, so that inputs are in time. */
    double input_tick;
    /** Smoothed, and without the time that either side took to answer. */
    float round_trip_ms;
    /** The share of about the last hundred datagrams from the server that was lost. */
    float received_loss;
    /** The same, on the way to the server. */
    float sent_loss;
    /** From the server, over the last second. */
    float received_bytes_per_second;
    /** To the server, over the last second. */
    float sent_bytes_per_second;
    /** Of reliable messages that the server has yet to confirm. */
    uint32_t queued_message_bytes;
    /** Times that the connection has moved to another node of a mesh. The game need do nothing about it. */
    uint64_t hops;
    /** Those of `corrections` that moved the own avatar, as it was predicted by then, by over 5 cm. */
    uint64_t large_corrections;
} lpl_stats;

/** Zeros, for the library to fill. */
static inline lpl_stats lpl_stats_default(void) {
    const lpl_stats stats = {
        sizeof(lpl_stats), 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0};
    return stats;
}

/** Makes a disconnected client. A null `def` means the defaults. On failure `*client` is null. Free it with
 * lpl_client_destroy().
 * @return #LPL_ERROR_ARGUMENT also for one callback without the other, and for a `connect_timeout_ms` or a
 * `message_bytes_per_second` of 0. */
LPL_API lpl_result lpl_client_create(const lpl_client_def* def, lpl_client** client);

/** Disconnects with #LPL_REASON_QUIT if need be, and frees the client. Accepts null. */
LPL_API void lpl_client_destroy(lpl_client* client);

/** Starts to connect with a token (see lpl/token.h), which is copied. lpl_client_update() does the rest.
 * @return #LPL_ERROR_STATE unless it is disconnected, and #LPL_ERROR_TOKEN if the bytes are no token. */
LPL_API lpl_result lpl_client_connect(lpl_client* client, const uint8_t* token, size_t token_bytes,
                                      uint64_t now_ns);

/** Reads what has arrived, sends what is due and notices timeouts. Call it every frame.
 * @return The state afterwards. */
LPL_API lpl_state lpl_client_update(lpl_client* client, uint64_t now_ns);

/** Gives the player's input. Call it every frame, after lpl_client_update() and before drawing. It stands for
 * each tick that has begun since the last call; those are predicted, and sent at once. If none has, a press
 * of jump or of a button is kept for the next. When inputs stop for a quarter of a second, so does the
 * avatar.
 * @return #LPL_ERROR_STATE unless connected. */
LPL_API lpl_result lpl_client_send_input(lpl_client* client, const lpl_input* input);

/** Tells the server, and is disconnected on return. `reason` is #LPL_REASON_QUIT or one of the game's own.
 * Messages that are still queued are lost. Does nothing to a client that is disconnected already. */
LPL_API void lpl_client_disconnect(lpl_client* client, lpl_reason reason);

/** The state now. Only updating, connecting and disconnecting change it. */
LPL_API lpl_state lpl_client_state(const lpl_client* client);

/** #LPL_REASON_NONE unless a connection, or an attempt at one, has ended. */
LPL_API lpl_reason lpl_client_reason(const lpl_client* client);

/** Why the connection was lost, while the client is reconnecting; otherwise #LPL_REASON_NONE. Reliable
 * messages that were on their way then are lost, as with any new connection. */
LPL_API lpl_reason lpl_client_reconnect_reason(const lpl_client* client);

/** How many entities are in view, the own avatar included. */
LPL_API size_t lpl_client_entity_count(const lpl_client* client);

/** Fills `entity`, whose `size` must be set. Indices change in lpl_client_update(); ids do not.
 * @return False if `index` is not below lpl_client_entity_count(). */
LPL_API bool lpl_client_entity(const lpl_client* client, size_t index, lpl_entity* entity);

/** Fills `entity`, whose `size` must be set.
 * @return False if no entity in view has the id. */
LPL_API bool lpl_client_find_entity(const lpl_client* client, uint64_t id, lpl_entity* entity);

/** Fills `entity`, whose `size` must be set, with the own avatar.
 * @return False until the avatar has arrived. */
LPL_API bool lpl_client_avatar(const lpl_client* client, lpl_entity* entity);

/** Whether the token admitted a spectator. False until the server has said so, just after the connection. */
LPL_API bool lpl_client_is_spectator(const lpl_client* client);

/** Sets where a spectator looks from, in metres. It starts at the origin. The server ignores a player's.
 * @return #LPL_ERROR_ARGUMENT for a place that is not in the world. */
LPL_API lpl_result lpl_client_set_camera(lpl_client* client, const double position[3]);

/** Fills `stats`, whose `size` must be set. They outlast the connection. */
LPL_API lpl_result lpl_client_stats(const lpl_client* client, lpl_stats* stats);

#ifdef __cplusplus
}
#endif

#endif
