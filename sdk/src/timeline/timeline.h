/* The entities as the game sees them, which is at the view's time. The replicas have the newest state, and
 * each change to them waits here until the view has reached its tick. */
#ifndef LPL_SDK_TIMELINE_H
#define LPL_SDK_TIMELINE_H

#include "../data/byte_values.h"
#include "../data/values.h"
#include "../prediction/trail.h"

#define LPL_NO_HANDLE UINT32_MAX
#define LPL_NO_INDEX UINT32_MAX
/* Before any tick that a view can be at. */
#define LPL_AT_ONCE INT64_MIN

/* Past these limits, a change or a despawn is shown early. */
enum { LPL_MAX_DELAYED_FIELDS = 65536, LPL_MAX_DEPARTED = 8192 };

/* What is kept of an entity that has no replica, for as long as it is drawn. */
typedef struct lpl_remains {
    lpl_trail trail;
    lpl_held_values byte_values;
    /* It moves until this tick. */
    int64_t last_tick;
} lpl_remains;

/* An entity from its arrival until its despawn is shown. Its index stays the same for that long, while its
 * handle may go to another entity meanwhile. */
typedef struct lpl_shown {
    uint64_t id;     /* 0 if the index is free */
    uint32_t handle; /* LPL_NO_HANDLE if it has `remains`, or only this client has it */
    uint32_t next;   /* in its bucket, or among the free */
    lpl_remains* remains;
    uint32_t shot; /* an index of lpl_shots while it is drawn ahead of the view, or LPL_NO_INDEX */
    uint32_t list_index;
    uint64_t built_in[LPL_BUILT_IN_FIELDS];
    lpl_base base;
    /* When a change of base made it jump by `error`, which is fading. 0 if none has. */
    uint64_t error_ns;
    float error[3];

    /* Changes that were delayed under another generation are void. */
    uint16_t generation;
    bool is_waiting;
    bool has_next_base;
    bool jumps_to_next_base;
    /* It is drawn at its end for one update before it despawns. */
    bool lingers;
    uint32_t delayed_fields;
    lpl_base next_base;
    /* When it takes the next base, and when it is pinned to that. It is pinned to nothing meanwhile. */
    int64_t next_base_tick;
    int64_t pin_tick;
    int64_t arrival_tick; /* of the snapshot that brought it */
    int64_t spawn_tick;
    /* Messages from this tick on wait for its spawn. */
    int64_t awaited_from_tick;
    int64_t despawn_tick; /* with `remains` */
    /* The id that it had before it was matched with the server's entity. */
    uint64_t provisional_id;
} lpl_shown;

typedef struct lpl_delayed_field {
    int64_t tick;
    uint64_t code;
    uint32_t index;
    uint16_t generation;
    uint16_t field;
} lpl_delayed_field;

/* All zeros is an empty one. */
typedef struct lpl_timeline {
    uint32_t capacity;
    uint32_t used_count;
    uint32_t first_free;
    uint32_t departed_count;
    lpl_shown* entities;
    uint32_t* buckets; /* the first index for each hash of an id */
    lpl_values game_values;
    /* The indices of the entities in view. */
    uint32_t* list;
    uint32_t count;
    /* Those whose spawn, despawn or change of base is still to be shown. Some may have none left. */
    uint32_t* waiting;
    uint32_t waiting_count;
    /* A ring, in order of arrival. */
    lpl_delayed_field* delayed;
    uint32_t delayed_capacity;
    uint32_t first_delayed;
    uint32_t delayed_count;

    /* By index: what is in view, and what the game has last been told is. */
    uint64_t* ids_in_view;
    uint64_t* announced_ids;
    /* How far the search for events has got since the view last changed. */
    uint32_t event_cursor;
    /* The announced ids of an earlier connection, whose despawns the game has yet to read. */
    uint64_t* stale_ids;
    uint32_t stale_count;
} lpl_timeline;

void lpl_timeline_free(lpl_timeline* timeline, lpl_budget* budget);
/* For another connection. */
void lpl_timeline_restart(lpl_timeline* timeline, lpl_budget* budget);

/* LPL_NO_INDEX if there is none. It also finds an entity that is not yet in view. */
uint32_t lpl_timeline_find(const lpl_timeline* timeline, uint64_t id);
/* Adds an entity that is not yet in view, under an id that no other has. LPL_NO_INDEX if there is no memory.
 */
uint32_t lpl_timeline_add(lpl_timeline* timeline, uint64_t id);
void lpl_timeline_rename(lpl_timeline* timeline, uint32_t index, uint64_t id);
/* Has the entity looked at in each update, until nothing of it is left to show. */
void lpl_timeline_wait(lpl_timeline* timeline, uint32_t index);
void lpl_timeline_show(lpl_timeline* timeline, uint32_t index);
void lpl_timeline_remove(lpl_timeline* timeline, lpl_budget* budget, uint32_t index);
void lpl_timeline_remove_all(lpl_timeline* timeline, lpl_budget* budget);

/* Takes the entity's handle away, and keeps a copy of its trail. Null at the limit, or with no memory. */
lpl_remains* lpl_timeline_keep_remains(lpl_timeline* timeline, uint32_t index, const lpl_trail* trail);
void lpl_timeline_drop_remains(lpl_timeline* timeline, lpl_budget* budget, uint32_t index);

/* The entity will take the base at that tick. */
void lpl_timeline_change_base(lpl_timeline* timeline, uint32_t index, const lpl_base* base, int64_t tick,
                              bool jumps);

/* Each of the rest gives false if there is no memory. */
bool lpl_timeline_set_field(lpl_timeline* timeline, lpl_budget* budget, uint32_t index,
                            lpl_field_value value);
bool lpl_timeline_delay_field(lpl_timeline* timeline, lpl_budget* budget, uint32_t index,
                              lpl_field_value value, int64_t tick);
/* Sets the oldest of the delayed fields, of which there must be one. */
bool lpl_timeline_set_delayed_field(lpl_timeline* timeline, lpl_budget* budget);
/* Queues an event if the field is watched. Does nothing for LPL_NO_INDEX. */
bool lpl_timeline_note_change(lpl_timeline* timeline, lpl_budget* budget, uint32_t index, uint32_t field);

#endif
