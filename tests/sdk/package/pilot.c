/* A client around the snippet of docs/plugins.md. It joins, and succeeds once it has flown and burnt fuel.
 * Usage: pilot ADDRESS */
#define _POSIX_C_SOURCE 200809L

#include <lpl/fields.h>
#include <lpl/token.h>
#include <stdio.h>
#include <time.h>

static int64_t gauge = -1;

void draw_gauge(int64_t left) {
    gauge = left;
}

int main(int argc, char** argv) {
    lpl_token_def def = lpl_token_def_default();
    def.now_unix_seconds = (uint64_t)time(NULL);
    def.servers = (const char* const*)argv + 1;
    def.server_count = (uint32_t)argc - 1;
    uint8_t token[LPL_TOKEN_BYTES];
    lpl_client* client = NULL;
    if (lpl_token_mint(&def, lpl_token_development_key(), token) != LPL_OK ||
        lpl_client_create(NULL, &client) != LPL_OK) {
        return 2;
    }
    lpl_entity avatar = lpl_entity_default();
    bool flown = false;
    for (int frame = 0; frame < 6000 && !flown; ++frame) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
        if (frame == 0) {
            lpl_client_connect(client, token, sizeof token, now_ns);
        }
        lpl_client_update(client, now_ns);
        lpl_client_avatar(client, &avatar);
        lpl_input input = lpl_input_default();
#if __has_include("snippet.c")
#include "snippet.c" /* NOLINT(bugprone-suspicious-include) */
#endif
        lpl_client_send_input(client, &input);
        flown = gauge > 0 && gauge < 900 && avatar.position[1] > 3;
        nanosleep(&(struct timespec){0, 10000000}, NULL);
    }
    printf("fuel %lld at a height of %.1f m\n", (long long)gauge, avatar.position[1]);
    lpl_client_destroy(client);
    return flown ? 0 : 1;
}
