#include "proto/messages/input_batch.h"

#include "proto/bits.h"

#include <assert.h>
#include <string.h>

enum { WORDS = 12, COUNT_BITS = 5 };

_Static_assert(sizeof(lpl_player_input) == WORDS * sizeof(uint16_t), "a field is missing from the codec");
_Static_assert(LPL_BATCH_MAX_INPUTS == 1 << COUNT_BITS, "every count that can be written must be valid");

static void to_words(const lpl_player_input* input, uint16_t words[WORDS]) {
    words[0] = (uint16_t)input->move_x;
    words[1] = (uint16_t)input->move_z;
    words[2] = input->yaw;
    words[3] = (uint16_t)input->pitch;
    words[4] = (uint16_t)input->buttons;
    words[5] = (uint16_t)(input->buttons >> 16);
    for (int axis = 0; axis < LPL_PLAYER_AXES; ++axis) {
        words[6 + axis] = (uint16_t)input->axes[axis];
    }
    words[10] = (uint16_t)(input->flags | (uint8_t)input->concentration << 8);
    words[11] = input->view_lag;
}

static void from_words(const uint16_t words[WORDS], lpl_player_input* input) {
    input->move_x = (int16_t)words[0];
    input->move_z = (int16_t)words[1];
    input->yaw = words[2];
    input->pitch = (int16_t)words[3];
    input->buttons = words[4] | (uint32_t)words[5] << 16;
    for (int axis = 0; axis < LPL_PLAYER_AXES; ++axis) {
        input->axes[axis] = (int16_t)words[6 + axis];
    }
    input->flags = (uint8_t)words[10];
    input->concentration = (int8_t)(words[10] >> 8);
    input->view_lag = words[11];
}

size_t lpl_input_batch_write(uint8_t at[LPL_INPUT_SECTION_MAX_BYTES], const lpl_input_batch* batch) {
    assert(batch->count >= 1 && batch->count <= LPL_BATCH_MAX_INPUTS);
    lpl_bit_writer bits = lpl_bits_writer(at + LPL_SECTION_HEADER_BYTES,
                                          LPL_INPUT_SECTION_MAX_BYTES - LPL_SECTION_HEADER_BYTES);
    lpl_bits_put(&bits, batch->newest_tick, 16);
    lpl_bits_put(&bits, batch->count - 1, COUNT_BITS);
    uint16_t previous[WORDS] = {0};
    for (uint32_t i = 0; i < batch->count; ++i) {
        uint16_t words[WORDS];
        to_words(&batch->inputs[i], words);
        const bool changed = memcmp(words, previous, sizeof words) != 0;
        lpl_bits_put(&bits, changed, 1);
        for (int word = 0; changed && word < WORDS; ++word) {
            const bool differs = words[word] != previous[word];
            lpl_bits_put(&bits, differs, 1);
            lpl_bits_put(&bits, words[word], differs ? 16 : 0);
        }
        memcpy(previous, words, sizeof words);
    }
    return lpl_section_finish(at, LPL_SECTION_INPUT, lpl_bits_finish(&bits));
}

bool lpl_input_batch_read(const lpl_section* section, lpl_input_batch* out) {
    lpl_bit_reader bits = lpl_bits_reader(section->body, section->body_bytes);
    out->newest_tick = (uint16_t)lpl_bits_get(&bits, 16);
    out->count = lpl_bits_get(&bits, COUNT_BITS) + 1;
    uint16_t words[WORDS] = {0};
    for (uint32_t i = 0; i < out->count; ++i) {
        const bool changed = lpl_bits_get(&bits, 1) != 0;
        for (int word = 0; changed && word < WORDS; ++word) {
            if (lpl_bits_get(&bits, 1) != 0) {
                words[word] = (uint16_t)lpl_bits_get(&bits, 16);
            }
        }
        from_words(words, &out->inputs[i]);
    }
    return !bits.failed;
}
