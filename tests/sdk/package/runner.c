/* A client around the snippets of docs/movement.md. It joins, and succeeds once the server has it sprinting.
 * Usage: runner ADDRESS */
#define _POSIX_C_SOURCE 200809L

#include <lpl/prediction.h>
#include <lpl/token.h>
#include <stdio.h>
#include <time.h>

#if __has_include("dash.h")
#include "dash.h"
#endif

bool shift_is_down = true;
bool c_is_down = false;
static bool is_grounded;

void animate(uint32_t flags) {
    is_grounded = (flags & LPL_MOVEMENT_GROUNDED) != 0;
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
    lpl_stats stats = lpl_stats_default();
    double speed = 0;
    for (int frame = 0; frame < 6000 && !(speed > 8.9 && is_grounded); ++frame) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC, &now);
        const uint64_t now_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
        if (frame == 0) {
            lpl_client_connect(client, token, sizeof token, now_ns);
        }
        const uint64_t last_tick = avatar.id != 0 ? stats.server_tick : UINT64_MAX;
        const int64_t last_x = avatar.position_q16[0];
        lpl_client_update(client, now_ns);
        lpl_client_avatar(client, &avatar);
        lpl_client_stats(client, &stats);
        if (stats.server_tick > last_tick) {
            speed = (double)(avatar.position_q16[0] - last_x) / 65536 * stats.tick_rate /
                    (double)(stats.server_tick - last_tick);
        }
        lpl_input input = lpl_input_default();
        input.move_x = 1;
#if __has_include("snippet.c")
#include "snippet.c" /* NOLINT(bugprone-suspicious-include) */
#else
        lpl_client_send_input(client, &input);
#endif
        nanosleep(&(struct timespec){0, 10000000}, NULL);
    }
    printf("%.1f m/s\n", speed);
    lpl_client_destroy(client);
    return speed > 8.9 && is_grounded ? 0 : 1;
}
