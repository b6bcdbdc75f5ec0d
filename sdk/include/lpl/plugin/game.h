/** @file
 * What a game plugin declares, and what it is handed during a tick. The functions are in lpl/plugin.h.
 */
#ifndef LPL_PLUGIN_GAME_H
#define LPL_PLUGIN_GAME_H

#include "lpl/events.h"
#include "lpl/movement.h"
#include "lpl/plugin/maths.h"
#include "lpl/token.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A declaration gives a handle that is good for as long as the plugin is loaded. */

/** A set of fields that an entity has or lacks as a whole. */
typedef struct lpl_component_id {
    /** The host's to choose. 0 is never valid. */
    uint32_t index;
} lpl_component_id;

/** One value of a component, or a built-in column. */
typedef struct lpl_field_id {
    /** The host's to choose. 0 is never valid. */
    uint32_t index;
} lpl_field_id;

/** A kind of timer. Each entity can have one of each kind running, and so can the world. */
typedef struct lpl_timer_id {
    /** The host's to choose. 0 is never valid. */
    uint32_t index;
} lpl_timer_id;

/** World-wide state: a map from 64-bit keys to 64-bit values, or to bytes. As with a field, a handler's
 * update acts at once, and a system's is a command. */
typedef struct lpl_table_id {
    /** The host's to choose. 0 is never valid. */
    uint32_t index;
} lpl_table_id;

