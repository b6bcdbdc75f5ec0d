#include "npcs.h"

#include "spots.h"

enum { NPC_HEALTH = 50, BITE_DAMAGE = 10, ALERTED_AT_ONCE = 3 };
/* An NPC takes four commands to spawn, so this many fit the lowest world.max_commands. */
enum { SPAWNS_PER_TICK = 200 };
enum { PATROL_THINK_MS = 1000, CHASE_THINK_MS = 200, BITE_MS = 1000 };
/* Lag compensation takes 1.3 KB for each NPC, and some work in every tick. With more NPCs than this it is off
 * for them, and shots find them at their present position. */
enum { MOST_REWINDABLE = 2000 };
/* The census is a world-wide table with one entry, under this key: the number of living NPCs. */
enum { LIVING = 0 };

#define PATROL_SPEED LPL_Q16(1.5)
#define PATROL_RANGE LPL_Q16(3)
#define CHASE_SPEED LPL_Q16(4)
#define BITE_RANGE LPL_Q16(1.4)
#define LEASH LPL_Q16(24)

static const lpl_vec half_size = {LPL_Q16(0.4), LPL_Q16(0.6), LPL_Q16(0.4)};

/* Spawns NPCs until the census reaches the setting `npcs`. */
void npcs_on_tick(void* user, lpl_actor me) {
    const arena* game = user;
    int64_t living;
    host->lookup(me, game->npc.census, LIVING, &living);
    lpl_body_def def = lpl_body_def_default();
    def.flags = LPL_BODY_DRIVEN | (game->npc.count <= MOST_REWINDABLE ? LPL_BODY_REWINDABLE : 0);
    def.half_size = half_size;
    def.mass = LPL_Q16(40);
    def.restitution = 0;
    def.layers = LAYER_NPC;
    def.collides_with = LAYERS_SOLID | LAYER_ROCKET;
    def.health = NPC_HEALTH;

    int64_t born = 0;
    for (uint32_t draw = 0; draw < SPAWNS_PER_TICK && living + draw < game->npc.count; ++draw) {
        uint64_t npc;
        if (pick_spot(game, me, draw, half_size, &def.position) && host->spawn(me, &def, &npc) == LPL_OK) {
            host->give(me, npc, game->npc.component);
            host->set(me, npc, game->npc.home_x, def.position.x);
            host->set(me, npc, game->npc.home_z, def.position.z);
            ++born;
        }
    }
    if (born != 0) {
        host->update(me, game->npc.census, LIVING, LPL_UPDATE_ADD, born);
    }
}

/* There are far fewer fighters than NPCs, so it is cheaper for fighters to search for NPCs than the other way
 * around. */
void npcs_alert(const arena* game, lpl_actor fighter) {
    lpl_body_info body = {.size = sizeof body};
    host->body(fighter, fighter.id, &body);
    lpl_filter filter = lpl_filter_default();
    filter.layers = LAYER_NPC;
    lpl_neighbour near[ALERTED_AT_ONCE];
    const size_t count =
        host->nearest(fighter, body.position, game->npc.sight, &filter, near, ALERTED_AT_ONCE);
    for (size_t index = 0; index < count && game->npc.sight != 0; ++index) {
        /* Most are after this fighter already, and a read is far cheaper than a command. */
        if ((uint64_t)value_of(fighter, near[index].entity, game->npc.target) != fighter.id) {
            host->set(fighter, near[index].entity, game->npc.target, (int64_t)fighter.id);
        }
    }
}

static void die(const arena* game, lpl_actor me) {
    host->add(me, (uint64_t)value_of(me, me.id, game->npc.attacker), game->fighter.hunted, 1);
    host->update(me, game->npc.census, LIVING, LPL_UPDATE_ADD, -1);
    host->measure(me, game->npc.kill_count, 1);
    host->despawn(me, me.id);
}

/* The host removes an NPC that falls out of the world, so only the census needs an update. */
void npcs_on_fall(const arena* game, lpl_actor me, uint64_t entity) {
    if (host->has(me, entity, game->npc.component)) {
        host->update(me, game->npc.census, LIVING, LPL_UPDATE_ADD, -1);
    }
}

/* What an NPC decides by. The pointers are into its row of the batch. */
typedef struct npc_state {
    lpl_point place, home;
    uint64_t* target;
    uint8_t* corner;
} npc_state;

/* What an NPC does, and for how long, until it thinks again. */
typedef struct decision {
    lpl_vec velocity;
    uint32_t milliseconds;
} decision;

static lpl_vec along_ground(lpl_point from, lpl_point to) {
    to.y = from.y;
    return lpl_way(from, to);
}

static decision patrol(lpl_actor me, npc_state npc) {
    const uint64_t random = host->random(me, 0);
    lpl_vec way = {0, 0, 0};
    for (int turn = 0; turn < 2; ++turn) {
        const lpl_vec corner = {(*npc.corner + 1) & 2 ? PATROL_RANGE : -PATROL_RANGE, 0,
                                *npc.corner & 2 ? PATROL_RANGE : -PATROL_RANGE};
        way = along_ground(npc.place, lpl_offset(npc.home, corner));
        /* Now and then the NPC gives up on a corner, since the corner may lie inside a wall. */
        if (turn != 0 || (host->length(way) > PATROL_SPEED && random % 8 != 0)) {
            break;
        }
        *npc.corner = (*npc.corner + 1) % 4;
    }
    /* The random spread keeps NPCs that were spawned together from thinking in the same tick. */
    return (decision){lpl_scale(host->normalise(way), PATROL_SPEED),
                      PATROL_THINK_MS / 2 + (uint32_t)(random >> 32) % PATROL_THINK_MS};
}

