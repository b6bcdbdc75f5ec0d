#include "bot.h"

enum { FIGHTER_RANGE_M = 30, NPC_RANGE_M = 10, ROCKET_MIN_M = 6, STRAYED_M = 15, SIGHT_M = 1000 };
/* A bot has no pathfinding. For one period in three it keeps the random walk that `lplserverd bots` supplies,
 * which takes it around obstacles. */
enum { PERIOD_SECONDS = 4 };

/* The nearest entity of some kind so far, and the way to it from the bot's eyes. */
typedef struct candidate {
    lpl_vec way;
    double distance_squared;
    bool found;
} candidate;

static void keep_nearer(candidate* nearest, const lpl_entity* own, const lpl_entity* other, double range) {
    const double x = other->position[0] - own->position[0];
    const double y = other->position[1] - own->position[1];
    const double z = other->position[2] - own->position[2];
    const double squared = x * x + y * y + z * z;
    if (squared <= range * range && (!nearest->found || squared < nearest->distance_squared)) {
        const lpl_fixed eyes = eye_height(LPL_Q16(own->half_size[1]));
        *nearest = (candidate){{LPL_Q16(x), LPL_Q16(y) - eyes, LPL_Q16(z)}, squared, true};
    }
}

static float radians(lpl_angle angle) {
    return (float)((int32_t)angle * (6.283185307179586 / 4294967296.0));
}

static void aim(lpl_input* input, lpl_vec way) {
    input->yaw = radians(host->atan2(way.x, way.z));
    input->pitch = radians(host->atan2(way.y, host->length((lpl_vec){way.x, 0, way.z})));
}

static void walk(lpl_input* input, lpl_vec way) {
    const lpl_vec unit = host->normalise((lpl_vec){way.x, 0, way.z});
    input->move_x = (float)unit.x / LPL_Q16(1);
    input->move_z = (float)unit.z / LPL_Q16(1);
}

void bot_decide(void* user, const lpl_picture* picture, lpl_bot* bot) {
    const arena* game = user;
    const size_t self = lpl_picture_find_entity(picture, picture->avatar);
    const lpl_entity* own = lpl_picture_entity(picture, self);
    const size_t team = lpl_picture_find_field(picture, "fighter.team");
    const size_t npc = lpl_picture_find_field(picture, "npc");
    const size_t kind = lpl_picture_find_field(picture, "pickup.kind");
    const size_t ready = lpl_picture_find_field(picture, "pickup.ready");
    const bool has_rockets =
        lpl_picture_value(picture, self, lpl_picture_find_field(picture, "fighter.rockets")) != 0;
    const int64_t wanted = own->health < FULL_HEALTH / 2 ? PICKUP_HEALTH : !has_rockets ? PICKUP_ROCKETS : -1;

    candidate enemy = {.found = false};
    candidate nearest_npc = enemy;
    candidate pickup = enemy;
    candidate landmark = enemy;
    for (size_t index = 0; index < picture->entity_count; ++index) {
        const lpl_entity* other = lpl_picture_entity(picture, index);
        const int64_t side = lpl_picture_value(picture, index, team);
        if (side != 0 && side != lpl_picture_value(picture, self, team) && other->health > 0) {
            keep_nearer(&enemy, own, other, FIGHTER_RANGE_M);
        } else if (lpl_picture_value(picture, index, npc) != 0) {
            keep_nearer(&nearest_npc, own, other, NPC_RANGE_M);
        } else if (lpl_picture_value(picture, index, kind) == wanted &&
                   lpl_picture_value(picture, index, ready)) {
            keep_nearer(&pickup, own, other, FIGHTER_RANGE_M);
        }
        if (lpl_picture_value(picture, index, kind) != 0) {
            keep_nearer(&landmark, own, other, SIGHT_M);
        }
    }

    const candidate* target = enemy.found ? &enemy : &nearest_npc;
    bot->input->buttons = 0;
    if (target->found && own->health > 0) {
        aim(bot->input, target->way);
        const bool rocket = has_rockets && target->distance_squared > ROCKET_MIN_M * ROCKET_MIN_M;
        /* A pause lets the rifle's reload end, so that the next press of the other button counts. */
        bot->input->buttons =
            rocket && bot->random % 4 < 2 ? (bot->random % 4 == 0 ? BUTTON_ROCKET : 0) : BUTTON_RIFLE;
    }
    const lpl_vec inward =
        lpl_way((lpl_point){own->position_q16[0], 0, own->position_q16[2]}, (lpl_point){0, 0, 0});
    /* The fight may be far from the origin, and is then where the pickups are. */
    const bool has_strayed = host->length(inward) / 3 > game->half_width / 2 && !target->found &&
                             (!landmark.found || landmark.distance_squared > STRAYED_M * STRAYED_M);
    const bool walks_at_random =
        (picture->tick / picture->tick_rate / PERIOD_SECONDS + picture->avatar) % 3 == 0;
    if (!walks_at_random && (pickup.found || has_strayed)) {
        walk(bot->input, pickup.found ? pickup.way : landmark.found ? landmark.way : inward);
        bot->input->sprint = !target->found;
    }
    /* A hurt bot that knows of no health to fetch makes itself a smaller target. */
    bot->input->crouch = enemy.found && own->health > 0 && wanted == PICKUP_HEALTH && !pickup.found;
    if ((bot->random >> 32) % 3000 == 0) {
        static const char line[] = "say good game";
        bot->message = line;
        bot->message_bytes = sizeof line - 1;
    }
}
