/** @file
 * The plugin ABI of lplserverd. A plugin is a shared library that defines #LPL_PLUGIN and links nothing of
 * ours: it reaches the host through one table of functions. docs/plugins.md is the guide.
 *
 * A plugin is trusted code. The host refuses mistakes that it can see, and is no sandbox.
 *
 * The host copies whatever a pointer leads to before the function returns. A struct that starts with `size`
 * must have it set, also where the host is to fill the rest. The host takes the members that an older
 * plugin's struct lacks as zeros.
 */
#ifndef LPL_PLUGIN_H
#define LPL_PLUGIN_H

#include "lpl/plugin/adapter.h"
#include "lpl/plugin/game.h"

#ifdef __cplusplus
extern "C" {
#endif

/** Rises when #lpl_host or a struct grows. A host loads plugins of its own version and of every earlier one,
 * and refuses the rest. It can be used in `#if`. */
#define LPL_PLUGIN_ABI 2

/** A loaded plugin, from its `setup` to its `teardown`. */
typedef struct lpl_instance lpl_instance;

/** A series for Prometheus. */
typedef struct lpl_metric_id {
    /** The host's to choose. 0 is never valid. */
    uint32_t index;
} lpl_metric_id;

/** What a measurement does to a metric. */
typedef enum lpl_metric_kind {
    LPL_COUNTER = 0,                  /**< It is added, and must not be negative. */
    LPL_GAUGE = 1,                    /**< It replaces the last. */
    LPL_METRIC_KIND_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_metric_kind;

/** As in `log.level`. */
typedef enum lpl_log_level {
    LPL_LOG_DEBUG = 0,              /**< Left out unless it is asked for. */
    LPL_LOG_INFO = 1,               /**< The usual course of things. */
    LPL_LOG_WARNING = 2,            /**< An operator should look. */
    LPL_LOG_ERROR = 3,              /**< Something has failed. */
    LPL_LOG_LEVEL_LIMIT = INT32_MAX /**< Makes room in the type. */
} lpl_log_level;

/** The host's functions. There is one table in a process, so a plugin may keep the pointer in a global. */
typedef struct lpl_host {
    /** Its `sizeof` in the host, which may be larger than yours. */
    uint32_t size;
    /** The host's #LPL_PLUGIN_ABI, which is at least the plugin's. */
    uint32_t abi;

    /** @name Settings
     * Only during `setup`. Each reads a key of the plugin's own table, `[plugins.NAME]`, and gives `usual` if
     * it is not there. A wrong value, and a key that the plugin never asks for, refuse the start. Dots lead
     * into tables and arrays: "teams.0.name".
     * @{ */
    /** `true` or `false`. */
    bool (*setting_bool)(lpl_instance* self, const char* key, bool usual);
    /** A whole number from `min` to `max`. */
    int64_t (*setting_integer)(lpl_instance* self, const char* key, int64_t usual, int64_t min, int64_t max);
    /** A number from `min` to `max`. For the rules of a tick, use `setting_fixed`. */
    double (*setting_number)(lpl_instance* self, const char* key, double usual, double min, double max);
    /** The same number, rounded in the same way on every machine. */
    lpl_fixed (*setting_fixed)(lpl_instance* self, const char* key, double usual, double min, double max);
    /** The text lasts until `teardown` has returned. */
    const char* (*setting_text)(lpl_instance* self, const char* key, const char* usual);
    /** Likewise. A relative path starts from the settings file. */
    const char* (*setting_path)(lpl_instance* self, const char* key, const char* usual);
    /** The length of an array. */
    uint32_t (*setting_count)(lpl_instance* self, const char* key);
    /** Ticks a second. */
    uint32_t (*tick_rate)(const lpl_instance* self);
    /** @} */

    /** @name Declarations
     * Only during `setup`. A mistake refuses the start with its cause, so no result needs checking. A name is
     * a lower-case letter followed by letters, digits and `_`, and at most 31 bytes.
     * @{ */
    /** Refuses the start. */
    void (*fail)(lpl_instance* self, const char* why);
    /** Clients that `visibility` allows get a field of the component's name, which is 1 where it is present.
     */
    lpl_component_id (*add_component)(lpl_instance* self, const char* name, lpl_visibility visibility);
    /** To a component that this plugin has added. */
    lpl_field_id (*add_field)(lpl_instance* self, lpl_component_id component, const lpl_field_def* def);
    /** Of a plugin that this one needs. */
    lpl_component_id (*find_component)(lpl_instance* self, const char* name);
    /** The same, or a built-in one such as "health" or "position.x". */
    lpl_field_id (*find_field)(lpl_instance* self, const char* name);
    /** A function that runs in each tick, over the entities that have some components. */
    void (*add_system)(lpl_instance* self, const lpl_system_def* def);
    /** At most once. */
    void (*set_handlers)(lpl_instance* self, const lpl_handlers* handlers);
    /** A kind of timer, for `start_timer`. */
    lpl_timer_id (*add_timer)(lpl_instance* self, const char* name, lpl_timer_fn* handler);
    /** A table, for `update`, `lookup` and `entries`. */
    lpl_table_id (*add_table)(lpl_instance* self, const char* name);
    /** Prometheus knows it as "plugin_name". */
    lpl_metric_id (*add_metric)(lpl_instance* self, const char* name, lpl_metric_kind kind, const char* help);
    /** Says how avatars are built. Only one plugin may. */
    void (*set_avatar)(lpl_instance* self, const lpl_avatar_def* def);
    /** Says how `lplserverd bots` plays. Only one plugin may. */
    void (*set_bot)(lpl_instance* self, lpl_bot_fn* bot);
    /** `serve` and `join` start its thread. Open devices there: `check` runs `setup` too. */
    void (*set_adapter)(lpl_instance* self, lpl_adapter_fn* run);
    /** @} */

    /** @name Reading
     * A function that takes an entity gives #LPL_ERROR_NOT_FOUND if it is gone.
     * @{ */
    /** The values of a field for a batch's rows, zeros where a row lacks the component.
     * @return Null if the system did not declare the field, or `value_bytes` is not the size of its type. */
    const void* (*read_column)(const lpl_batch* batch, lpl_field_id field, size_t value_bytes);
    /** The same, for one of the system's `writes`. */
    void* (*write_column)(const lpl_batch* batch, lpl_field_id field, size_t value_bytes);
    /** `*value` is 0 on failure. A position is in the world's coordinates.
     * @return #LPL_ERROR_NOT_FOUND also if the entity lacks the component. In a system, #LPL_ERROR_ACCESS
     * unless the field is among its `reads` and not among its `writes`. */
    lpl_result (*get)(lpl_actor me, uint64_t entity, lpl_field_id field, int64_t* value);
    /** False also for an entity that is gone. */
    bool (*has)(lpl_actor me, uint64_t entity, lpl_component_id component);
    /** Fills `body` with the entity's place, size and kind. */
    lpl_result (*body)(lpl_actor me, uint64_t entity, lpl_body_info* body);
    /** The entity that a scene or lpl_host::rename gave this name, or 0. */
    uint64_t (*named)(lpl_actor me, const char* name);
    /** Players count from 0 in the order of their ids. Spectators are not among them. */
    uint32_t (*player_count)(lpl_actor me);
    /** Fills `player`. @return #LPL_ERROR_NOT_FOUND unless `index` is below `player_count`. */
    lpl_result (*player_at)(lpl_actor me, uint32_t index, lpl_player* player);
    /** Fills `player`. @return #LPL_ERROR_NOT_FOUND unless one with this id is in the world. */
    lpl_result (*player)(lpl_actor me, uint64_t id, lpl_player* player);
    /** It sees every update so far, but not those of this phase's systems. `*value` is 0 if there is no
     * entry. */
    lpl_result (*lookup)(lpl_actor me, lpl_table_id table, uint64_t key, int64_t* value);
    /** Gives the entries from the key `first` up, as many as fit. @return How many. */
    size_t (*entries)(lpl_actor me, lpl_table_id table, uint64_t first, lpl_entry* entries, size_t capacity);
    /** The tick that is being made. A world's first is 1. */
    uint64_t (*tick)(lpl_actor me);
    /** Follows from the world's seed, the tick, the system or event, the actor and `draw` alone. Give each
     * number that an actor needs its own `draw`. */
    uint64_t (*random)(lpl_actor me, uint32_t draw);
    /** @} */

    /** @name Queries
     * They see the world as the phase began. docs/queries.md has the details.
     * @{ */
    /** Gives the bodies that touch the box, lowest ids first, as many as fit. @return How many. */
    size_t (*in_box)(lpl_actor me, lpl_point centre, lpl_vec half_size, const lpl_filter* filter,
                     uint64_t* ids, size_t capacity);
    /** The same for a sphere. */
    size_t (*in_sphere)(lpl_actor me, lpl_point centre, lpl_fixed radius, const lpl_filter* filter,
                        uint64_t* ids, size_t capacity);
    /** Nearest first. */
    size_t (*nearest)(lpl_actor me, lpl_point centre, lpl_fixed reach, const lpl_filter* filter,
                      lpl_neighbour* neighbours, size_t capacity);
    /** @return Whether anything lies on the way. `hit` may be null. */
    bool (*ray)(lpl_actor me, lpl_point from, lpl_vec way, const lpl_filter* filter, lpl_hit* hit);
    /** The same for a box that moves along the way. */
    bool (*sweep)(lpl_actor me, lpl_point from, lpl_vec half_size, lpl_vec way, const lpl_filter* filter,
                  lpl_hit* hit);
    /** A ray into the world as the player saw it, up to 500 ms ago, that passes through their avatar. */
    bool (*ray_seen_by)(lpl_actor me, uint64_t player, lpl_point from, lpl_vec way, const lpl_filter* filter,
                        lpl_hit* hit);
    /** @} */

    /** @name Commands
     * They are applied at the end of the phase: spawns first, and then the rest, each in the order of system,
     * actor and call. #LPL_ERROR_FULL says that a limit has been reached, and #LPL_OK that the command was
     * queued. It can still be refused if it does not suit its body by then, and is then counted.
     * @{ */
    /** `*entity`, unless null, gets a provisional id. Until the actor's call returns, commands take it
     * wherever they take an entity, and an #LPL_TYPE_ENTITY field takes it as its value. Nothing else does.
     * @return #LPL_ERROR_FULL if the world is full. Commands on that provisional id then give
     * #LPL_ERROR_NOT_FOUND. */
    lpl_result (*spawn)(lpl_actor me, const lpl_body_def* def, uint64_t* entity);
    /** Takes the children along. An avatar goes only with its player. */
    lpl_result (*despawn)(lpl_actor me, uint64_t entity);
    /** In a handler, this and the next three act at once, unless they name a provisional id: those wait for
     * the end of the phase, and so come last. Giving a component that is there already changes nothing. */
    lpl_result (*give)(lpl_actor me, uint64_t entity, lpl_component_id component);
    /** Removes a component, and its values with it. */
    lpl_result (*take)(lpl_actor me, uint64_t entity, lpl_component_id component);
    /** For a component's field, "health" or "rotation". The value is cut to what the type holds. */
    lpl_result (*set)(lpl_actor me, uint64_t entity, lpl_field_id field, int64_t value);
    /** Adds to a field that `set` takes, but not to an entity or a rotation. */
    lpl_result (*add)(lpl_actor me, uint64_t entity, lpl_field_id field, int64_t amount);
    /** Puts the centre there, and keeps the velocity. It is refused for a body that is attached then. */
    lpl_result (*teleport)(lpl_actor me, uint64_t entity, lpl_point position);
    /** Changes the box, and leaves the centre where it is. */
    lpl_result (*resize)(lpl_actor me, uint64_t entity, lpl_vec half_size);
    /** In metres a second. This, `drive` and `attach` give #LPL_ERROR_ACCESS for a static body. */
    lpl_result (*set_velocity)(lpl_actor me, uint64_t entity, lpl_vec velocity);
    /** An impulse, in N s. Only a dynamic body that is not attached takes it. This and the next two give
     * #LPL_ERROR_ACCESS for a static or kinematic one. */
    lpl_result (*push)(lpl_actor me, uint64_t entity, lpl_vec impulse);
    /** In N, for the next step of physics. Only a dynamic body takes it. */
    lpl_result (*apply_force)(lpl_actor me, uint64_t entity, lpl_vec force);
    /** Makes a dynamic body #LPL_BODY_DRIVEN at this velocity, and `coast` undoes that. */
    lpl_result (*drive)(lpl_actor me, uint64_t entity, lpl_fixed x, lpl_fixed z);
    /** Leaves a driven body's velocity to physics again. */
    lpl_result (*coast)(lpl_actor me, uint64_t entity);
    /** As in #lpl_body_def. */
    lpl_result (*set_layers)(lpl_actor me, uint64_t entity, uint16_t layers, uint16_t collides_with);
    /** The child keeps its place beside the parent, and has its velocity. A dynamic one then collides with
     * nothing. With `turns`, the child takes the parent's rotation, and the offset turns with it. */
    lpl_result (*attach)(lpl_actor me, uint64_t child, uint64_t parent, lpl_vec offset, bool turns);
    /** Undoes `attach`. The child goes on at the velocity that it had from its parent, and a kinematic one
     * keeps that until `set_velocity`. */
    lpl_result (*detach)(lpl_actor me, uint64_t child);
    /** A name is at most 47 bytes, and unique in the world. "" is none.
     * @return In a handler, #LPL_ERROR_ACCESS if another entity has the name, and no earlier command
     * frees it. */
    lpl_result (*rename)(lpl_actor me, uint64_t entity, const char* name);
    /** Runs the handler `ticks` from now, which is at least 1. It replaces the entity's timer of that kind,
     * and goes with the entity. Entity 0 is the world. A timer that is due in this tick rings before this, or
     * `stop_timer`, is applied. */
    lpl_result (*start_timer)(lpl_actor me, uint64_t entity, lpl_timer_id timer, uint32_t ticks,
                              int64_t value);
    /** Stops the entity's timer of that kind, if it has one. */
    lpl_result (*stop_timer)(lpl_actor me, uint64_t entity, lpl_timer_id timer);
    /** Changes an entry of a table. In a handler it acts at once.
     * @return #LPL_ERROR_FULL for a new entry, if the tables have `plugins.max_table_entries`. */
    lpl_result (*update)(lpl_actor me, lpl_table_id table, uint64_t key, lpl_update how, int64_t value);
    /** @} */

    /** @name Effects
     * They reach the outside once their tick can no longer be undone, and each sort in the order of commands.
     * Reliable messages and kicks also wait until their tick is saved.
     * @{ */
    /** To a player or a spectator. A reliable message that gets #LPL_OK arrives, unless the connection ends.
     * @return #LPL_ERROR_TOO_LARGE past the limits of lpl/events.h. #LPL_ERROR_FULL for a reliable message
     * if this handler, or this actor of a system, has sent all that `plugins.max_effect_kib` allows in a
     * tick.
     */
    lpl_result (*send)(lpl_actor me, uint64_t player, lpl_delivery delivery, const void* bytes,
                       size_t byte_count);
    /** To every player and spectator. */
    lpl_result (*send_all)(lpl_actor me, lpl_delivery delivery, const void* bytes, size_t byte_count);
    /** To those who have the place within their view radius. */
    lpl_result (*send_near)(lpl_actor me, lpl_point place, lpl_delivery delivery, const void* bytes,
                            size_t byte_count);
    /** `reason` is #LPL_REASON_KICKED or one of the game's own. Messages before it are sent, but not resent.
     */
    lpl_result (*kick)(lpl_actor me, uint64_t player, uint32_t reason);
    /** One line, of which the first 900 bytes are kept. */
    lpl_result (*log)(lpl_actor me, lpl_log_level level, const char* text);
    /** Adds to a counter, or sets a gauge. */
    lpl_result (*measure)(lpl_actor me, lpl_metric_id metric, int64_t value);
    /** @} */

    /** @name Outside the tick
     * For `setup`, `admit` and adapters, on any thread.
     * @{ */
    /** As `log`, but at once. */
    lpl_result (*log_now)(lpl_instance* self, lpl_log_level level, const char* text);
    /** As `measure`, but at once. */
    lpl_result (*measure_now)(lpl_instance* self, lpl_metric_id metric, int64_t value);
    /** @} */

    /** @name Maths
     * @{ */
    /** Gives both. Either pointer may be null. */
    void (*sin_cos)(lpl_angle angle, lpl_fixed* sine, lpl_fixed* cosine);
    /** The angle of (x, y) from +x toward +y. So the yaw of a way is `atan2(way.x, way.z)`. */
    lpl_angle (*atan2)(lpl_fixed y, lpl_fixed x);
    /** 0 for a negative value. */
    lpl_fixed (*sqrt)(lpl_fixed value);
    /** Of a vector. */
    lpl_fixed (*length)(lpl_vec vec);
    /** The zero vector stays zero. */
    lpl_vec (*normalise)(lpl_vec vec);
    /** A unit vector. Yaw turns about +y from +z toward +x, and pitch looks up. */
    lpl_vec (*direction)(lpl_angle yaw, lpl_angle pitch);
    /** The value of an #LPL_TYPE_ROTATION field, about a unit axis. */
    int64_t (*rotation)(lpl_vec axis, lpl_angle angle);
    /** Turns a vector by such a value. */
    lpl_vec (*rotate)(int64_t rotation, lpl_vec vec);
    /** As lpl_unpack_rotation(). Pictures and clients hold a rotation in a shorter form, and this is only for
     * that.
     */
    void (*unpack_rotation)(int64_t value, float rotation[4]);
    /** @} */

    /** @name Adapters
     * One thread at a time may take pictures. Any may call the rest, until the adapter's function returns.
     * @{ */
    /** Gives a picture that is newer than the last. It waits for one of the latest two ticks, and at the
     * timeout makes do with an older one. The host makes one for each call, and none unless it is asked.
     * @return Null if there is none yet, or the host is stopping and has no more. It is good until the next
     * call.
     */
    const lpl_picture* (*next_picture)(lpl_adapter* adapter, uint32_t timeout_ms);
    /** Whether the adapter's function should return. */
    bool (*is_stopping)(const lpl_adapter* adapter);
    /** Sets what pictures hold, in metres. A null centre, as at the start, is the avatar or else the origin,
     * and a radius of 0 is the view radius. In `join` the server decides, but a spectator's camera moves. */
    lpl_result (*look)(lpl_adapter* adapter, const double centre[3], double radius);
    /** Stands until the next, or for a quarter of a second. The inputs of all adapters add up. */
    lpl_result (*supply_input)(lpl_adapter* adapter, const lpl_input* input);
    /** To the game, from the same player. @return #LPL_ERROR_FULL while 1 MiB waits. */
    lpl_result (*supply_message)(lpl_adapter* adapter, lpl_delivery delivery, const void* bytes,
                                 size_t byte_count);
    /** Ends `join`, with exit status 1 and this cause unless it is null. The daemon logs the cause and goes
     * on. */
    void (*quit)(lpl_adapter* adapter, const char* why);
    /** Chooses among the `LPL_CONTENT_` flags. At the start they are messages and touches. What an adapter
     * does not ask for costs the tick nothing. */
    lpl_result (*ask_for)(lpl_adapter* adapter, uint32_t contents);
    /** @} */

    /** Whether this node of a mesh owns the place, so that a query there misses nothing. A single
     * daemon owns all. */
    bool (*owns)(lpl_actor me, lpl_point place);

    /** @name Places
     * Since ABI 2. They are queries, and know the level, the ground plane and static boxes, but no other
     * body.
     * @{ */
    /** A centre for an avatar, chosen as for a player who joins. `draw` is as for `random`. */
    lpl_point (*spawn_place)(lpl_actor me, uint32_t draw);
    /** Sets `*place` to `centre` if a box there is free, and else to a near centre that is, upward for
     * choice. A box that is buried under the level comes up onto it. Static boxes count if they are in a
     * layer of `collides_with`.
     * @return #LPL_ERROR_NOT_FOUND if there is no room within about 30 m. `*place` is then `centre`. */
    lpl_result (*free_place)(lpl_actor me, lpl_point centre, lpl_vec half_size, uint16_t collides_with,
                             lpl_point* place);
    /** @} */

    /** @name A body's own damping and gravity
     * Since ABI 2. They are commands, and give #LPL_ERROR_ACCESS for a static or kinematic body and for an
     * avatar.
     * @{ */
    /** The share of its velocity that the body keeps in 1/60 s, up to 1. 0 means `physics.damping`. */
    lpl_result (*set_damping)(lpl_actor me, uint64_t entity, lpl_fixed damping);
    /** Multiplies `physics.gravity`, by 0 to 100. 0 sets #LPL_BODY_WEIGHTLESS, and any other scale clears it.
     */
    lpl_result (*set_gravity_scale)(lpl_actor me, uint64_t entity, lpl_fixed scale);
    /** @} */

    /** @name Migrations
     * Since ABI 2, and only during `setup`. A start that would lose a saved world's values is refused, unless
     * these say what is to become of them. They do nothing in a world that has no need of them, so they can
     * stay in the plugin for good.
     * @{ */
    /** Says that something which this plugin has declared as `name` keeps the values of `former_name`. Call
     * it for each name that a world may still have, the latest first. A field stays in its component, and
     * both of its names start with that component's present name. A timer or a table that was another
     * plugin's has the former name "plugin.name". */
    void (*renamed)(lpl_instance* self, lpl_state_kind kind, const char* former_name, const char* name);
    /** Says that values which the field has as `former_type` may be taken as integers, and clamped to its
     * present type. A wider integer type needs no call. */
    void (*retyped)(lpl_instance* self, lpl_field_id field, lpl_type former_type);
    /** Says that the values of a component, field, timer or table that is no longer declared are given up. */
    void (*dropped)(lpl_instance* self, lpl_state_kind kind, const char* name);
    /** @} */

    /** @name Text, bytes and arrays
     * Since ABI 2. `get`, `set`, `add` and a system's columns do not take such a field. A value that is too
     * long gives #LPL_ERROR_TOO_LARGE. In a handler a write acts at once, as `set` does, and gives
     * #LPL_ERROR_FULL once the phase's handlers have written values of 64 MiB in all, or if the world's
     * values would pass 1 GiB. As a command, it counts once, and once more for each 64 bytes or part of them.
     * A system's write that would pass 1 GiB is dropped and counted.
     * @{ */
    /** Points `*bytes` at the value, which stays as it is until the actor's call returns. It is aligned for
     * any number, is followed by a zero byte, and is empty on failure. A system need not declare the field.
     * @return #LPL_ERROR_NOT_FOUND also if the entity lacks the component. */
    lpl_result (*get_bytes)(lpl_actor me, uint64_t entity, lpl_field_id field, const void** bytes,
                            size_t* byte_count);
    /** Replaces the value with a copy of the bytes. Clear the padding of any struct in them, since every byte
     * is state.
     * @return #LPL_ERROR_ARGUMENT for text that is not UTF-8, or for a part of an element. */
    lpl_result (*set_bytes)(lpl_actor me, uint64_t entity, lpl_field_id field, const void* bytes,
                            size_t byte_count);
    /** Replaces `count` elements of an array from the index `first` on. A shorter array first grows with
     * zeros. */
    lpl_result (*set_elements)(lpl_actor me, uint64_t entity, lpl_field_id field, uint32_t first,
                               const void* elements, uint32_t count);
    /** As `add_table`, for a table that holds bytes or that clients are sent. Only during `setup`. */
    lpl_table_id (*add_table_with)(lpl_instance* self, const lpl_table_def* def);
    /** As `update` with #LPL_UPDATE_SET, for a table of bytes. An empty value is still an entry, and `update`
     * with #LPL_UPDATE_ERASE removes one. */
    lpl_result (*update_bytes)(lpl_actor me, lpl_table_id table, uint64_t key, const void* bytes,
                               size_t byte_count);
    /** As `lookup`, with the value as `get_bytes` gives it. For such a table, `entries` gives each value's
     * length. */
    lpl_result (*lookup_bytes)(lpl_actor me, lpl_table_id table, uint64_t key, const void** bytes,
                               size_t* byte_count);
    /** Says which group is sent a table that is #LPL_GROUP_ONLY. 0, as at the start, is nobody. In a handler
     * it acts at once. */
    lpl_result (*share_table)(lpl_actor me, lpl_table_id table, uint64_t group);
    /** @} */

    /** @name Who sees what
     * Since ABI 2. docs/visibility.md has the details. A group is any number but 0 that the game chooses.
     * Like `set`, these act at once in a handler, and are commands in a system or for a provisional id. Those
     * that change a player give #LPL_ERROR_NOT_FOUND unless the player has an avatar in the world.
     * @{ */
    /** The player stays in the group until `leave_group`, also while offline.
     * @return #LPL_ERROR_FULL past #LPL_MAX_PLAYER_GROUPS. */
    lpl_result (*join_group)(lpl_actor me, uint64_t player, uint64_t group);
    /** Leaving a group that the player is not in changes nothing. */
    lpl_result (*leave_group)(lpl_actor me, uint64_t player, uint64_t group);
    /** False also for a spectator, and for a player who is not in the world. */
    bool (*in_group)(lpl_actor me, uint64_t player, uint64_t group);
    /** Sends what is #LPL_GROUP_ONLY in the entity's component to the members of `group`, in place of the
     * last group. 0, as at first, is nobody. The owner always gets it.
     * @return #LPL_ERROR_ACCESS if nothing in the component is #LPL_GROUP_ONLY. In a handler,
     * #LPL_ERROR_NOT_FOUND also if the entity lacks the component. */
    lpl_result (*share)(lpl_actor me, uint64_t entity, lpl_component_id component, uint64_t group);
    /** While `hidden`, the client is sent nothing of the entity or of what is attached to it. `player` may be
     * a spectator, or offline. A player always sees their own avatar.
     * @return #LPL_ERROR_FULL past #LPL_MAX_HIDDEN_FROM_PLAYERS. */
    lpl_result (*hide_from_player)(lpl_actor me, uint64_t entity, uint64_t player, bool hidden);
    /** The same for whoever is in the group, now or later.
     * @return #LPL_ERROR_FULL past #LPL_MAX_HIDDEN_FROM_GROUPS. */
    lpl_result (*hide_from_group)(lpl_actor me, uint64_t entity, uint64_t group, bool hidden);
    /** Hides the entity from all who are not in the group, spectators too. 0 ends that. The two functions
     * above still hide it from a member. */
    lpl_result (*show_only_to)(lpl_actor me, uint64_t entity, uint64_t group);
    /** From how far clients are sent the entity, up to #LPL_MAX_VIEW_METRES. 0 means each one's view radius.
     */
    lpl_result (*set_view_distance)(lpl_actor me, uint64_t entity, lpl_fixed metres);
    /** How much the entity counts where a client's budget is short, from 1/256 to 256. 1 is usual. */
    lpl_result (*set_priority)(lpl_actor me, uint64_t entity, lpl_fixed priority);
    /** How far the player sees, up to #LPL_MAX_VIEW_METRES. 0 means `replication.view_radius`. */
    lpl_result (*set_view_radius)(lpl_actor me, uint64_t player, lpl_fixed metres);
    /** Only during `setup`: has clients told more of each entity. `flags` are `LPL_REVEAL_` flags, and those
     * of all calls and plugins add up. */
    void (*reveal)(lpl_instance* self, uint32_t flags);
    /** @} */

    /** @name Movement
     * Since ABI 2. docs/movement.md is the guide. Those that take an entity give #LPL_ERROR_ACCESS for a
     * static or kinematic body, and #LPL_ERROR_ARGUMENT for a value out of range. Like `set`, the changes act
     * at once in a handler, and are commands in a system or for a provisional id. `resize` changes an
     * avatar's size.
     * @{ */
    /** Only during `setup`, and only one plugin may. `rules`, unless null, are those of every body that has
     * none of its own, and replace the figures of `set_avatar`. `move`, unless null, moves every body that a
     * player steers, and is given the plugin's `user`. */
    void (*set_movement)(lpl_instance* self, const lpl_movement_rules* rules, lpl_movement_fn* move);
    /** Fills `rules` with the body's. */
    lpl_result (*movement_rules)(lpl_actor me, uint64_t entity, lpl_movement_rules* rules);
    /** Gives the body rules of its own. Null takes them away. */
    lpl_result (*set_movement_rules)(lpl_actor me, uint64_t entity, const lpl_movement_rules* rules);
    /** Fills `info`. */
    lpl_result (*movement)(lpl_actor me, uint64_t entity, lpl_movement_info* info);
    /** Sets one of lpl_movement::fields. */
    lpl_result (*set_movement_field)(lpl_actor me, uint64_t entity, uint32_t index, int32_t value);
    /** Always a command. Adds `velocity` to the body's. For `ticks`, at most 65,535, the built-in movement
     * then neither steers, brakes nor jumps. */
    lpl_result (*knock_back)(lpl_actor me, uint64_t entity, lpl_vec velocity, uint32_t ticks);
    /** Always a command. The player's input then steers this dynamic body, by the body's own rules, and the
     * avatar stands still unless it is attached. That lasts until the player leaves, the body goes or another
     * player takes it. Entity 0 gives the player their avatar back.
     * @return #LPL_ERROR_ACCESS for an avatar, and #LPL_ERROR_NOT_FOUND unless the player is in the world. */
    lpl_result (*control)(lpl_actor me, uint64_t player, uint64_t entity);
    /** @} */
} lpl_host;

/** lpl_host::read_column with a type. */
#define LPL_READ(host, batch, type, field) ((const type*)(host)->read_column(batch, field, sizeof(type)))
/** lpl_host::write_column with a type. */
#define LPL_WRITE(host, batch, type, field) ((type*)(host)->write_column(batch, field, sizeof(type)))

/** A subcommand of `lplserverd`. */
typedef struct lpl_command {
    /** Its `sizeof`. */
    uint32_t size;
    /** What follows `lplserverd`. A built-in command of that name wins. */
    const char* name;
    /** One line, for `--help`. */
    const char* help;
    /** `argv[0]` is the name. The plugin has not been set up. @return The exit status. */
    int (*run)(const lpl_host* host, int argc, const char* const* argv);
} lpl_command;

/** What a plugin tells the host before any of its functions runs. */
typedef struct lpl_plugin {
    /** Its `sizeof`. */
    uint32_t size;
    /** #LPL_PLUGIN_ABI. */
    uint32_t abi;
    /** A name as for declarations. Its settings are in `[plugins.NAME]`. */
    const char* name;
    /** Reads the settings and makes the declarations. It must do no more than that, since a replay calls it
     * with the settings of a recording.
     * @return The `user` of all its other functions. No tick may change what that leads to. */
    void* (*setup)(const lpl_host* host, lpl_instance* self);
    /** Frees what `setup` made. May be null, like the rest. It is called also after a setup that failed. */
    void (*teardown)(void* user);
    /** The plugins that must be set up first, with spaces between their names. */
    const char* needs;
    /** Its subcommands of `lplserverd`: an array that ends with one whose size is 0. */
    const lpl_command* commands;
} lpl_plugin;

/** Defines the one symbol that the host looks for: `LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = ...};` */
#ifdef __cplusplus
#define LPL_PLUGIN extern "C" LPL_API const lpl_plugin lpl_plugin_entry
#else
#define LPL_PLUGIN LPL_API const lpl_plugin lpl_plugin_entry
#endif
/** The first two members of an #lpl_plugin. */
#define LPL_PLUGIN_HEAD .size = sizeof(lpl_plugin), .abi = LPL_PLUGIN_ABI

#ifdef __cplusplus
}
#endif

#endif
