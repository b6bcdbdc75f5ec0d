/* A game that keeps books of its own entities, so that a test can tell when one is lost or doubled.
 *
 * The table `coins` has 1 for each entity that must exist, and 0 for each that must not. A coin books itself
 * a tick after its spawn, since a full world may refuse that. `avatars` counts each player's new avatars,
 * `starts` the calls of `start`, and `heard` each connection's messages. */

#include "tally.h"

#include <lpl/plugin.h>

#include <stdio.h>
#include <string.h>

enum { NEARBY = 4, NOBODY = 1000, EFFECT_OVERHEAD_BYTES = 64, MARKS = 40 };

static const lpl_host* host;
static lpl_component_id coin;
static lpl_field_id booked, age, secret, child, carried, veil, label, marks;
static lpl_table_id coins, avatars, starts, heard;
static lpl_timer_id book_timer, melt_timer, pulse_timer, beat_timer, bulk_timer, veil_timer;
static lpl_metric_id noise;

/* A replay sets the plugin up again beside the running one, with the same settings. */
static uint32_t beat_ticks;

static int64_t value_of(lpl_actor me, uint64_t entity, lpl_field_id field) {
    int64_t value;
    host->get(me, entity, field, &value);
    return value;
}

static lpl_fixed up_to(lpl_actor me, uint32_t draw, uint32_t metres) {
    return (lpl_fixed)(host->random(me, draw) % (2 * metres * 65536)) - (lpl_fixed)(metres * 65536);
}

static lpl_point place_of(lpl_actor me, uint64_t entity) {
    lpl_body_info body = {.size = sizeof body};
    host->body(me, entity, &body);
    return body.position;
}

/* With a `lifetime` of 0 it stays. */
static uint64_t spawn_coin(lpl_actor me, const lpl_body_def* def, int64_t lifetime) {
    uint64_t made = 0;
    host->spawn(me, def, &made);
    host->give(me, made, coin);
    host->start_timer(me, made, book_timer, 1, lifetime);
    return made;
}

static void mint(lpl_actor me, uint64_t avatar, uint32_t draw) {
    const uint64_t dice = host->random(me, draw);
    lpl_body_def def = lpl_body_def_default();
    def.position = place_of(me, avatar);
    def.position.x += up_to(me, draw + 1, 12);
    def.position.y = LPL_Q16(3);
    def.position.z += up_to(me, draw + 2, 12);
    def.half_size = (lpl_vec){LPL_Q16(0.25), LPL_Q16(0.25), LPL_Q16(0.25)};
    def.flags = (dice & 1 ? LPL_BODY_REWINDABLE : 0) | ((dice >> 1) % 4 == 0 ? LPL_BODY_REPORTS : 0);
    /* These cross tiers and tiles. */
    if ((dice >> 8) % 4 == 0) {
        def.flags |= LPL_BODY_DRIVEN;
        def.velocity = (lpl_vec){up_to(me, draw + 3, 40), 0, up_to(me, draw + 4, 40)};
    }
    const uint64_t made = spawn_coin(me, &def, (dice >> 16) % 2 ? (int64_t)(1 + (dice >> 24) % 200) : 0);
    if ((dice >> 40) % 3 == 0) {
        def.flags = 0;
        const uint64_t rider = spawn_coin(me, &def, 0);
        host->attach(me, rider, made, (lpl_vec){0, LPL_Q16(1), 0}, false);
        host->set(me, made, child, (int64_t)rider);
    }
}

/* Writes the public text, and one element of the owner's array. */
static void inscribe(lpl_actor me) {
    const uint32_t mark = (uint32_t)host->random(me, 2);
    char text[48];
    const int length =
        snprintf(text, sizeof text, "%llu \xc3\xa9 %u", (unsigned long long)me.id, mark % 1000);
    host->set_bytes(me, me.id, label, text, (size_t)length);
    host->set_elements(me, me.id, marks, mark % MARKS, &mark, 1);
}

