/* A game, an adapter, a bot and a subcommand, as they were written for release 0.1. Never edit this file.
 * Whatever it does not find as 0.1 promised, it logs as an error. */
#include <lpl/plugin.h>

#include <stdio.h>

#define EXPECT(holds) ((holds) ? (void)0 : (void)host->log_now(instance, LPL_LOG_ERROR, "expected " #holds))

enum { GUARD = 0x5a5a5a5a, CRATE_HEALTH = 77 };

static const lpl_host* host;
static lpl_instance* instance;
static lpl_component_id purse;
static lpl_field_id gold, age, health, rotation;
static lpl_timer_id inspection;
static lpl_table_id totals;
static lpl_metric_id joins;
static int64_t prize;

static lpl_point place(int x, int y, int z) {
    return (lpl_point){(int64_t)x * 65536, (int64_t)y * 65536, (int64_t)z * 65536};
}

static bool says(const uint8_t* bytes, size_t byte_count, const char* text) {
    return byte_count == strlen(text) && memcmp(bytes, text, byte_count) == 0;
}

static uint32_t on_admit(void* user, const lpl_grant* grant) {
    EXPECT(user == &prize);
    return says(grant->user_data, 4, "deny") ? 400 : 0;
}

static void on_start(void* user, lpl_actor me) {
    (void)user;
    lpl_body_def def = lpl_body_def_default();
    def.flags = LPL_BODY_REPORTS | LPL_BODY_ALWAYS_VISIBLE;
    def.position = place(20, 1, 20);
    def.restitution = 0;
    def.health = CRATE_HEALTH;
    uint64_t crate = 0;
    EXPECT(host->spawn(me, &def, &crate) == LPL_OK);
    host->rename(me, crate, "crate");
    host->give(me, crate, purse);
    host->set(me, crate, rotation, host->rotation((lpl_vec){0, LPL_Q16(1), 0}, 1U << 30));
    host->start_timer(me, crate, inspection, 3, 99);
    host->update(me, totals, 5, LPL_UPDATE_SET, 6);
}

/* The host must fill these structs no further than their size. */
static void inspect(void* user, lpl_actor me, int64_t value) {
    (void)user;
    EXPECT(value == 99 && me.id == host->named(me, "crate") && host->tick(me) == 4);
    struct {
        lpl_body_info body;
        uint32_t after_body;
        lpl_hit hit;
        uint32_t after_hit;
    } out = {{.size = sizeof out.body}, GUARD, {.size = sizeof out.hit}, GUARD};
    EXPECT(host->body(me, me.id, &out.body) == LPL_OK && out.body.position.x == place(20, 0, 0).x);
    const lpl_filter filter = lpl_filter_default();
    EXPECT(host->ray(me, place(20, 9, 20), (lpl_vec){0, LPL_Q16(-9), 0}, &filter, &out.hit));
    EXPECT(out.hit.entity == me.id && out.hit.normal.y == LPL_Q16(1));
    EXPECT(out.after_body == GUARD && out.after_hit == GUARD);

    lpl_neighbour near[2];
    uint64_t ids[2];
    lpl_entry entries[2];
    EXPECT(host->nearest(me, place(20, 1, 21), LPL_Q16(1), NULL, near, 2) == 1 && near[0].entity == me.id);
    EXPECT(host->in_sphere(me, place(20, 1, 20), LPL_Q16(1), NULL, ids, 2) == 1 && ids[0] == me.id);
    EXPECT(host->entries(me, totals, 0, entries, 2) >= 1 && entries[0].key == 5 && entries[0].value == 6);
    EXPECT(host->get(me, me.id, health, &value) == LPL_OK && value == CRATE_HEALTH);
    EXPECT(host->get(me, 12345, health, &value) == LPL_ERROR_NOT_FOUND);
    EXPECT(host->length((lpl_vec){LPL_Q16(3), 0, LPL_Q16(4)}) == LPL_Q16(5) &&
           host->owns(me, place(0, 0, 0)));
    host->add(me, me.id, gold, 1);
}

static void on_contact(void* user, lpl_actor me, const lpl_touch* touch) {
    (void)user;
    if (touch->began && touch->a == 0 && touch->b == host->named(me, "crate")) {
        EXPECT(touch->speed > 0 && touch->normal.y == LPL_Q16(1));
        host->set(me, touch->b, health, CRATE_HEALTH + 1);
    }
}

static void on_join(void* user, lpl_actor me, const lpl_player* player, const lpl_grant* grant) {
    (void)user;
    struct {
        lpl_player player;
        uint32_t after;
    } out = {{.size = sizeof out.player}, GUARD};
    EXPECT(host->player(me, grant->player, &out.player) == LPL_OK && out.player.avatar == player->avatar);
    EXPECT(out.after == GUARD && !grant->spectator);
    host->give(me, player->avatar, purse);
    host->measure(me, joins, 1);
}

static void on_input(void* user, lpl_actor me, const lpl_player* player, uint32_t pressed) {
    (void)user;
    if ((pressed & 4) != 0 && player->axes[3] == LPL_Q16(-1)) {
        host->set(me, player->avatar, gold, prize);
        host->send(me, player->id, LPL_RELIABLE, "paid", 4);
    }
}

static void on_message(void* user, lpl_actor me, const lpl_player* from, const lpl_message* message) {
    (void)user;
    if (says(message->bytes, message->byte_count, "beep")) {
        host->log(me, LPL_LOG_INFO, "a bot has spoken");
    }
    host->send(me, from->id, message->delivery, message->bytes, message->byte_count);
}

