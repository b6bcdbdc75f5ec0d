/* The client of both examples. It joins a server that runs on the development key with one of the plugins,
 * dashes or drives for a while, and prints how often its prediction was wrong.
 * Usage: lpl-move dash|cart [ADDRESS [SECONDS]] */
#define _POSIX_C_SOURCE 200809L

#include "cart.h"
#include "dash.h"

#include <lpl/fields.h>
#include <lpl/prediction.h>
#include <lpl/token.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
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

/* Turns on the spot, and dashes whenever the predicted cooldown allows it. */
static lpl_input dash(const lpl_movement_info* movement, int frame) {
    lpl_input input = lpl_input_default();
    input.yaw = (float)frame / 40;
    input.buttons = movement->fields[DASH_COOLDOWN] == 0 ? DASH_BUTTON : 0;
    return input;
}

/* Walks to a cart, gets on, and drives in a circle. */
static lpl_input drive(const lpl_client* client, const lpl_entity* steered) {
    lpl_input input = lpl_input_default();
    if (!steered->is_own_avatar) {
        input.move_x = 0.5F;
        input.move_z = 0.85F;
        return input;
    }
    uint32_t cart;
    int64_t is_cart = 0;
    lpl_entity entity = lpl_entity_default();
    if (lpl_client_find_field(client, "cart", &cart) != LPL_OK) {
        return input;
    }
    for (size_t index = 0; !is_cart && lpl_client_entity(client, index, &entity); ++index) {
        lpl_client_read_field(client, entity.id, cart, &is_cart);
    }
    if (is_cart) {
        const float x = (float)(entity.position[0] - steered->position[0]);
        const float z = (float)(entity.position[2] - steered->position[2]);
        const bool in_reach = x * x + z * z < CART_REACH_METRES * CART_REACH_METRES;
        input.buttons = in_reach ? CART_BUTTON : 0;
        input.move_x = in_reach ? 0 : x;
        input.move_z = in_reach ? 0 : z;
    }
    return input;
}

int main(int argc, char** argv) {
    const bool dashes = argc > 1 && strcmp(argv[1], "dash") == 0;
    if (!dashes && (argc < 2 || strcmp(argv[1], "cart") != 0)) {
        (void)fputs("usage: lpl-move dash|cart [ADDRESS [SECONDS]]\n", stderr);
        return 2;
    }
    const char* server = argc > 2 ? argv[2] : "127.0.0.1:7777";
    const double seconds = argc > 3 ? strtod(argv[3], NULL) : 10;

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
        lpl_client_set_movement(client, dashes ? dash_move : cart_move, NULL);
        result = lpl_client_connect(client, token, sizeof token, now_ns());
    }
    if (result != LPL_OK) {
        (void)fprintf(stderr, "%s: %s\n", server, lpl_result_text(result));
        lpl_client_destroy(client);
        return 1;
    }

    /* Only frames in which it dashes or drives count. */
    int frame = 0;
    while (lpl_client_update(client, now_ns()) != LPL_STATE_DISCONNECTED) {
        lpl_movement_info movement = lpl_movement_info_default();
        lpl_entity steered = lpl_entity_default();
        if (lpl_client_movement(client, &movement) &&
            lpl_client_find_entity(client, movement.entity, &steered)) {
            const lpl_input input = dashes ? dash(&movement, frame) : drive(client, &steered);
            lpl_client_send_input(client, &input);
            if ((dashes || !steered.is_own_avatar) && ++frame % 30 == 0) {
                printf("at (%.2f, %.2f, %.2f)\n", steered.position[0], steered.position[1],
                       steered.position[2]);
            }
            if (frame >= seconds * 60) {
                lpl_client_disconnect(client, LPL_REASON_QUIT);
            }
        }
        wait_for_next_frame();
    }

    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client, &stats);
    const lpl_reason reason = lpl_client_reason(client);
    printf("%llu corrections in %llu snapshots: %s\n", (unsigned long long)stats.corrections,
           (unsigned long long)stats.snapshots, lpl_reason_text(reason));
    lpl_client_destroy(client);
    return reason == LPL_REASON_QUIT ? 0 : 1;
}