static void set_hidden(lpl_actor me, uint64_t how, bool hidden) {
    if (how > TALLY_VEIL_ONLY_TO_GROUP) {
        host->show_only_to(me, me.id, hidden ? how - TALLY_VEIL_ONLY_TO_GROUP : 0);
    } else if (how > TALLY_VEIL_FROM_GROUP) {
        host->hide_from_group(me, me.id, how - TALLY_VEIL_FROM_GROUP, hidden);
    } else if (how != 0) {
        host->hide_from_player(me, me.id, how, hidden);
    }
}

/* A timer that hides a coin in another way, or shows it, a few times. */
static void change_veil(void* user, lpl_actor me, int64_t changes_left) {
    (void)user;
    const uint64_t dice = host->random(me, 0);
    const uint64_t ways[] = {0, 1 + (dice >> 8) % TALLY_VEILED_PLAYERS,
                             TALLY_VEIL_FROM_GROUP + 1 + (dice >> 8) % 2,
                             TALLY_VEIL_ONLY_TO_GROUP + 1 + (dice >> 8) % 2};
    set_hidden(me, (uint64_t)value_of(me, me.id, veil), false);
    set_hidden(me, ways[dice % 4], true);
    host->set(me, me.id, veil, (int64_t)ways[dice % 4]);
    inscribe(me);
    if (changes_left > 1) {
        host->start_timer(me, me.id, veil_timer, (uint32_t)(1 + (dice >> 32) % 40), changes_left - 1);
    }
}

static void book(void* user, lpl_actor me, int64_t lifetime) {
    (void)user;
    host->set(me, me.id, booked, 1);
    host->set(me, me.id, secret, (int64_t)(host->random(me, 0) % 1000));
    host->update(me, coins, me.id, LPL_UPDATE_ADD, 1);
    inscribe(me);
    if (host->random(me, 3) % 2 == 0) {
        host->start_timer(me, me.id, veil_timer, 1, 3);
    }
    if (lifetime != 0) {
        host->start_timer(me, me.id, melt_timer, (uint32_t)lifetime, 0);
    } else if (host->random(me, 1) % 8 == 0) {
        char name[32];
        (void)snprintf(name, sizeof name, "coin.%llu", (unsigned long long)me.id);
        host->rename(me, me.id, name);
    }
}

static void melt(void* user, lpl_actor me, int64_t value) {
    (void)user, (void)value;
    const uint64_t rider = (uint64_t)value_of(me, me.id, child);
    if (rider != 0) {
        host->update(me, coins, rider, LPL_UPDATE_ADD, -1);
    }
    host->update(me, coins, me.id, LPL_UPDATE_ADD, -1);
    host->despawn(me, me.id);
}

static void pulse(void* user, lpl_actor me, int64_t value) {
    (void)user, (void)value;
    host->add(me, me.id, secret, 1);
    inscribe(me);
    host->start_timer(me, me.id, pulse_timer, 17, 0);
}

static void beat(void* user, lpl_actor me, int64_t count) {
    (void)user;
    const tally_note note = {TALLY_MARK, TALLY_BEAT, 0, (uint32_t)count};
    host->send_all(me, LPL_RELIABLE, &note, sizeof note);
    host->start_timer(me, 0, beat_timer, beat_ticks, count + 1);
}

static void burst(lpl_actor me) {
    for (int count = 0; count <= TALLY_EFFECT_KIB * 1024 / EFFECT_OVERHEAD_BYTES; ++count) {
        host->log(me, LPL_LOG_DEBUG, "one line of a burst");
        host->measure(me, noise, 1);
    }
}

/* It is a timer's, so that it does not use up the allowance from which messages are answered. */
static void bulk(void* user, lpl_actor me, int64_t ticks_left) {
    (void)user;
    static const uint8_t zeros[TALLY_EFFECT_KIB * 1024 / 3] = {0};
    host->send(me, NOBODY, LPL_RELIABLE, zeros, sizeof zeros);
    host->send(me, NOBODY, LPL_RELIABLE, zeros, sizeof zeros);
    if (ticks_left > 1) {
        host->start_timer(me, 0, bulk_timer, 1, ticks_left - 1);
    }
}