static void on_disconnect(void* user, lpl_actor me, const lpl_player* player, uint32_t reason) {
    (void)user;
    if (player->id == 42 && reason == 300) {
        host->log(me, LPL_LOG_INFO, "the player left with 300");
    }
}

static void grow_older(void* user, const lpl_batch* batch) {
    (void)user;
    uint32_t* ages = LPL_WRITE(host, batch, uint32_t, age);
    const int32_t* healths = LPL_READ(host, batch, int32_t, health);
    for (uint32_t row = 0; row < batch->count; ++row) {
        EXPECT(host->has(lpl_row(batch, row), batch->ids[row], purse));
        ages[row] += healths[row] > 0 ? batch->ticks : 0;
    }
}

/* Whether the picture shows the crate as the game leaves it, and the adapter's own avatar. */
static bool shows_the_game(const lpl_picture* picture) {
    const size_t age_field = lpl_picture_find_field(picture, "purse.age");
    bool has_crate = false;
    for (size_t index = 0; index < picture->entity_count; ++index) {
        const lpl_entity* entity = lpl_picture_entity(picture, index);
        EXPECT(lpl_picture_find_entity(picture, entity->id) == index);
        has_crate |= entity->health == CRATE_HEALTH + 1 && entity->position[2] == 20 &&
                     lpl_picture_value(picture, index, age_field) > 0;
    }
    return has_crate && lpl_picture_find_entity(picture, picture->avatar) < picture->entity_count;
}

static void run_adapter(void* user, lpl_adapter* adapter) {
    (void)user;
    const lpl_input input = lpl_input_default();
    bool asked = false;
    while (!host->is_stopping(adapter)) {
        EXPECT(host->supply_input(adapter, &input) == LPL_OK);
        const lpl_picture* picture = host->next_picture(adapter, 100);
        if (picture != NULL && !asked && shows_the_game(picture)) {
            asked = true;
            EXPECT(host->supply_message(adapter, LPL_RELIABLE, "one", 3) == LPL_OK);
            EXPECT(host->supply_message(adapter, LPL_RELIABLE, "two", 3) == LPL_OK);
        }
        for (size_t index = 0; picture != NULL && index < picture->notice_count; ++index) {
            const lpl_notice* notice = lpl_picture_notice(picture, index);
            if (notice->type == LPL_NOTICE_MESSAGE && says(notice->bytes, notice->byte_count, "two")) {
                host->log_now(instance, LPL_LOG_INFO, "the adapter has seen it all");
                return;
            }
        }
    }
}

static void decide(void* user, const lpl_picture* picture, lpl_bot* bot) {
    (void)user;
    *bot->input = lpl_input_default();
    bot->message = "beep";
    bot->message_bytes = picture->connection != NULL && picture->connection->snapshots > 0 ? 4 : 0;
}

static lpl_field_id add_field(const char* name, lpl_type type, lpl_visibility visibility, int64_t initial) {
    const lpl_field_def def = {
        .size = sizeof def, .type = type, .name = name, .visibility = visibility, .initial = initial};
    return host->add_field(instance, purse, &def);
}

static void* setup(const lpl_host* given, lpl_instance* self) {
    host = given;
    instance = self;
    EXPECT(host->size >= sizeof *host && host->abi >= LPL_PLUGIN_ABI);
    prize = host->setting_integer(self, "prize", 1, 0, 100);
    purse = host->add_component(self, "purse", LPL_PUBLIC);
    gold = add_field("gold", LPL_TYPE_I64, LPL_OWNER_ONLY, -5);
    age = add_field("age", LPL_TYPE_U32, LPL_PUBLIC, 0);
    health = host->find_field(self, "health");
    rotation = host->find_field(self, "rotation");
    inspection = host->add_timer(self, "inspection", inspect);
    totals = host->add_table(self, "totals");
    joins = host->add_metric(self, "joins_total", LPL_COUNTER, "Players who joined.");
    host->add_system(self, &(lpl_system_def){.size = sizeof(lpl_system_def),
                                             .phase = LPL_AFTER_PHYSICS,
                                             .name = "grow_older",
                                             .run = grow_older,
                                             .reads = "health",
                                             .writes = "purse.age"});
    host->set_handlers(self, &(lpl_handlers){.size = sizeof(lpl_handlers),
                                             .admit = on_admit,
                                             .start = on_start,
                                             .join = on_join,
                                             .input = on_input,
                                             .message = on_message,
                                             .disconnect = on_disconnect,
                                             .contact = on_contact});
    lpl_avatar_def avatar = lpl_avatar_def_default();
    avatar.half_size.y = LPL_Q16(0.75);
    host->set_avatar(self, &avatar);
    host->set_adapter(self, run_adapter);
    host->set_bot(self, decide);
    return &prize;
}

static int greet(const lpl_host* given, int argc, const char* const* argv) {
    return argc == 2 && given->sqrt(LPL_Q16(9)) == LPL_Q16(3) && printf("hello %s\n", argv[1]) > 0 ? 3 : 1;
}

/* Two, so that the host has to step over one of this release's size. */
static const lpl_command commands[] = {
    {.size = sizeof(lpl_command), .name = "hail", .help = "", .run = greet},
    {.size = sizeof(lpl_command), .name = "greet", .help = "", .run = greet},
    {.size = 0}};

LPL_PLUGIN = {LPL_PLUGIN_HEAD, .name = "keepsake", .setup = setup, .commands = commands};