static bool can_bite(lpl_actor me, lpl_point from, lpl_point to) {
    lpl_filter walls = lpl_filter_default();
    walls.layers = LAYER_WORLD;
    return host->length(lpl_way(from, to)) <= BITE_RANGE &&
           !host->ray(me, from, lpl_way(from, to), &walls, NULL);
}

static decision think(const arena* game, lpl_actor me, npc_state npc) {
    lpl_body_info prey = {.size = sizeof prey};
    if (*npc.target == 0 || !is_fighting(game, me, *npc.target) ||
        host->body(me, *npc.target, &prey) != LPL_OK ||
        host->length(along_ground(npc.home, prey.position)) > LEASH) {
        *npc.target = 0;
        return patrol(me, npc);
    }
    const lpl_vec way = along_ground(npc.place, prey.position);
    lpl_body_info own = {.size = sizeof own};
    if (host->length(way) > BITE_RANGE || host->body(me, me.id, &own) != LPL_OK ||
        !can_bite(me, own.position, prey.position)) {
        return (decision){lpl_scale(host->normalise(way), CHASE_SPEED), CHASE_THINK_MS};
    }
    host->add(me, *npc.target, game->health, -BITE_DAMAGE);
    host->set(me, *npc.target, game->fighter.attacker, (int64_t)me.id);
    return (decision){{0, 0, 0}, BITE_MS};
}

/* The NPCs' system. It also runs in the background tier, where one call stands for `batch->ticks` ticks. */
static void update(void* user, const lpl_batch* batch) {
    const arena* game = user;
    const int32_t* health = LPL_READ(host, batch, int32_t, game->health);
    const lpl_fixed* x = LPL_READ(host, batch, lpl_fixed, game->npc.position_x);
    const lpl_fixed* z = LPL_READ(host, batch, lpl_fixed, game->npc.position_z);
    const int64_t* home_x = LPL_READ(host, batch, int64_t, game->npc.home_x);
    const int64_t* home_z = LPL_READ(host, batch, int64_t, game->npc.home_z);
    uint16_t* wait = LPL_WRITE(host, batch, uint16_t, game->npc.wait);
    uint64_t* target = LPL_WRITE(host, batch, uint64_t, game->npc.target);
    uint8_t* corner = LPL_WRITE(host, batch, uint8_t, game->npc.corner);
    lpl_fixed* drive_x = LPL_WRITE(host, batch, lpl_fixed, game->npc.drive_x);
    lpl_fixed* drive_z = LPL_WRITE(host, batch, lpl_fixed, game->npc.drive_z);
    for (uint32_t row = 0; row < batch->count; ++row) {
        if (health[row] <= 0) {
            die(game, lpl_row(batch, row));
        } else if (wait[row] > batch->ticks) {
            wait[row] = (uint16_t)(wait[row] - batch->ticks);
        } else {
            const npc_state npc = {{batch->origin.x + x[row], 0, batch->origin.z + z[row]},
                                   {home_x[row], 0, home_z[row]},
                                   &target[row],
                                   &corner[row]};
            const decision next = think(game, lpl_row(batch, row), npc);
            drive_x[row] = next.velocity.x;
            drive_z[row] = next.velocity.z;
            wait[row] = (uint16_t)ticks_in(game, next.milliseconds);
        }
    }
}

void npcs_setup(arena* game, lpl_instance* self) {
    game->npc.count = (uint32_t)host->setting_integer(self, "npcs", 24, 0, 4000000);
    game->npc.sight = host->setting_fixed(self, "npc_sight", 8, 0, 100);

    const lpl_component_id npc = game->npc.component = host->add_component(self, "npc", LPL_PUBLIC);
    game->npc.target = declare(self, npc, "target", LPL_TYPE_ENTITY, LPL_SERVER_ONLY, 0);
    game->npc.attacker = declare(self, npc, "attacker", LPL_TYPE_ENTITY, LPL_SERVER_ONLY, 0);
    game->npc.home_x = declare(self, npc, "home_x", LPL_TYPE_I64, LPL_SERVER_ONLY, 0);
    game->npc.home_z = declare(self, npc, "home_z", LPL_TYPE_I64, LPL_SERVER_ONLY, 0);
    game->npc.wait = declare(self, npc, "wait", LPL_TYPE_U16, LPL_SERVER_ONLY, 0);
    game->npc.corner = declare(self, npc, "corner", LPL_TYPE_U8, LPL_SERVER_ONLY, 0);
    game->npc.position_x = host->find_field(self, "position.x");
    game->npc.position_z = host->find_field(self, "position.z");
    game->npc.drive_x = host->find_field(self, "drive.x");
    game->npc.drive_z = host->find_field(self, "drive.z");
    game->npc.census = host->add_table(self, "census");
    game->npc.kill_count = host->add_metric(self, "npc_kills_total", LPL_COUNTER, "NPCs felled.");

    const lpl_system_def system = {.size = sizeof system,
                                   .name = "npcs",
                                   .run = update,
                                   .tier = LPL_TIER_BACKGROUND,
                                   .reads = "health position npc.home_x npc.home_z npc.attacker",
                                   .writes = "npc.wait npc.target npc.corner drive"};
    host->add_system(self, &system);
}
