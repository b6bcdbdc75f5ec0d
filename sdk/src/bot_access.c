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
    lpl_entity_source entity;
    const bool is_in_view = lpl_replicas_source_of(&client->replicas, entity_id, &entity);
    assert(is_in_view);
    for (uint32_t index = 0; is_in_view && index < count; ++index) {
        values[index] = lpl_source_value(&client->replicas, &entity, first_field + index);
    }
}

void lpl_client_read_newest(lpl_client* client, bool newest) {
    client->replicas.reads_newest = newest;
}
