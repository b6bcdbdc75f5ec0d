#include "fighters.h"

#include "npcs.h"
#include "scoreboard.h"
#include "spots.h"
#include "talk.h"

enum { SPOT_TRIES = 16, ALERT_PERIOD_MS = 250 };
/* How long a respawned fighter takes no damage. It covers the longest rewind of lag compensation: a rewound
 * shot could otherwise hit the fighter where they walked while dead. */
enum { SAFE_MS = 500 };
enum { FIGHTER_MEETS = LAYERS_SOLID | LAYER_ROCKET | LAYER_PICKUP };

/* Moves an avatar to a free spot, if one is found, and gives it full health. */
static void place(const arena* game, lpl_actor me, uint64_t avatar) {
    const lpl_vec half_size = lpl_avatar_def_default().half_size;
    lpl_point spot;
    for (uint32_t draw = 0; draw < SPOT_TRIES; ++draw) {
        if (pick_spot(game, me, draw, half_size, &spot)) {
            host->teleport(me, avatar, spot);
            break;
        }
    }
    host->set_velocity(me, avatar, (lpl_vec){0, 0, 0});
    host->set(me, avatar, game->health, FULL_HEALTH);
}

void fighters_on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
    const arena* game = user;
    /* A returning player keeps their team and place, unless they last played before this game was loaded, and
     * so lack its component. */
    if (!grant->returning || !host->has(me, player->avatar, game->fighter.component)) {
        host->give(me, player->avatar, game->fighter.component);
        host->set(me, player->avatar, game->fighter.team, scoreboard_smallest_team(game, me));
        host->set_layers(me, player->avatar, LAYER_FIGHTER, FIGHTER_MEETS);
        place(game, me, player->avatar);
    }
    talk_assign_name(game, me, player, grant);
    scoreboard_add(game, me, player);
}

void fighters_on_input(const arena* game, lpl_actor me, const lpl_player* player) {
    if (value_of(me, player->avatar, game->fighter.concentration) != player->concentration) {
        host->set(me, player->avatar, game->fighter.concentration, player->concentration);
    }
    if (player->blink) {
        host->add(me, player->avatar, game->fighter.blinks, 1);
    }
}

void fighters_on_accident(const arena* game, lpl_actor me, uint64_t entity) {
    if (is_fighting(game, me, entity)) {
        host->set(me, entity, game->fighter.attacker, 0);
        host->set(me, entity, game->health, 0);
    }
}

/* The respawn timer, whose actor is the dead fighter. */
static void respawn(void* user, lpl_actor me, int64_t unused) {
    (void)unused;
    const arena* game = user;
    place(game, me, me.id);
    host->set(me, me.id, game->fighter.down, 0);
    host->set(me, me.id, game->fighter.safe_until, (int64_t)(host->tick(me) + ticks_in(game, SAFE_MS)));
    host->set(me, me.id, game->fighter.rockets, FULL_ROCKETS);
    host->set_layers(me, me.id, LAYER_FIGHTER, FIGHTER_MEETS);
}

/* Scores a death. A dead fighter can still walk, and collides only with the world. */
static void fall(const arena* game, lpl_actor me) {
    const uint64_t killer = (uint64_t)value_of(me, me.id, game->fighter.attacker);
    const int64_t killers_team = value_of(me, killer, game->fighter.team);
    if (killers_team != 0 && killers_team != value_of(me, me.id, game->fighter.team)) {
        host->add(me, killer, game->fighter.kills, 1);
        host->update(me, game->scoreboard.team_scores, (uint64_t)killers_team, LPL_UPDATE_ADD, 1);
        host->measure(me, game->fighter.kill_count, 1);
    }
    host->add(me, me.id, game->fighter.deaths, 1);
    host->set(me, me.id, game->health, 0);
    host->set_layers(me, me.id, LAYER_GHOST, LAYER_WORLD);
    host->start_timer(me, me.id, game->fighter.respawn, game->fighter.respawn_ticks, 0);
    talk_announce_kill(game, me, killer, me.id);
}

/* The fighters' system. The host calls it each tick with batches of the entities that have the fields named
 * in fighters_setup(), on several threads at once. */
static void update(void* user, const lpl_batch* batch) {
    const arena* game = user;
    const int32_t* health = LPL_READ(host, batch, int32_t, game->health);
    uint16_t* reload = LPL_WRITE(host, batch, uint16_t, game->fighter.reload);
    uint8_t* down = LPL_WRITE(host, batch, uint8_t, game->fighter.down);
    const uint32_t alert_period = ticks_in(game, ALERT_PERIOD_MS);
    for (uint32_t row = 0; row < batch->count; ++row) {
        const lpl_actor me = lpl_row(batch, row);
        reload[row] -= reload[row] != 0;
        if (health[row] <= 0 && !down[row]) {
            down[row] = 1;
            fall(game, me);
        } else if (!down[row] && (host->tick(me) + me.id) % alert_period == 0) {
            npcs_alert(game, me);
        }
    }
}

