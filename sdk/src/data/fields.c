#include "lpl/fields.h"

#include "../sized.h"
#include "../state.h"
#include "proto/messages/packed_rotation.h"

#define SAME_TYPE(name) ((int)LPL_FIELD_TYPE_##name == (int)LPL_WIRE_##name)
_Static_assert(SAME_TYPE(UNSIGNED) && SAME_TYPE(SIGNED) && SAME_TYPE(FIXED) && SAME_TYPE(ROTATION) &&
                   SAME_TYPE(TEXT) && SAME_TYPE(BYTES) && SAME_TYPE(ARRAY),
               "the public types are the wire's");

/* Null if there is no such field. */
static const lpl_field_spec* spec_of(const lpl_client* client, uint32_t handle) {
    const lpl_welcome* welcome = client->replicas.welcome;
    return welcome != NULL && handle < welcome->field_count ? &welcome->fields[handle] : NULL;
}

bool lpl_client_field(const lpl_client* client, uint32_t handle, lpl_field* field) {
    const lpl_field_spec* spec = spec_of(client, handle);
    if (spec == NULL) {
        return false;
    }
    const lpl_field whole = {sizeof whole, (lpl_field_type)spec->type, spec->name, spec->max_bytes,
                             spec->element_bytes};
    return lpl_sized_copy(field, &whole, LPL_SIZE_THROUGH(lpl_field, name));
}

lpl_result lpl_client_find_field(const lpl_client* client, const char* name, uint32_t* handle) {
    if (name == NULL || handle == NULL) {
        return LPL_ERROR_ARGUMENT;
    }
    const lpl_welcome* welcome = client->replicas.welcome;
    for (uint32_t field = 0; welcome != NULL && field < welcome->field_count; ++field) {
        if (strcmp(welcome->fields[field].name, name) == 0) {
            *handle = field;
            return LPL_OK;
        }
    }
    return LPL_ERROR_NOT_FOUND;
}

lpl_result lpl_client_read_field(const lpl_client* client, uint64_t entity_id, uint32_t handle,
                                 int64_t* value) {
    const lpl_field_spec* spec = spec_of(client, handle);
    if (value == NULL || (spec != NULL && lpl_wire_type_has_bytes(spec->type))) {
        return LPL_ERROR_ARGUMENT;
    }
    lpl_entity_source entity;
    if (spec == NULL || !lpl_replicas_source_of(&client->replicas, entity_id, &entity)) {
        return LPL_ERROR_NOT_FOUND;
    }
    *value = lpl_source_value(&client->replicas, &entity, handle);
    return LPL_OK;
}

lpl_result lpl_client_read_bytes(const lpl_client* client, uint64_t entity_id, uint32_t handle,
                                 const void** bytes, size_t* byte_count) {
    static const uint64_t no_bytes = 0;
    const lpl_field_spec* spec = spec_of(client, handle);
    if (bytes == NULL || byte_count == NULL || (spec != NULL && !lpl_wire_type_has_bytes(spec->type))) {
        return LPL_ERROR_ARGUMENT;
    }
    lpl_entity_source entity;
    if (spec == NULL || !lpl_replicas_source_of(&client->replicas, entity_id, &entity)) {
        return LPL_ERROR_NOT_FOUND;
    }
    const lpl_remains* remains = entity.shown != NULL ? entity.shown->remains : NULL;
    const lpl_held_value* value = lpl_held_values_find(
        remains != NULL ? &remains->byte_values
                        : lpl_byte_values_of(&client->replicas.byte_values, entity.handle),
        handle);
    const bool has_bytes = value != NULL && value->bytes != NULL && value->id == entity_id;
    *bytes = has_bytes ? (const void*)value->bytes : (const void*)&no_bytes;
    *byte_count = has_bytes ? value->size : 0;
    return LPL_OK;
}

lpl_result lpl_client_watch_field(lpl_client* client, uint32_t handle, bool watched) {
    if (spec_of(client, handle) == NULL) {
        return LPL_ERROR_NOT_FOUND;
    }
    lpl_values_watch(&client->replicas.timeline.game_values, handle, watched);
    return LPL_OK;
}

void lpl_unpack_rotation(int64_t value, float rotation[4]) {
    int32_t parts[4];
    lpl_rotation_unpack((uint32_t)value, parts);
    for (int i = 0; i < 4; ++i) {
        rotation[i] = (float)(parts[i] / 65536.0);
    }
}
