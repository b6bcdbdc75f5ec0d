#include "lpl/tables.h"

#include "../sized.h"
#include "../state.h"

static uint32_t table_count(const lpl_client* client) {
    return client->replicas.welcome != NULL ? client->replicas.welcome->table_count : 0;
}

static bool describe_entry(const lpl_held_entry* held, lpl_table_entry* entry) {
    static const uint64_t no_bytes = 0;
    const lpl_table_entry whole = {sizeof whole, held->key, held->value,
                                   held->bytes != NULL ? (const void*)held->bytes : (const void*)&no_bytes,
                                   held->size};
    return lpl_sized_copy(entry, &whole, LPL_SIZE_THROUGH(lpl_table_entry, byte_count));
}

lpl_result lpl_client_find_table(const lpl_client* client, const char* name, uint32_t* handle) {
    if (name == NULL || handle == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    for (uint32_t table = 0; table < table_count(client); ++table) {
        if (strcmp(client->replicas.welcome->tables[table].name, name) == 0) {
            *handle = table;
            return LPL_OK;
        }
    }
    return LPL_ERROR_NOT_FOUND;
}

lpl_result lpl_client_watch_table(lpl_client* client, uint32_t handle, bool watched) {
    if (handle >= table_count(client)) {
        return LPL_ERROR_NOT_FOUND;
    }
    return lpl_held_tables_watch(&client->data.tables, &client->replicas.budget, handle, watched)
               ? LPL_OK
               : LPL_ERROR_SYSTEM;
}

size_t lpl_client_table_size(const lpl_client* client, uint32_t handle) {
    return handle < client->data.tables.capacity ? client->data.tables.by_handle[handle].count : 0;
}

bool lpl_client_table_entry(const lpl_client* client, uint32_t handle, size_t index, lpl_table_entry* entry) {
    return index < lpl_client_table_size(client, handle) &&
           describe_entry(&client->data.tables.by_handle[handle].entries[index], entry);
}

bool lpl_client_find_table_entry(const lpl_client* client, uint32_t handle, uint64_t key,
                                 lpl_table_entry* entry) {
    const lpl_held_entry* held = lpl_held_tables_find(&client->data.tables, handle, key);
    return held != NULL && describe_entry(held, entry);
}
