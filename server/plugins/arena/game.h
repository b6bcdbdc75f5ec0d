/* What all parts of the game share: its constants, settings and handles, and short forms of the host's calls.
 */
#ifndef ARENA_GAME_H
#define ARENA_GAME_H

#include "lpl/plugin.h"

enum { MAX_TEAMS = 8, MAX_BANNED = 256, NAME_BYTES = 16 };
enum { FULL_HEALTH = 100, FULL_ROCKETS = 5 };
enum { BUTTON_RIFLE = 1, BUTTON_ROCKET = 2 };
enum { PICKUP_HEALTH = 1, PICKUP_ROCKETS = 2 };

/* Collision layers. A scene's bodies are in LAYER_WORLD unless the scene says otherwise. LAYER_GHOST is for
 * dead fighters, and has nothing to do with a mesh's ghosts. */
enum {
    LAYER_WORLD = 1,
    LAYER_FIGHTER = 2,
    LAYER_NPC = 4,
    LAYER_ROCKET = 8,
    LAYER_PICKUP = 16,
    LAYER_GHOST = 32
};
enum { LAYERS_SOLID = LAYER_WORLD | LAYER_FIGHTER | LAYER_NPC };

/* The height of a fighter's eyes over the centre of the avatar, which is lower while it crouches. */
static inline lpl_fixed eye_height(lpl_fixed half_height) {
    return half_height * 2 / 3;
}

/* The game's settings, and the handles of what it has declared. Setup fills this in and nothing changes it
 * later. All state that changes lives in the host's fields, tables and timers, so that the host can save it,
 * roll it back and replay it. */
typedef struct arena {
    uint32_t tick_rate;
    /* Half the side of the square in which things appear. */
    lpl_fixed half_width;
    lpl_field_id health;

    struct {
        lpl_component_id component;
        lpl_field_id team, kills, deaths, hunted, rockets, reload, down, attacker, safe_until, quiet_until,
            name, concentration, blinks;
        /* The fighter's key in the scoreboard's ranking. It is 0 while the player is away. */
        lpl_field_id rank_key;
        /* Where release 0.1 kept the name, lowest byte first. A saved player has it there until they return.
         */
        lpl_field_id packed_name[2];
        lpl_timer_id respawn;
        lpl_metric_id kill_count;
        uint32_t teams, respawn_ticks;
    } fighter;

    struct {
        lpl_component_id component;
        lpl_field_id target, home_x, home_z, corner, wait, attacker;
        lpl_field_id position_x, position_z, drive_x, drive_z;
        lpl_table_id census;
        lpl_metric_id kill_count;
        uint32_t count;
        lpl_fixed sight;
    } npc;

    struct {
        lpl_component_id rocket;
        lpl_field_id shooter, team;
        lpl_timer_id fuse;
        lpl_metric_id shot_count, hit_count;
        int32_t rifle_damage, rocket_damage;
        bool friendly_fire;
    } combat;

    struct {
        lpl_component_id component;
        lpl_field_id kind, ready;
        lpl_timer_id refill;
        lpl_metric_id take_count;
        uint32_t count;
    } pickup;

    struct {
        /* The clocks of the rate limits on what is sent to all. */
        lpl_table_id clocks;
        bool require_name;
        uint32_t banned_count;
        const char* banned[MAX_BANNED];
    } talk;

    struct {
        lpl_table_id team_scores, team_sizes, ranking;
        /* What clients are sent. */
        lpl_table_id scores, leaders;
        lpl_timer_id publish;
    } scoreboard;
} arena;

/* The host's functions. Setup sets this pointer. */
extern const lpl_host* host;

/* Adds a field to a component. */
lpl_field_id declare(lpl_instance* self, lpl_component_id component, const char* name, lpl_type type,
                     lpl_visibility visibility, int64_t initial);
/* Reads a field. Gives 0 if the entity is gone, or lacks the field. */
int64_t value_of(lpl_actor me, uint64_t entity, lpl_field_id field);
/* Converts a duration to ticks, rounding up. */
uint32_t ticks_in(const arena* game, uint32_t milliseconds);
/* Whether the entity is a fighter and is alive. */
bool is_fighting(const arena* game, lpl_actor me, uint64_t entity);

#endif
