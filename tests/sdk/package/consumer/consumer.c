/* Valid as C and as C++. It reaches the SDK's own code, proto's and libsodium's, and opens no socket. */
#include <lpl/client.h>
#include <lpl/token.h>

#include <stdio.h>

static bool count_datagram(void* user, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
    (void)bytes;
    *(int*)user += to->port == 7777 && byte_count > 0;
    return true;
}

static size_t receive_nothing(void* user, uint8_t* buffer, size_t capacity) {
    (void)user;
    (void)buffer;
    (void)capacity;
    return 0;
}

int main(void) {
    const char* server = "127.0.0.1:7777";
    lpl_token_def grant = lpl_token_def_default();
    grant.player_id = 1;
    grant.now_unix_seconds = 1;
    grant.servers = &server;
    grant.server_count = 1;
    uint8_t token[LPL_TOKEN_BYTES];
    lpl_result result = lpl_token_mint(&grant, lpl_token_development_key(), token);

    int datagrams = 0;
    lpl_client_def def = lpl_client_def_default();
    def.send = count_datagram;
    def.receive = receive_nothing;
    def.user = &datagrams;
    lpl_client* client = LPL_NULL;
    if (result == LPL_OK) {
        result = lpl_client_create(&def, &client);
    }
    if (result == LPL_OK) {
        result = lpl_client_connect(client, token, sizeof token, 0);
    }
    const bool asked =
        result == LPL_OK && lpl_client_update(client, 0) == LPL_STATE_CONNECTING && datagrams > 0;
    lpl_client_destroy(client);
    printf("%s, %d datagrams\n", lpl_result_text(result), datagrams);
    return asked ? 0 : 1;
}
