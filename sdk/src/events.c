#include "lpl/events.h"

#include "sized.h"
#include "state.h"

_Static_assert((int)LPL_MAX_RELIABLE_BYTES == (int)LPL_CHANNEL_MAX_RELIABLE_BYTES &&
                   (int)LPL_MAX_UNRELIABLE_BYTES == (int)LPL_CHANNEL_MAX_UNRELIABLE_BYTES,
               "the public limits are the wire's");

enum { MAX_QUEUED_BYTES = 1024 * 1024 };

lpl_result lpl_client_send_message(lpl_client* client, lpl_delivery delivery, const void* bytes,
                                   size_t byte_count) {
    if ((bytes == NULL && byte_count != 0) || (delivery != LPL_RELIABLE && delivery != LPL_UNRELIABLE)) {
        return LPL_ERROR_ARGUMENT;
    }
    if (client->phase != LPL_PHASE_CONNECTED) {
        return LPL_ERROR_STATE;
    }
    const lpl_channel_message message = {bytes, byte_count < UINT32_MAX ? (uint32_t)byte_count : UINT32_MAX,
                                         LPL_KIND_GAME, delivery == LPL_RELIABLE};
    switch (lpl_channel_send(&client->channel, &message, MAX_QUEUED_BYTES)) {
    case LPL_CHANNEL_OK:
        return LPL_OK;
    case LPL_CHANNEL_TOO_LARGE:
        return LPL_ERROR_TOO_LARGE;
    case LPL_CHANNEL_FULL:
        return LPL_ERROR_FULL;
    default:
        return LPL_ERROR_SYSTEM;
    }
}

/* Events are not queued but found, where what the game has been told differs from what is there. The cursor
 * goes over the timeline twice. */
static bool next_entity_event(lpl_timeline* timeline, lpl_event* event) {
    while (timeline->stale_count != 0) {
        const uint64_t id = timeline->stale_ids[--timeline->stale_count];
        if (id != 0) {
            event->type = LPL_EVENT_DESPAWN;
            event->entity_id = id;
            return true;
        }
    }
    for (; timeline->event_cursor < 2 * timeline->capacity; ++timeline->event_cursor) {
        const bool spawns = timeline->event_cursor >= timeline->capacity;
        const uint32_t index = timeline->event_cursor & (timeline->capacity - 1);
        const uint64_t id = timeline->ids_in_view[index];
        const uint64_t announced = timeline->announced_ids[index];
        if (announced == id) {
            continue;
        }
        const bool matches =
            announced != 0 && id != 0 && timeline->entities[index].provisional_id == announced;
        if (!spawns && (announced == 0 || matches)) {
            continue;
        }
        event->type = matches ? LPL_EVENT_MATCH : spawns ? LPL_EVENT_SPAWN : LPL_EVENT_DESPAWN;
        event->entity_id = spawns ? id : announced;
        event->key = matches ? announced : 0;
        timeline->announced_ids[index] = spawns ? id : 0;
        return true;
    }
    return false;
}

static bool next_field_event(lpl_timeline* timeline, lpl_event* event) {
    uint32_t index = 0;
    uint32_t field = 0;
    while (lpl_values_next_change(&timeline->game_values, &index, &field)) {
        if (timeline->ids_in_view[index] != 0) {
            event->type = LPL_EVENT_FIELD;
            event->entity_id = timeline->ids_in_view[index];
            event->field = field;
            return true;
        }
    }
    return false;
}

static bool next_table_event(lpl_client* client, lpl_event* event) {
    if (!lpl_held_tables_next_change(&client->data.tables, &event->table, &event->key)) {
        return false;
    }
    event->type = LPL_EVENT_TABLE;
    return true;
}

static bool next_message(lpl_client* client, lpl_delivery delivery, lpl_event* event) {
    lpl_channel_message message;
    while (lpl_channel_peek(&client->channel, delivery == LPL_RELIABLE, &message) == LPL_CHANNEL_OK) {
        if (message.reliable &&
            !lpl_gate_admits(&client->gate, lpl_channel_end_of(&client->channel, &message))) {
            return false;
        }
        if (message.kind == LPL_KIND_GAME) {
            client->lent = message;
            event->type = LPL_EVENT_MESSAGE;
            event->bytes = message.bytes;
            event->byte_count = message.size;
            event->delivery = delivery;
            return true;
        }
        lpl_channel_pop(&client->channel, &message);
    }
    return false;
}

bool lpl_client_next_event(lpl_client* client, lpl_event* event) {
    const size_t first_release_bytes = LPL_SIZE_THROUGH(lpl_event, delivery);
    lpl_event whole = lpl_event_default();
    if (event == NULL || event->size < first_release_bytes) {
        return false;
    }
    lpl_take_back_message(client);
    return (next_entity_event(&client->replicas.timeline, &whole) ||
            next_field_event(&client->replicas.timeline, &whole) || next_table_event(client, &whole) ||
            next_message(client, LPL_RELIABLE, &whole) || next_message(client, LPL_UNRELIABLE, &whole)) &&
           lpl_sized_copy(event, &whole, first_release_bytes);
}
