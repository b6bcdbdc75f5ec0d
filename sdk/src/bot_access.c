#include "bot_access.h"

#include "state.h"

#include <assert.h>
#include <string.h>

void lpl_client_make_light(lpl_client* client) {
    assert(client->replicas.welcome == NULL);
    client->replicas.headers_only = true;
    client->downloads.discards_tiles = true;
    lpl_client_set_predictor(client, NULL, NULL);
}

lpl_glance lpl_client_glance(const lpl_client* client) {
    const lpl_snapshot_header* header = &client->replicas.header;
    lpl_glance glance = {client->stats.snapshots, header->has_avatar, {0}};
    memcpy(glance.position_q16, header->states[0].position_q16, sizeof glance.position_q16);
    return glance;
}

void lpl_client_read_fields(const lpl_client* client, uint64_t entity_id, uint32_t first_field,
                            uint32_t count, int64_t* values) {
    const uint32_t handle = lpl_replicas_find(&client->replicas, entity_id);
    assert(handle != LPL_NO_HANDLE);
    for (uint32_t index = 0; index < count; ++index) {
        values[index] = lpl_replicas_value(&client->replicas, handle, first_field + index);
    }
}
