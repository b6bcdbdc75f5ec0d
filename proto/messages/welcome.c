#include "proto/messages/welcome.h"

#include "proto/fixed.h"

#include <string.h>

enum { RULE_COUNT = 8, LARGEST_RULE = 4000 * LPL_FIXED_ONE };

size_t lpl_welcome_write(uint8_t at[LPL_WELCOME_MAX_BYTES], const lpl_welcome* welcome) {
    const lpl_character_rules* rules = &welcome->rules;
    const int32_t numbers[RULE_COUNT] = {
        rules->walk_speed, rules->ground_acceleration, rules->air_acceleration,     rules->jump_speed,
        rules->gravity,    rules->step_height,         rules->concentration_effect, rules->max_slope};
    lpl_bit_writer bits = lpl_bits_writer(at, LPL_WELCOME_MAX_BYTES);
    lpl_bits_put(&bits, welcome->spectator, 8);
    lpl_bits_put(&bits, welcome->snapshot_rate, 16);
    for (int i = 0; i < RULE_COUNT; ++i) {
        lpl_bits_put(&bits, (uint32_t)numbers[i], 32);
    }
    lpl_bits_put(&bits, welcome->field_count, 8);
    for (uint32_t i = 0; i < welcome->field_count; ++i) {
        const lpl_field_spec* field = &welcome->fields[i];
        lpl_bits_put(&bits, field->type, 8);
        lpl_bits_put(&bits, field->dropped_bits, 8);
        lpl_bits_put(&bits, strlen(field->name), 8);
        for (const char* letter = field->name; *letter != 0; ++letter) {
            lpl_bits_put(&bits, (uint8_t)*letter, 8);
        }
    }
    return lpl_bits_finish(&bits);
}

bool lpl_welcome_read(const uint8_t* bytes, size_t byte_count, lpl_welcome* out) {
    memset(out, 0, sizeof *out);
    lpl_character_rules* rules = &out->rules;
    int32_t* const numbers[RULE_COUNT] = {
        &rules->walk_speed, &rules->ground_acceleration, &rules->air_acceleration,     &rules->jump_speed,
        &rules->gravity,    &rules->step_height,         &rules->concentration_effect, &rules->max_slope};
    lpl_bit_reader bits = lpl_bits_reader(bytes, byte_count);
    out->spectator = (lpl_bits_get(&bits, 8) & 1) != 0;
    out->snapshot_rate = (uint16_t)lpl_bits_get(&bits, 16);
    bool valid = out->snapshot_rate != 0;
    for (int i = 0; i < RULE_COUNT; ++i) {
        const uint32_t number = lpl_bits_get(&bits, 32);
        valid = valid && number <= LARGEST_RULE;
        *numbers[i] = (int32_t)number;
    }
    valid = valid && rules->concentration_effect <= LPL_MOST_CONCENTRATION_EFFECT &&
            rules->max_slope <= LPL_STEEPEST_MAX_SLOPE;
    out->field_count = lpl_bits_get(&bits, 8);
    valid = valid && out->field_count >= LPL_BUILT_IN_FIELDS && out->field_count <= LPL_MAX_FIELDS;
    for (uint32_t i = 0; valid && i < out->field_count; ++i) {
        lpl_field_spec* field = &out->fields[i];
        field->type = (uint8_t)lpl_bits_get(&bits, 8);
        field->dropped_bits = (uint8_t)lpl_bits_get(&bits, 8);
        const uint32_t length = lpl_bits_get(&bits, 8);
        valid = field->dropped_bits < 64 && length <= LPL_MAX_FIELD_NAME_BYTES;
        for (uint32_t letter = 0; valid && letter < length; ++letter) {
            field->name[letter] = (char)lpl_bits_get(&bits, 8);
        }
    }
    return valid && !bits.failed;
}
