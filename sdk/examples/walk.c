/* Joins a server that runs on the development key, walks for a while and prints what it sees.
 * Usage: lpl-walk [ADDRESS [SECONDS]] */
#define _POSIX_C_SOURCE 200809L

#include <lpl/client.h>
#include <lpl/token.h>

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#ifdef _WIN32
#include <windows.h>
#define wait_for_next_frame() Sleep(1000 / 60)
static uint64_t now_ns(void) {
    return GetTickCount64() * 1000000;
}
#else
#define wait_for_next_frame() nanosleep(&(struct timespec){.tv_nsec = 1000000000 / 60}, NULL)
static uint64_t now_ns(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}
#endif

int main(int argc, char** argv) {
    const char* server = argc > 1 ? argv[1] : "127.0.0.1:7777";
    const double seconds = argc > 2 ? strtod(argv[2], NULL) : 5;

    /* A real game gets its token from its back end, which alone knows the key. */
    lpl_token_def grant = lpl_token_def_default();
    grant.player_id = now_ns();
    grant.now_unix_seconds = (uint64_t)time(NULL);
    grant.servers = &server;
    grant.server_count = 1;
    uint8_t token[LPL_TOKEN_BYTES];
    lpl_client* client = NULL;
    lpl_result result = lpl_token_mint(&grant, lpl_token_development_key(), token);
    if (result == LPL_OK) {
        result = lpl_client_create(NULL, &client);
    }
    if (result == LPL_OK) {
        result = lpl_client_connect(client, token, sizeof token, now_ns());
    }
    if (result != LPL_OK) {
        (void)fprintf(stderr, "%s: %s\n", server, lpl_result_text(result));
        lpl_client_destroy(client);
        return 1;
    }

    int frame = 0;
    while (lpl_client_update(client, now_ns()) != LPL_STATE_DISCONNECTED) {
        lpl_entity avatar = lpl_entity_default();
        if (lpl_client_avatar(client, &avatar)) {
            lpl_input input = lpl_input_default();
            input.move_x = 1;
            input.jump = frame % 120 == 0;
            lpl_client_send_input(client, &input);
            if (frame % 30 == 0) {
                printf("at (%.2f, %.2f, %.2f), %zu entities in view\n", avatar.position[0],
                       avatar.position[1], avatar.position[2], lpl_client_entity_count(client));
            }
            if (++frame >= seconds * 60) {
                lpl_client_disconnect(client, LPL_REASON_QUIT);
            }
        }
        wait_for_next_frame();
    }

    const lpl_reason reason = lpl_client_reason(client);
    printf("%s: %s\n", server, lpl_reason_text(reason));
    lpl_client_destroy(client);
    return reason == LPL_REASON_QUIT ? 0 : 1;
}