/* Booked coins that are neither avatars nor attached. */
static size_t loose_coins_near(lpl_actor me, uint64_t avatar, uint64_t found[NEARBY]) {
    lpl_neighbour near[4 * NEARBY];
    const size_t count = host->nearest(me, place_of(me, avatar), LPL_Q16(20), NULL, near, 4 * NEARBY);
    size_t kept = 0;
    for (size_t index = 0; index < count && kept < NEARBY; ++index) {
        lpl_body_info body = {.size = sizeof body};
        if (host->body(me, near[index].entity, &body) == LPL_OK && body.parent == 0 &&
            (body.flags & LPL_BODY_AVATAR) == 0 && value_of(me, near[index].entity, booked) != 0) {
            found[kept++] = near[index].entity;
        }
    }
    return kept;
}

static void travel(lpl_actor me, uint64_t avatar, uint32_t draw) {
    const int64_t village = (int64_t)(host->random(me, draw) % TALLY_VILLAGES);
    const int64_t spacing = (int64_t)TALLY_SPACING_M * 65536;
    host->teleport(me, avatar,
                   (lpl_point){village % TALLY_VILLAGES_ACROSS * spacing + up_to(me, draw + 1, 10),
                               LPL_Q16(3),
                               village / TALLY_VILLAGES_ACROSS * spacing + up_to(me, draw + 2, 10)});
}

static void obey(lpl_actor me, uint64_t avatar, const tally_note* note) {
    uint64_t found[NEARBY];
    const uint64_t held = (uint64_t)value_of(me, avatar, carried);
    if (note->kind == TALLY_TRAVEL) {
        travel(me, avatar, note->number * 16);
    } else if (note->kind == TALLY_MINT) {
        mint(me, avatar, note->number * 16);
        mint(me, avatar, note->number * 16 + 8);
    } else if (note->kind == TALLY_MELT) {
        for (size_t count = loose_coins_near(me, avatar, found); count-- > 0;) {
            host->start_timer(me, found[count], melt_timer, 1, 0);
        }
    } else if (note->kind == TALLY_CARRY && held != 0) {
        host->detach(me, held);
        host->set(me, avatar, carried, 0);
    } else if (note->kind == TALLY_CARRY && loose_coins_near(me, avatar, found) != 0) {
        host->attach(me, found[0], avatar, (lpl_vec){0, LPL_Q16(2), 0}, true);
        host->set(me, avatar, carried, (int64_t)found[0]);
    }
}

static void on_message(void* user, lpl_actor me, const lpl_player* from, const lpl_message* message) {
    (void)user;
    tally_note note;
    if (message->byte_count < sizeof note) {
        return;
    }
    memcpy(&note, message->bytes, sizeof note);
    if (note.mark != TALLY_MARK) {
        return;
    }
    if (note.kind == TALLY_BURST) {
        burst(me);
    } else if (note.kind == TALLY_BULK) {
        host->start_timer(me, 0, bulk_timer, 1, 2);
    }
    host->update(me, heard, note.connection, LPL_UPDATE_ADD, 1);
    host->send(me, from->id, LPL_RELIABLE, message->bytes, message->byte_count);
    if (from->avatar != 0) {
        obey(me, from->avatar, &note);
    }
}

static void on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed) {
    (void)user;
    if ((pressed & TALLY_BUTTON_MINT) != 0) {
        mint(me, player->avatar, 0);
    }
    if ((pressed & TALLY_BUTTON_TRAVEL) != 0) {
        travel(me, player->avatar, 8);
    }
}

static void on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
    (void)user;
    if (!grant->returning) {
        host->give(me, player->avatar, coin);
        host->join_group(me, player->id, 1 + player->id % 2);
        host->update(me, coins, player->avatar, LPL_UPDATE_ADD, 1);
        host->update(me, avatars, player->id, LPL_UPDATE_ADD, 1);
        host->start_timer(me, player->avatar, pulse_timer, 1, 0);
    }
}

