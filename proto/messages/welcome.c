#include "proto/messages/welcome.h"

#include "proto/fixed.h"

#include <stdlib.h>
#include <string.h>

enum { AVATAR_WORDS = sizeof(lpl_usual_avatar) / sizeof(uint32_t), MOST_GRAVITY = 4000 * LPL_FIXED_ONE };

static void put_name(lpl_bit_writer* bits, const char* name) {
    lpl_bits_put(bits, strlen(name), 8);
    for (const char* letter = name; *letter != 0; ++letter) {
        lpl_bits_put(bits, (uint8_t)*letter, 8);
    }
}

size_t lpl_welcome_write(uint8_t at[LPL_WELCOME_MAX_BYTES], const lpl_welcome* welcome) {
    uint32_t words[AVATAR_WORDS];
    memcpy(words, &welcome->avatar, sizeof words);
    lpl_bit_writer bits = lpl_bits_writer(at, LPL_WELCOME_MAX_BYTES);
    lpl_bits_put(&bits, welcome->spectator, 8);
    lpl_bits_put(&bits, welcome->snapshot_rate, 16);
    for (int i = 0; i < AVATAR_WORDS; ++i) {
        lpl_bits_put(&bits, words[i], 32);
    }
    lpl_bits_put(&bits, (uint32_t)welcome->gravity, 32);
    lpl_bits_put(&bits, welcome->field_count, 16);
    lpl_bits_put(&bits, welcome->table_count, 16);
    for (uint32_t i = 0; i < welcome->field_count; ++i) {
        const lpl_field_spec* field = &welcome->fields[i];
        lpl_bits_put(&bits, field->type, 8);
        lpl_bits_put(&bits, field->dropped_bits, 8);
        put_name(&bits, field->name);
        if (lpl_wire_type_has_bytes(field->type)) {
            lpl_bits_put(&bits, field->max_bytes, 24);
            lpl_bits_put(&bits, field->element_bytes, 24);
        }
    }
    for (uint32_t i = 0; i < welcome->table_count; ++i) {
        lpl_bits_put(&bits, welcome->tables[i].max_bytes, 24);
        put_name(&bits, welcome->tables[i].name);
    }
    return lpl_bits_finish(&bits);
}

/* `name` is all zeros. */
static bool get_name(lpl_bit_reader* bits, char* name, uint32_t max_bytes) {
    const uint32_t length = lpl_bits_get(bits, 8);
    if (length > max_bytes) {
        return false;
    }
    for (uint32_t letter = 0; letter < length; ++letter) {
        name[letter] = (char)lpl_bits_get(bits, 8);
    }
    return !bits->failed;
}

static bool get_field(lpl_bit_reader* bits, uint32_t index, lpl_field_spec* field) {
    field->type = (uint8_t)lpl_bits_get(bits, 8);
    field->dropped_bits = (uint8_t)lpl_bits_get(bits, 8);
    if (field->dropped_bits >= 64 || !get_name(bits, field->name, LPL_MAX_FIELD_NAME_BYTES)) {
        return false;
    }
    if (!lpl_wire_type_has_bytes(field->type)) {
        return true;
    }
    field->max_bytes = lpl_bits_get(bits, 24);
    field->element_bytes = lpl_bits_get(bits, 24);
    return index >= LPL_BUILT_IN_FIELDS && field->max_bytes <= LPL_MAX_VALUE_BYTES &&
           field->element_bytes != 0 && field->element_bytes <= field->max_bytes;
}

/* All that comes before the lists. */
static bool get_head(lpl_bit_reader* bits, lpl_welcome* out) {
    out->spectator = (lpl_bits_get(bits, 8) & 1) != 0;
    out->snapshot_rate = (uint16_t)lpl_bits_get(bits, 16);
    uint32_t words[AVATAR_WORDS];
    for (int i = 0; i < AVATAR_WORDS; ++i) {
        words[i] = lpl_bits_get(bits, 32);
    }
    memcpy(&out->avatar, words, sizeof words);
    out->gravity = (int32_t)lpl_bits_get(bits, 32);
    out->field_count = lpl_bits_get(bits, 16);
    out->table_count = lpl_bits_get(bits, 16);
    return !bits->failed && out->snapshot_rate != 0 && lpl_rules_fault(&out->avatar.rules) == NULL &&
           out->gravity >= 0 && out->gravity <= MOST_GRAVITY && out->field_count >= LPL_BUILT_IN_FIELDS &&
           out->field_count <= LPL_MAX_FIELDS && out->table_count <= LPL_MAX_SHARED_TABLES;
}

bool lpl_welcome_parse(const uint8_t* bytes, size_t byte_count, lpl_welcome** out) {
    *out = NULL;
    lpl_bit_reader bits = lpl_bits_reader(bytes, byte_count);
    lpl_welcome head;
    memset(&head, 0, sizeof head);
    if (!get_head(&bits, &head)) {
        return false;
    }
    lpl_welcome* welcome = calloc(1, sizeof head + head.field_count * sizeof(lpl_field_spec) +
                                         head.table_count * sizeof(lpl_table_spec));
    if (welcome == NULL) {
        return true;
    }
    lpl_field_spec* fields = (lpl_field_spec*)(welcome + 1);
    lpl_table_spec* tables = (lpl_table_spec*)(fields + head.field_count);
    bool valid = true;
    for (uint32_t i = 0; valid && i < head.field_count; ++i) {
        valid = get_field(&bits, i, &fields[i]);
    }
    for (uint32_t i = 0; valid && i < head.table_count; ++i) {
        tables[i].max_bytes = lpl_bits_get(&bits, 24);
        valid = tables[i].max_bytes <= LPL_MAX_VALUE_BYTES &&
                get_name(&bits, tables[i].name, LPL_MAX_TABLE_NAME_BYTES);
    }
    if (!valid || bits.failed) {
        free(welcome);
        return false;
    }
    *welcome = head;
    welcome->fields = fields;
    welcome->tables = tables;
    *out = welcome;
    return true;
}