/** How a field is stored, and so the type of its column. */
typedef enum lpl_type {
    LPL_TYPE_I8 = 1,        /**< An `int8_t`. */
    LPL_TYPE_U8 = 2,        /**< A `uint8_t`. */
    LPL_TYPE_I16 = 3,       /**< An `int16_t`. */
    LPL_TYPE_U16 = 4,       /**< A `uint16_t`. */
    LPL_TYPE_I32 = 5,       /**< An `int32_t`. */
    LPL_TYPE_U32 = 6,       /**< A `uint32_t`. */
    LPL_TYPE_I64 = 7,       /**< An `int64_t`. */
    LPL_TYPE_U64 = 8,       /**< A `uint64_t`. */
    LPL_TYPE_FIXED = 9,     /**< An #lpl_fixed. */
    LPL_TYPE_ENTITY = 10,   /**< A `uint64_t` id, or 0. */
    LPL_TYPE_ROTATION = 11, /**< An `int64_t` from lpl_host::rotation. */
    LPL_TYPE_TEXT = 12,     /**< Valid UTF-8, for lpl_host::get_bytes. This and the next two since ABI 2. */
    LPL_TYPE_BYTES = 13,    /**< Any bytes. */
    LPL_TYPE_ARRAY = 14,    /**< Elements of one size. Clients are sent only the part that changes. */
    LPL_TYPE_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_type;

/** Limits of a game's data. */
enum {
    LPL_MAX_FIELD_BYTES = 65536 /**< The longest value of a field, or of an entry of a table. */
};

/** What lpl_host::renamed and lpl_host::dropped speak of. Since ABI 2. */
typedef enum lpl_state_kind {
    LPL_STATE_PLUGIN = 0,            /**< The plugin itself, with its timers and tables. */
    LPL_STATE_COMPONENT = 1,         /**< A component, with its fields. */
    LPL_STATE_FIELD = 2,             /**< A field, named as "component.field". */
    LPL_STATE_TIMER = 3,             /**< A kind of timer. */
    LPL_STATE_TABLE = 4,             /**< A table. */
    LPL_STATE_KIND_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_state_kind;

/** Which clients are sent a value. */
typedef enum lpl_visibility {
    LPL_SERVER_ONLY = 0,             /**< None. */
    LPL_OWNER_ONLY = 1,              /**< The player whose avatar the entity is, or is attached to. */
    LPL_PUBLIC = 2,                  /**< Every client that sees the entity. */
    LPL_GROUP_ONLY = 3,              /**< The owner, and the group that lpl_host::share names. Since ABI 2. */
    LPL_VISIBILITY_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_visibility;

/** What lpl_host::reveal tells clients of each entity that they see. Since ABI 2. */
enum {
    LPL_REVEAL_NAMES = 1 << 0,   /**< Its name, as the text field "name". */
    LPL_REVEAL_PARENTS = 1 << 1, /**< The id of what it is attached to, as the field "parent". */
    LPL_REVEAL_PLAYERS = 1 << 2  /**< Of an avatar: its player's id, as the field "player". */
};

/** The limits of who sees what. Since ABI 2. */
enum {
    LPL_MAX_PLAYER_GROUPS = 256,        /**< The groups that one player is in. */
    LPL_MAX_HIDDEN_FROM_PLAYERS = 1024, /**< The players that one entity is hidden from by id. */
    LPL_MAX_HIDDEN_FROM_GROUPS = 64,    /**< The groups that one entity is hidden from. */
    LPL_MAX_VIEW_METRES = 4096          /**< A view distance or a view radius. */
};

/** A field of a component. */
typedef struct lpl_field_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** How it is stored. */
    lpl_type type;
    /** Everyone else knows it as "component.name". */
    const char* name;
    /** Which clients are sent it. */
    lpl_visibility visibility;
    /** Clients get the nearest multiple of two to this power, and no change within that. */
    uint32_t dropped_bits;
    /** Its value when the component is added. */
    int64_t initial;
    /** For text, bytes and arrays, which start empty: the longest value. 0 means the most that
     * #LPL_MAX_FIELD_BYTES allows. Since ABI 2. */
    uint32_t max_bytes;
    /** For an array, and no other type: the size of an element. It must divide `max_bytes`. Since ABI 2. */
    uint32_t element_bytes;
} lpl_field_def;

/** A table, for lpl_host::add_table_with. Since ABI 2. */
typedef struct lpl_table_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** Which clients are sent it. A table has no owner, so it cannot be #LPL_OWNER_ONLY. */
    lpl_visibility visibility;
    /** Clients know it as "plugin.name". */
    const char* name;
    /** The longest value, up to #LPL_MAX_FIELD_BYTES. 0 makes a table of numbers. */
    uint32_t max_bytes;
} lpl_table_def;

/** One call of a plugin's code by the host. */
typedef struct lpl_call lpl_call;

/** On whose behalf the plugin acts. That fixes the order of its commands and its random numbers, however the
 * work is shared among threads. It is good until the function that was handed it returns. */
typedef struct lpl_actor {
    /** The host's own. */
    lpl_call* call;
    /** The entity or the player that the call is about, or 0. */
    uint64_t id;
} lpl_actor;

/** Entities that all have a system's components. Which ones come together, and in what order, differs from
 * run to run, so no row's result may depend on another row of the batch. */
typedef struct lpl_batch {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** The rows of each column. */
    uint32_t count;
    /** The host's own. */
    lpl_call* call;
    /** The entity of each row. */
    const uint64_t* ids;
    /** The `position` columns count from here. */
    lpl_point origin;
    /** How many ticks the call stands for: 1 in the active tier, and more in the background. */
    uint32_t ticks;
} lpl_batch;

/** The actor for a row's entity. */
static inline lpl_actor lpl_row(const lpl_batch* batch, uint32_t row) {
    const lpl_actor actor = {batch->call, batch->ids[row]};
    return actor;
}

/** Each phase runs handlers and then systems, and ends by applying their commands. */
typedef enum lpl_phase {
    LPL_BEFORE_PHYSICS = 0,     /**< This tick's physics will see what it does. */
    LPL_AFTER_PHYSICS = 1,      /**< The buffers have been swapped: bodies are where clients will see them. */
    LPL_PHASE_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_phase;

/** How far from the players a system runs. No system runs where the world hibernates. */
typedef enum lpl_tier {
    LPL_TIER_ACTIVE = 0,       /**< Only in the active tier. */
    LPL_TIER_BACKGROUND = 1,   /**< In the active tier, and at `tiers.background_rate` in the background. */
    LPL_TIER_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_tier;

/** A function over columns. Each list is names with spaces between them, and may be null. In `reads` and
 * `writes`, "a" stands for every field "a.b" too. */
typedef struct lpl_system_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** When in the tick it runs. */
    lpl_phase phase;
    /** Everyone else knows it as "plugin.name". */
    const char* name;
    /** Called from several threads at once, for different batches. */
    void (*run)(void* user, const lpl_batch* batch);
    /** The components that an entity must have, besides those whose fields are written. */
    const char* with;
    /** The fields that it reads, of its own rows or of any entity. */
    const char* reads;
    /** The fields that it writes, and may read, of its own rows. */
    const char* writes;
    /** Systems that it comes after. Otherwise the order is that of the declarations. */
    const char* after;
    /** Systems that it comes before. */
    const char* before;
    /** How far from the players it runs. */
    lpl_tier tier;
} lpl_system_def;

/** What a player's connect token says. */
typedef struct lpl_grant {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** Whether it admits a spectator, who has no avatar. */
    bool spectator;
    /** The player's id. */
    uint64_t player;
    /** #LPL_TOKEN_USER_DATA_BYTES, from the game's back end. */
    const uint8_t* user_data;
    /** In the tick of a join: the player has their old avatar back, as it was when they left. */
    bool returning;
} lpl_grant;

/** The player whom the daemon's own adapters steer. No token can claim this id. */
#define LPL_LOCAL_PLAYER UINT64_MAX

/** A player, and their input in force. Every value of an input is the client's to choose. */
typedef struct lpl_player {
    /** Its `sizeof`. */
    uint32_t size;
    /** The game's own bits. */
    uint32_t buttons;
    /** From the connect token. */
    uint64_t id;
    /** 0 for a spectator. */
    uint64_t avatar;
    /** Where to walk along the world's x, from -1 to 1. */
    lpl_fixed move_x;
    /** The same along z. */
    lpl_fixed move_z;
    /** The game's own, from -1 to 1. */
    lpl_fixed axes[LPL_INPUT_AXES];
    /** Where the player looks, about +y, for lpl_host::direction. */
    lpl_angle yaw;
    /** How far up the player looks. Looking down wraps below 0. */
    lpl_angle pitch;
    /** Whether jump is pressed in this tick. */
    bool jump;
    /** From a headset: a blink has just begun. */
    bool blink;
    /** From a headset: -1 to 1, where 0 is neutral. */
    lpl_fixed concentration;
    /** Whether sprint is held, allowed or not. Since ABI 2. */
    bool sprint;
    /** Whether crouch is held, allowed or not. Since ABI 2. */
    bool crouch;
} lpl_player;

/** From a client. */
typedef struct lpl_message {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** How the client sent it. */
    lpl_delivery delivery;
    /** Never null. */
    const uint8_t* bytes;
    /** The length of `bytes`, which may be 0. */
    size_t byte_count;
} lpl_message;

/** The beginning or end of a contact, or of a body's stay in a trigger. At an end, either may be gone. */
typedef struct lpl_touch {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** Whether it began in this tick. Otherwise it ended. */
    bool began;
    /** Of a contact, the lower id, which is 0 for the ground and the level. Otherwise the trigger. */
    uint64_t a;
    /** The other body. */
    uint64_t b;
    /** Of a contact: how fast they closed in, in metres a second. */
    lpl_fixed speed;
    /** Of a contact: the normal of the face of `a`. Zero for a trigger. */
    lpl_vec normal;
} lpl_touch;

/** What an avatar was attached to, with the arguments that `attach` had. Since ABI 2. */
typedef struct lpl_ride {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** Whether the avatar turned with the parent. */
    bool turns;
    /** The entity, which may have moved on or be gone. */
    uint64_t parent;
    /** From the parent's centre to the avatar's. */
    lpl_vec offset;
} lpl_ride;

/** A game's handlers. Any may be null, and what they are handed is valid only during the call. All but
 * `admit` are part of the tick, and run on one thread. Events of one kind come in the order of their ids, and
 * the kinds in this order: the messages of those who go, `disconnect`, `leave`, `start`, `join`, `lost_ride`,
 * `connect`, `input`, `message`, timers, `tick`, and after physics `contact`, `trigger`, `fall` and `crush`.
 */
typedef struct lpl_handlers {
    /** Its `sizeof`. */
    uint32_t size;
    /** Decides on a client that has proven its token. It runs between ticks and is never replayed, so it may
     * use the clock or the plugin's own data, but it cannot see the world and must not wait.
     * @return 0 to admit, or else #LPL_REASON_REFUSED or a reason of the game's own. */
    uint32_t (*admit)(void* user, const lpl_grant* grant);
    /** The avatar is still there, and goes once these commands are applied. The player's last messages have
     * been handled. */
    void (*leave)(void* user, lpl_actor me, const lpl_player* player);
    /** The first tick that this plugin has in a world: once, however often the server starts. */
    void (*start)(void* user, lpl_actor me);
    /** The player has a new avatar, or if `grant->returning` their old one, with its components, children and
     * timers. */
    void (*join)(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
    /** A client has had no message yet: one that joined, a spectator, or a player's newer connection. */
    void (*connect)(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
    /** Once a tick for each player. `pressed` are the buttons that were up in the tick before. */
    void (*input)(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed);
    /** From a player, a spectator, or a client that went within the tick in which it came. */
    void (*message)(void* user, lpl_actor me, const lpl_player* from, const lpl_message* message);
    /** The end of what `connect` began. `reason` is an #lpl_reason, which the client may have chosen. */
    void (*disconnect)(void* user, lpl_actor me, const lpl_player* player, uint32_t reason);
    /** Once in each tick. */
    void (*tick)(void* user, lpl_actor me);
    /** After physics, where either body is #LPL_BODY_REPORTS. */
    void (*contact)(void* user, lpl_actor me, const lpl_touch* touch);
    /** After physics. */
    void (*trigger)(void* user, lpl_actor me, const lpl_touch* touch);
    /** After physics: a dynamic body has fallen out of the world. If it is still under the level's fall limit
     * once this phase's commands are applied, the host removes it, or puts an avatar at a spawn place, at
     * rest. Since ABI 2. */
    void (*fall)(void* user, lpl_actor me, uint64_t entity);
    /** After physics: the kinematic body `by` is more than 10 cm into an avatar that had no room to give way.
     * If that is still so once this phase's commands are applied, the host moves the avatar to the nearest
     * free place. Since ABI 2. */
    void (*crush)(void* user, lpl_actor me, uint64_t avatar, uint64_t by);
    /** After `join`: the player was attached to something when they left. Their avatar has come back where it
     * was then, detached and at rest. Call `attach` to seat it again. Since ABI 2. */
    void (*lost_ride)(void* user, lpl_actor me, const lpl_player* player, const lpl_ride* ride);
} lpl_handlers;

/** A handler for a timer that has run out. `me.id` is its entity, or 0 for the world's. */
typedef void lpl_timer_fn(void* user, lpl_actor me, int64_t value);

/** What kind of body it is. With neither of the first two it is dynamic. */
enum {
    LPL_BODY_STATIC = 1 << 0,          /**< Physics never moves it. */
    LPL_BODY_KINEMATIC = 1 << 1,       /**< It moves at its velocity, and nothing stops it. */
    LPL_BODY_TRIGGER = 1 << 2,         /**< With either of those: it is not solid, and reports what enters. */
    LPL_BODY_DRIVEN = 1 << 3,          /**< Its velocity along the ground is that of the `drive` fields. */
    LPL_BODY_REPORTS = 1 << 5,         /**< Its contacts become events. */
    LPL_BODY_SLEEPLESS = 1 << 6,       /**< It never falls asleep. */
    LPL_BODY_WEIGHTLESS = 1 << 7,      /**< Gravity leaves it alone. */
    LPL_BODY_REWINDABLE = 1 << 13,     /**< lpl_host::ray_seen_by finds it where it was, as any platform. */
    LPL_BODY_ALWAYS_VISIBLE = 1 << 14, /**< Every client is sent it, at any distance. */
    LPL_BODY_LADDER = 1 << 20,         /**< With #LPL_BODY_TRIGGER: avatars climb in it. Since ABI 2. */
    LPL_BODY_WATER = 1 << 21,          /**< With #LPL_BODY_TRIGGER: avatars swim in it. Since ABI 2. */
    /* Only the host sets the rest. */
    LPL_BODY_AVATAR = 1 << 4,      /**< A player steers it. */
    LPL_BODY_BACKGROUND = 1 << 10, /**< It is in the background tier. */
    LPL_BODY_HIBERNATED = 1 << 11, /**< It is in the hibernated tier. */
    LPL_BODY_ASLEEP = 1 << 16,     /**< It has come to rest. */
    LPL_BODY_SUPPORTED = 1 << 17,  /**< It rests, through any number of bodies, on something firm. */
    LPL_BODY_GHOST = 1 << 19       /**< Another node of the mesh owns it. */
};

enum {
    LPL_ALL_LAYERS = 0xffff /**< Each of the 16 layers. */
};

/** A body to spawn. */
typedef struct lpl_body_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** Any of the `LPL_BODY_` flags that are not the host's. */
    uint32_t flags;
    /** The centre. */
    lpl_point position;
    /** Half of the box's width, height and depth. */
    lpl_vec half_size;
    /** A driven body starts with this as its drive too. */
    lpl_vec velocity;
    /** In kg. */
    lpl_fixed mass;
    /** How much it grips what it touches, from 0 to 2. */
    lpl_fixed friction;
    /** How much it bounces, from 0 to 1. */
    lpl_fixed restitution;
    /** A bit for each layer. Two bodies meet only if each is in a layer that the other collides with. */
    uint16_t layers;
    /** A bit for each layer that it meets. */
    uint16_t collides_with;
    /** The server sends it to clients, and gives it no meaning. */
    int32_t health;
    /** How it is turned about +y. A static or kinematic box collides so, and a dynamic one is only shown so.
     */
    lpl_angle yaw;
} lpl_body_def;

/** A dynamic 1 m cube of 1 kg at the origin, with a health of 0. */
static inline lpl_body_def lpl_body_def_default(void) {
    const lpl_fixed half = LPL_Q16(0.5);
    const lpl_body_def def = {
        sizeof(lpl_body_def), 0, {0, 0, 0}, {half, half, half}, {0, 0, 0}, LPL_Q16(1), half, half, 1,
        LPL_ALL_LAYERS,       0, 0};
    return def;
}

/** How avatars are built and how they move. Clients are told, and predict with the same figures. */
typedef struct lpl_avatar_def {
    /** Its `sizeof`. */
    uint32_t size;
    /** Any of #LPL_BODY_REPORTS and #LPL_BODY_ALWAYS_VISIBLE. */
    uint32_t flags;
    /** Half of the box's width, height and depth. */
    lpl_vec half_size;
    /** In kg. */
    lpl_fixed mass;
    /** In metres a second. This and the next four are from 0 to 1,000. */
    lpl_fixed walk_speed;
    /** While it stands on something, in m/s^2. */
    lpl_fixed ground_acceleration;
    /** While it does not, in m/s^2. */
    lpl_fixed air_acceleration;
    /** Upward, in metres a second. */
    lpl_fixed jump_speed;
    /** The highest ledge that it walks onto, in metres. */
    lpl_fixed step_height;
    /** As in #lpl_body_def. */
    uint16_t layers;
    /** As in #lpl_body_def. */
    uint16_t collides_with;
    /** Up to 0.3, with which lpl_player::concentration scales the walking speed from 0.7 to 1.3. Any client
     * can claim to concentrate, and so the default is 0. */
    lpl_fixed concentration_effect;
    /** The steepest slope that it walks up, at most 80. 0 means 50. Since ABI 2. */
    lpl_fixed max_slope_degrees;
} lpl_avatar_def;

/** What a server with no game uses. */
static inline lpl_avatar_def lpl_avatar_def_default(void) {
    const lpl_vec half_size = {19661, 58982, 19661}; /* 0.6 by 1.8 m */
    const lpl_avatar_def def = {sizeof(lpl_avatar_def),
                                0,
                                half_size,
                                LPL_Q16(80),
                                LPL_Q16(5),
                                LPL_Q16(60),
                                LPL_Q16(15),
                                LPL_Q16(5),
                                LPL_Q16(0.4),
                                1,
                                LPL_ALL_LAYERS,
                                0,
                                0};
    return def;
}

/** The part of an entity that only physics and commands change, so that reading it needs no declaration. */
typedef struct lpl_body_info {
    /** Its `sizeof`. */
    uint32_t size;
    /** Any of the `LPL_BODY_` flags. */
    uint32_t flags;
    /** The centre. */
    lpl_point position;
    /** Half of the box's width, height and depth. */
    lpl_vec half_size;
    /** A bit for each layer that it is in. */
    uint16_t layers;
    /** A bit for each layer that it meets. */
    uint16_t collides_with;
    /** What it is attached to, or 0. */
    uint64_t parent;
    /** Whose it is, if it is an avatar. */
    uint64_t player;
    /** As lpl_host::set_damping takes it. Since ABI 2. */
    lpl_fixed damping;
    /** As lpl_host::set_gravity_scale takes it. Since ABI 2. */
    lpl_fixed gravity_scale;
} lpl_body_info;

/** Which bodies a query sees, in any tier. */
typedef struct lpl_filter {
    /** Its `sizeof`. */
    uint32_t size;
    /** A body counts if it is in any of these. */
    uint16_t layers;
    /** Whether triggers count too. */
    bool triggers;
    /** Whether the ground plane stops rays and sweeps. */
    bool ground;
    /** An entity that does not count, or 0. */
    uint64_t ignore;
    /** Whether rays and sweeps pass through the level. Since ABI 2. */
    bool through_level;
} lpl_filter;

/** Every solid body, and the level. A null filter means the same. */
static inline lpl_filter lpl_filter_default(void) {
    const lpl_filter filter = {sizeof(lpl_filter), LPL_ALL_LAYERS, false, false, 0, false};
    return filter;
}

/** Where a ray or a sweep stopped. */
typedef struct lpl_hit {
    /** Its `sizeof`. */
    uint32_t size;
    /** How much of the way was free, from 0 to 1. */
    lpl_fixed fraction;
    /** 0 for the ground and the level. */
    uint64_t entity;
    /** Where the ray's tip or the box's centre stopped. */
    lpl_point point;
    /** Of the face that was hit, or zero if the cast began inside. */
    lpl_vec normal;
} lpl_hit;

/** A result of lpl_host::nearest. It never grows. */
typedef struct lpl_neighbour {
    /** To the nearest point of the body, in 2^-32 square metres. */
    uint64_t distance_squared;
    /** Its id. */
    uint64_t entity;
} lpl_neighbour;

/** A change to an entry of a table. The first three make an entry that is missing with the value given. */
typedef enum lpl_update {
    LPL_UPDATE_ADD = 0,          /**< It wraps on overflow, so that the order does not matter. */
    LPL_UPDATE_MIN = 1,          /**< The smaller stays. */
    LPL_UPDATE_MAX = 2,          /**< The larger stays. */
    LPL_UPDATE_SET = 3,          /**< The last in the order of commands wins. */
    LPL_UPDATE_ERASE = 4,        /**< Removes the entry, and ignores the value. */
    LPL_UPDATE_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_update;

/** An entry of a table. It never grows. */
typedef struct lpl_entry {
    /** Unique in its table. */
    uint64_t key;
    /** What the updates have made of it. */
    int64_t value;
} lpl_entry;

#ifdef __cplusplus
}
#endif

#endif