static void on_start(void* user, lpl_actor me) {
    (void)user;
    host->update(me, starts, 1, LPL_UPDATE_ADD, 1);
    host->start_timer(me, 0, beat_timer, beat_ticks, 1);
}

#ifdef TALLY_REBUILT
/* A build with the same state and settings, in which every tick comes out differently. */
static void on_tick(void* user, lpl_actor me) {
    (void)user;
    host->update(me, starts, 2, LPL_UPDATE_ADD, 1);
}
#else
#define on_tick NULL
#endif

static void grow_older(void* user, const lpl_batch* batch) {
    (void)user;
    int32_t* ages = LPL_WRITE(host, batch, int32_t, age);
    for (uint32_t row = 0; row < batch->count; ++row) {
        ages[row] += ages[row] < 100 ? (int32_t)batch->ticks : 0;
    }
}

static lpl_field_id add_field(lpl_instance* self, const char* name, lpl_type type,
                              lpl_visibility visibility) {
    const lpl_field_def def = {.size = sizeof def, .name = name, .type = type, .visibility = visibility};
    return host->add_field(self, coin, &def);
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    beat_ticks = (uint32_t)host->setting_integer(self, "beat_ticks", 60, 1, 10000);
    coin = host->add_component(self, "coin", LPL_PUBLIC);
    booked = add_field(self, "booked", LPL_TYPE_U8, LPL_PUBLIC);
    age = add_field(self, "age", LPL_TYPE_I32, LPL_PUBLIC);
    secret = add_field(self, "secret", LPL_TYPE_I16, LPL_OWNER_ONLY);
    /* The books go wrong if a coin forgets its child. */
    const bool is_renamed = host->setting_bool(self, "renamed", false);
    child = add_field(self, is_renamed ? "rider" : "child", LPL_TYPE_ENTITY, LPL_SERVER_ONLY);
    if (is_renamed) {
        host->renamed(self, LPL_STATE_FIELD, "coin.child", "coin.rider");
    }
    carried = add_field(self, "carried", LPL_TYPE_ENTITY, LPL_PUBLIC);
    veil = add_field(self, "veil", LPL_TYPE_U8, LPL_PUBLIC);
    label = add_field(self, "label", LPL_TYPE_TEXT, LPL_PUBLIC);
    marks = host->add_field(self, coin,
                            &(lpl_field_def){.size = sizeof(lpl_field_def),
                                             .name = "marks",
                                             .type = LPL_TYPE_ARRAY,
                                             .visibility = LPL_OWNER_ONLY,
                                             .max_bytes = MARKS * sizeof(uint32_t),
                                             .element_bytes = sizeof(uint32_t)});
    coins = host->add_table(self, "coins");
    avatars = host->add_table(self, "avatars");
    starts = host->add_table(self, "starts");
    heard = host->add_table(self, "heard");
    book_timer = host->add_timer(self, "book", book);
    melt_timer = host->add_timer(self, "melt", melt);
    pulse_timer = host->add_timer(self, "pulse", pulse);
    beat_timer = host->add_timer(self, "beat", beat);
    bulk_timer = host->add_timer(self, "bulk", bulk);
    veil_timer = host->add_timer(self, "veil", change_veil);
    noise = host->add_metric(self, "noise", LPL_COUNTER, "Measurements in bursts.");
    host->add_system(self, &(lpl_system_def){.size = sizeof(lpl_system_def),
                                             .name = "grow_older",
                                             .run = grow_older,
                                             .writes = "coin.age",
                                             .tier = LPL_TIER_BACKGROUND});
    host->set_handlers(self, &(lpl_handlers){.size = sizeof(lpl_handlers),
                                             .start = on_start,
                                             .join = on_join,
                                             .input = on_input,
                                             .tick = on_tick,
                                             .message = on_message});
    return NULL;
}

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "tally", .setup = setup};
