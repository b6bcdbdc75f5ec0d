#include "receiver.h"

#include <string.h>

static size_t lane_block_bytes(const lpl_data_lane* lane) {
    return (size_t)lane->message_bytes + (lpl_data_units(lane->message_bytes) + 7) / 8;
}

static void free_lane(lpl_data_lane* lane, lpl_budget* budget) {
    lpl_budget_free(budget, lane->bytes, lane_block_bytes(lane));
    lane->bytes = NULL;
}

void lpl_data_restart_lanes(lpl_data_receiver* data, lpl_budget* budget) {
    for (int lane = 0; lane < LPL_DATA_LANES; ++lane) {
        free_lane(&data->lanes[lane], budget);
    }
    memset(data->lanes, 0, sizeof data->lanes);
}

void lpl_data_free(lpl_data_receiver* data, lpl_budget* budget) {
    lpl_data_restart_lanes(data, budget);
    lpl_held_tables_free(&data->tables, budget);
}

/* False if there is no memory. */
static bool note_value_change(lpl_replicas* replicas, uint32_t handle, uint32_t field, uint64_t id) {
    return id == 0 || lpl_replicas_id(replicas, handle) != id ||
           lpl_timeline_note_change(&replicas->timeline, &replicas->budget, replicas->by_handle[handle].shown,
                                    field);
}

/* A node that has taken over the client cannot know what the last one sent. It sends what there is, and then
 * has the rest dropped. */
static lpl_reason drop_inherited_values(lpl_byte_values* values, lpl_replicas* replicas,
                                        uint64_t earlier_packets) {
    for (uint32_t handle = 0; handle < values->capacity; ++handle) {
        for (uint32_t index = 0; index < values->by_handle[handle].count; ++index) {
            lpl_held_value* value = &values->by_handle[handle].list[index];
            if (value->bytes == NULL || value->sequence > earlier_packets) {
                continue;
            }
            lpl_held_value_empty(value, &replicas->budget);
            if (!note_value_change(replicas, handle, value->field, value->id)) {
                return LPL_REASON_OUT_OF_MEMORY;
            }
        }
    }
    return LPL_REASON_NONE;
}

static lpl_reason take_value(lpl_byte_values* values, lpl_replicas* replicas, lpl_data_reader* reader,
                             uint64_t sequence) {
    lpl_value_head head;
    if (!lpl_value_head_read(reader, &head) || head.field >= replicas->welcome->field_count) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    const lpl_field_spec* spec = &replicas->welcome->fields[head.field];
    if (!lpl_wire_type_has_bytes(spec->type) || head.size > spec->max_bytes ||
        head.size % spec->element_bytes != 0) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    uint64_t changed_id = 0;
    const lpl_reason reason =
        lpl_byte_values_apply(values, &replicas->budget, &head, reader, sequence, &changed_id);
    if (reason == LPL_REASON_NONE && !note_value_change(replicas, head.handle, head.field, changed_id)) {
        return LPL_REASON_OUT_OF_MEMORY;
    }
    return reason;
}

static lpl_reason take_data_message(lpl_data_receiver* data, lpl_replicas* replicas,
                                    const lpl_section* message, uint64_t sequence) {
    lpl_data_reader reader = {message->body, message->body_bytes, false};
    if (message->type == LPL_SECTION_TABLE) {
        return lpl_held_tables_apply(&data->tables, &replicas->budget, replicas->welcome, &reader, sequence);
    }
    return take_value(&replicas->byte_values, replicas, &reader, sequence);
}

static lpl_reason take_part(lpl_data_receiver* data, lpl_replicas* replicas, const lpl_section* section,
                            uint64_t sequence) {
    lpl_budget* budget = &replicas->budget;
    lpl_part part;
    if (!lpl_part_read(section, &part)) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    lpl_data_lane* lane = &data->lanes[part.lane];
    if (part.number > lane->number) {
        free_lane(lane, budget);
        *lane = (lpl_data_lane){NULL, part.number, part.message_bytes, lpl_data_units(part.message_bytes),
                                part.type};
        lane->bytes = lpl_budget_resize(budget, NULL, 0, lane_block_bytes(lane));
        if (lane->bytes == NULL) {
            return LPL_REASON_OUT_OF_MEMORY;
        }
        memset(lane->bytes + lane->message_bytes, 0, lane_block_bytes(lane) - lane->message_bytes);
    }
    if (part.number < lane->number || lane->bytes == NULL) {
        return LPL_REASON_NONE;
    }
    if (part.message_bytes != lane->message_bytes || part.type != lane->type) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    memcpy(lane->bytes + (size_t)part.first_unit * LPL_DATA_UNIT_BYTES, part.bytes, part.size);
    uint8_t* has_come = lane->bytes + lane->message_bytes;
    for (uint32_t unit = part.first_unit; unit < part.first_unit + lpl_data_units(part.size); ++unit) {
        const uint8_t bit = (uint8_t)(1U << unit % 8);
        lane->missing_units -= (has_come[unit / 8] & bit) == 0 ? 1U : 0U;
        has_come[unit / 8] |= bit;
    }
    if (lane->missing_units != 0) {
        return LPL_REASON_NONE;
    }
    const lpl_section message = {lane->type, lane->bytes, lane->message_bytes};
    const lpl_reason reason = take_data_message(data, replicas, &message, sequence);
    free_lane(lane, budget);
    return reason;
}

lpl_reason lpl_data_receive(lpl_data_receiver* data, lpl_replicas* replicas, const lpl_section* section,
                            uint64_t earlier_packets, uint64_t sequence) {
    /* The server sends data only once we have acknowledged the welcome. */
    if (replicas->welcome == NULL) {
        return LPL_REASON_PROTOCOL_ERROR;
    }
    if (section->type == LPL_SECTION_PART) {
        return take_part(data, replicas, section, earlier_packets + sequence);
    }
    if (section->type == LPL_SECTION_VALUE && section->body_bytes == 0) {
        return drop_inherited_values(&replicas->byte_values, replicas, earlier_packets);
    }
    return take_data_message(data, replicas, section, earlier_packets + sequence);
}
