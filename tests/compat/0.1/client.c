/* A client as it was written for release 0.1, which plays the game of plugin.c. Never edit this file.
 * Usage: client ADDRESS. It exits with 1 at the first thing that is not as 0.1 promised. */
#define _POSIX_C_SOURCE 200809L

#include <lpl/events.h>
#include <lpl/fields.h>
#include <lpl/prediction.h>
#include <lpl/token.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define EXPECT(holds) ((holds) ? (void)0 : fail(__LINE__, #holds))
#define PLAY_UNTIL(holds)                                                                                    \
    for (int frame = 0; !(holds); ++frame) {                                                                 \
        frame < 2000 ? play_frame() : fail(__LINE__, #holds);                                                \
    }

enum { GUARD = 0x5a5a5a5a };

static lpl_client* client;
static lpl_input input;
static bool was_paid, was_echoed, has_predicted;
static int spawns;

/* The library must fill these structs no further than their size. */
static struct {
    lpl_entity entity;
    uint32_t after_entity;
    lpl_event event;
    uint32_t after_event;
    lpl_stats stats;
    uint32_t after_stats;
    lpl_field field;
    uint32_t after_field;
} out = {.after_entity = GUARD, .after_event = GUARD, .after_stats = GUARD, .after_field = GUARD};

static void fail(int line, const char* what) {
    (void)fprintf(stderr, "client.c:%d: expected %s\n", line, what);
    exit(1);
}

static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static bool event_says(const char* text) {
    return out.event.type == LPL_EVENT_MESSAGE && out.event.delivery == LPL_RELIABLE &&
           out.event.byte_count == strlen(text) && memcmp(out.event.bytes, text, strlen(text)) == 0;
}

static void play_frame(void) {
    nanosleep(&(struct timespec){.tv_nsec = 10000000}, NULL);
    if (lpl_client_update(client, now_ns()) == LPL_STATE_CONNECTED) {
        EXPECT(lpl_client_send_input(client, &input) == LPL_OK);
    }
    while (lpl_client_next_event(client, &out.event)) {
        spawns += out.event.type == LPL_EVENT_SPAWN;
        was_paid |= event_says("paid");
        was_echoed |= event_says("echo");
    }
}

static void predict(void* user, const lpl_client* same, const lpl_tick_input* tick, lpl_body* bodies,
                    size_t count) {
    EXPECT(user == &input && tick->size >= sizeof *tick);
    has_predicted |= tick->move_x == 32767 && count == 2 && bodies[1].position_q16[2] == 20 << 16;
    lpl_predict_default(NULL, same, tick, bodies, count);
}

static void connect_as(const char* server, const char* user_data) {
    lpl_token_def grant = lpl_token_def_default();
    grant.player_id = 42;
    grant.now_unix_seconds = (uint64_t)time(NULL);
    grant.servers = &server;
    grant.server_count = 1;
    grant.user_data = user_data;
    grant.user_data_bytes = strlen(user_data);
    uint8_t token[LPL_TOKEN_BYTES];
    EXPECT(lpl_token_mint(&grant, lpl_token_development_key(), token) == LPL_OK);
    EXPECT(lpl_client_connect(client, token, sizeof token, now_ns()) == LPL_OK);
}

static int64_t field_of(uint64_t entity, const char* name, lpl_field_type type) {
    uint32_t handle = 0;
    int64_t value = 0;
    EXPECT(lpl_client_find_field(client, name, &handle) == LPL_OK);
    EXPECT(lpl_client_field(client, handle, &out.field) && out.field.type == type);
    EXPECT(lpl_client_read_field(client, entity, handle, &value) == LPL_OK);
    return value;
}

static bool find_landed_crate(void) {
    for (size_t index = 0; lpl_client_entity(client, index, &out.entity); ++index) {
        if (out.entity.health == 78) {
            return true;
        }
    }
    return false;
}

int main(int argc, char** argv) {
    EXPECT(argc == 2 && lpl_version() >= LPL_HEADER_VERSION);
    input = lpl_input_default();
    out.entity = lpl_entity_default();
    out.event = lpl_event_default();
    out.stats = lpl_stats_default();
    out.field = lpl_field_default();
    lpl_client_def def = lpl_client_def_default();
    def.send = lpl_udp_send;
    def.receive = lpl_udp_receive;
    def.user = lpl_udp_create();
    EXPECT(lpl_client_create(&def, &client) == LPL_OK);
    lpl_client_set_predictor(client, predict, &input);

    connect_as(argv[1], "deny");
    PLAY_UNTIL(lpl_client_state(client) == LPL_STATE_DISCONNECTED)
    EXPECT(lpl_client_reason(client) == 400);

    connect_as(argv[1], "Anna");
    PLAY_UNTIL(lpl_client_avatar(client, &out.entity))
    const lpl_entity start = out.entity;
    EXPECT(start.is_own_avatar && (start.flags & LPL_ENTITY_AVATAR) != 0 && start.half_size[1] == 0.75F);
    EXPECT(field_of(start.id, "purse.gold", LPL_FIELD_TYPE_SIGNED) == -5);

    PLAY_UNTIL(find_landed_crate())
    float turn[4];
    lpl_unpack_rotation(field_of(out.entity.id, "rotation", LPL_FIELD_TYPE_ROTATION), turn);
    EXPECT(turn[1] > 0.70F && turn[1] < 0.72F && spawns >= 2);
    EXPECT(field_of(out.entity.id, "purse.gold", LPL_FIELD_TYPE_SIGNED) == 0);
    EXPECT(field_of(out.entity.id, "purse.age", LPL_FIELD_TYPE_UNSIGNED) > 0);
    EXPECT(lpl_client_set_predicted(client, out.entity.id, true) == LPL_OK);

    input.move_x = 1;
    input.buttons = 4;
    input.axes[3] = -1;
    EXPECT(lpl_client_send_message(client, LPL_RELIABLE, "echo", 4) == LPL_OK);
    PLAY_UNTIL(was_paid && was_echoed && has_predicted)
    PLAY_UNTIL(field_of(start.id, "purse.gold", LPL_FIELD_TYPE_SIGNED) == 41)
    PLAY_UNTIL(lpl_client_avatar(client, &out.entity) &&
               out.entity.position_q16[0] > start.position_q16[0] + 32768)

    EXPECT(lpl_client_stats(client, &out.stats) == LPL_OK && out.stats.tick_rate == 60 &&
           out.stats.snapshots > 0);
    EXPECT(out.after_entity == GUARD && out.after_event == GUARD && out.after_stats == GUARD &&
           out.after_field == GUARD);
    lpl_client_disconnect(client, (lpl_reason)300);
    lpl_client_destroy(client);
    lpl_udp_destroy(def.user);
    return 0;
}