void fighters_setup(arena* game, lpl_instance* self) {
    game->fighter.teams = (uint32_t)host->setting_integer(self, "teams", 2, 2, MAX_TEAMS);
    game->fighter.respawn_ticks =
        ticks_in(game, (uint32_t)host->setting_integer(self, "respawn_ms", 3000, 1, 600000));

    lpl_movement_rules rules = lpl_movement_rules_default();
    rules.abilities = LPL_ABILITY_SPRINT | LPL_ABILITY_CROUCH;
    rules.walk_speed = host->setting_fixed(self, "walk_speed", 5, 0, 100);
    rules.sprint_speed = rules.walk_speed * 8 / 5;
    rules.crouch_speed = rules.walk_speed / 2;
    rules.jump_speed = host->setting_fixed(self, "jump_speed", 5, 0, 100);
    rules.concentration_effect = host->setting_fixed(self, "concentration_effect", 0.3, 0, 0.3);
    host->set_movement(self, &rules, NULL);

    lpl_avatar_def avatar = lpl_avatar_def_default();
    avatar.layers = LAYER_FIGHTER;
    avatar.collides_with = FIGHTER_MEETS;
    host->set_avatar(self, &avatar);

    const lpl_component_id fighter = game->fighter.component =
        host->add_component(self, "fighter", LPL_SERVER_ONLY);
    game->fighter.team = declare(self, fighter, "team", LPL_TYPE_U8, LPL_PUBLIC, 0);
    game->fighter.rockets = declare(self, fighter, "rockets", LPL_TYPE_U8, LPL_OWNER_ONLY, FULL_ROCKETS);
    game->fighter.kills = declare(self, fighter, "kills", LPL_TYPE_U32, LPL_OWNER_ONLY, 0);
    game->fighter.deaths = declare(self, fighter, "deaths", LPL_TYPE_U32, LPL_OWNER_ONLY, 0);
    game->fighter.hunted = declare(self, fighter, "hunted", LPL_TYPE_U32, LPL_OWNER_ONLY, 0);
    game->fighter.reload = declare(self, fighter, "reload", LPL_TYPE_U16, LPL_SERVER_ONLY, 0);
    game->fighter.down = declare(self, fighter, "down", LPL_TYPE_U8, LPL_SERVER_ONLY, 0);
    game->fighter.attacker = declare(self, fighter, "attacker", LPL_TYPE_ENTITY, LPL_SERVER_ONLY, 0);
    game->fighter.safe_until = declare(self, fighter, "safe_until", LPL_TYPE_U64, LPL_SERVER_ONLY, 0);
    game->fighter.quiet_until = declare(self, fighter, "quiet_until", LPL_TYPE_U64, LPL_SERVER_ONLY, 0);
    game->fighter.packed_name[0] = declare(self, fighter, "name_0", LPL_TYPE_U64, LPL_SERVER_ONLY, 0);
    game->fighter.packed_name[1] = declare(self, fighter, "name_1", LPL_TYPE_U64, LPL_SERVER_ONLY, 0);
    game->fighter.concentration = declare(self, fighter, "concentration", LPL_TYPE_FIXED, LPL_OWNER_ONLY, 0);
    game->fighter.blinks = declare(self, fighter, "blinks", LPL_TYPE_U32, LPL_OWNER_ONLY, 0);
    game->fighter.rank_key = declare(self, fighter, "rank_key", LPL_TYPE_U64, LPL_SERVER_ONLY, 0);
    const lpl_field_def text = {.size = sizeof text,
                                .name = "name",
                                .type = LPL_TYPE_TEXT,
                                .visibility = LPL_PUBLIC,
                                .max_bytes = NAME_BYTES};
    game->fighter.name = host->add_field(self, fighter, &text);
    game->fighter.respawn = host->add_timer(self, "respawn", respawn);
    game->fighter.kill_count =
        host->add_metric(self, "kills_total", LPL_COUNTER, "Fighters felled by another team.");

    const lpl_system_def system = {.size = sizeof system,
                                   .name = "fighters",
                                   .run = update,
                                   .reads = "health fighter.team fighter.attacker fighter.name npc.target",
                                   .writes = "fighter.reload fighter.down"};
    host->add_system(self, &system);
}
