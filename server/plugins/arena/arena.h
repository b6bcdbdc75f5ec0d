/* The sample game: teams that fight each other and a crowd of NPCs. docs/arena.md has its rules. */
#ifndef ARENA_H
#define ARENA_H

#include "lpl/plugin.h"

enum { MAX_TEAMS = 8, MAX_BANNED = 256, NAME_BYTES = 16 };
enum { FULL_HEALTH = 100, FULL_ROCKETS = 5 };
enum { BUTTON_RIFLE = 1, BUTTON_ROCKET = 2 };
enum { PICKUP_HEALTH = 1, PICKUP_ROCKETS = 2 };

/* A scene's bodies are in the first unless it says otherwise. */
enum {
    LAYER_WORLD = 1,
    LAYER_FIGHTER = 2,
    LAYER_NPC = 4,
    LAYER_ROCKET = 8,
    LAYER_PICKUP = 16,
    LAYER_GHOST = 32
};
enum { LAYERS_SOLID = LAYER_WORLD | LAYER_FIGHTER | LAYER_NPC };

/* Of a fighter's eyes over the centre of the avatar. */
#define EYE_HEIGHT LPL_Q16(0.6)

/* Settings and handles. Setup fills it, and nothing changes it later: all state is the host's. */
typedef struct arena {
    uint32_t tick_rate;
    /* Half the side of the square in which things appear. */
    lpl_fixed half_width;
    lpl_field_id health;

    struct {
        lpl_component_id component;
        lpl_field_id team, kills, deaths, hunted, rockets, reload, down, attacker, safe_until, quiet_until,
            name[2], concentration, blinks;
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
        lpl_table_id team_scores, chat_clock;
        lpl_timer_id scoreboard;
        bool require_name;
        uint32_t banned_count;
        const char* banned[MAX_BANNED];
    } talk;
} arena;

extern const lpl_host* host;

/* arena.c */
lpl_field_id declare(lpl_instance* self, lpl_component_id component, const char* name, lpl_type type,
                     lpl_visibility visibility, int64_t initial);
/* 0 if the entity is gone, or lacks the field. */
int64_t value_of(lpl_actor me, uint64_t entity, lpl_field_id field);
/* At least 1. */
uint32_t ticks_in(const arena* game, uint32_t milliseconds);

/* Picks a spot on a floor for a box of this size, by the actor's `draw`. False if there is no floor there, or
 * it is taken. */
bool pick_spot(const arena* game, lpl_actor me, uint32_t draw, lpl_vec half_size, lpl_point* centre);

void fighters_setup(arena* game, lpl_instance* self);
void fighters_on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
/* Shows a player what their headset says. */
void fighters_on_input(const arena* game, lpl_actor me, const lpl_player* player);
void fighters_on_fall(const arena* game, lpl_actor me, uint64_t entity);
/* Whether the entity is a fighter who is up. */
bool is_fighting(const arena* game, lpl_actor me, uint64_t entity);

void npcs_setup(arena* game, lpl_instance* self);
void npcs_on_tick(void* user, lpl_actor me);
void npcs_on_fall(const arena* game, lpl_actor me, uint64_t entity);
/* Sets the NPCs near a fighter on to them. */
void npcs_alert(const arena* game, lpl_actor fighter);

void combat_setup(arena* game, lpl_instance* self);
void combat_on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed);
void combat_on_contact(void* user, lpl_actor me, const lpl_touch* touch);

void pickups_setup(arena* game, lpl_instance* self);
void pickups_on_start(const arena* game, lpl_actor me);
void pickups_on_trigger(void* user, lpl_actor me, const lpl_touch* touch);

void talk_setup(arena* game, lpl_instance* self);
void talk_on_start(const arena* game, lpl_actor me);
uint32_t talk_admit(void* user, const lpl_grant* grant);
void talk_on_connect(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
void talk_on_leave(void* user, lpl_actor me, const lpl_player* player);
void talk_on_message(void* user, lpl_actor me, const lpl_player* from, const lpl_message* sent);
/* Gives a new fighter the name in the token. */
void talk_christen(const arena* game, lpl_actor me, const lpl_player* player, const lpl_grant* grant);
void talk_announce_kill(const arena* game, lpl_actor me, uint64_t killer, uint64_t victim);

void bot_decide(void* user, const lpl_picture* picture, lpl_bot* bot);

#endif
