/* A tile as it is stored and sent. */
#include "proto/bits.h"
#include "proto/geometry/tile.h"

#include <stdlib.h>
#include <string.h>

enum { X, Y, Z };
/* A corner is one of this many that came last, or the step from the corner before it. */
enum { RECENT_CORNERS = 32 };
enum { MAX_NUMBER_BYTES = 5, PATCH_NUMBERS = 8 };

typedef struct corner_history {
    int32_t recent[RECENT_CORNERS][3];
    uint32_t count;
    int32_t last[3];
} corner_history;

static int32_t* recent_corner(corner_history* history, uint32_t age) {
    return history->recent[(history->count - 1 - age) % RECENT_CORNERS];
}

static void remember_corner(corner_history* history, const int32_t corner[3]) {
    memcpy(history->recent[history->count++ % RECENT_CORNERS], corner, sizeof history->last);
}

static uint8_t* put_number(uint8_t* at, uint64_t value) {
    for (; value >= 0x80; value >>= 7) {
        *at++ = (uint8_t)(value | 0x80);
    }
    *at = (uint8_t)value;
    return at + 1;
}

static uint8_t* put_corner(uint8_t* at, corner_history* history, const int32_t corner[3]) {
    uint32_t age = 0;
    while (age < RECENT_CORNERS && memcmp(recent_corner(history, age), corner, sizeof history->last) != 0) {
        ++age;
    }
    if (age < RECENT_CORNERS) {
        at = put_number(at, age);
    } else {
        for (int axis = 0; axis < 3; ++axis) {
            const int64_t steps = ((int64_t)corner[axis] - history->last[axis]) / LPL_LATTICE_STEP;
            at = put_number(at, lpl_zigzag(steps) + (axis == X ? RECENT_CORNERS : 0));
        }
        remember_corner(history, corner);
    }
    memcpy(history->last, corner, sizeof history->last);
    return at;
}

/* The plane through the three samples before it, which is close on smooth ground. */
static int32_t expected_sample(const uint16_t* samples, uint32_t columns, uint32_t index) {
    const int32_t left = index % columns != 0 ? samples[index - 1] : 0;
    const int32_t behind = index >= columns ? samples[index - columns] : 0;
    return left + behind - (index % columns != 0 && index >= columns ? samples[index - columns - 1] : 0);
}

size_t lpl_tile_encoded_bound(const lpl_tile* tile) {
    size_t numbers = 4 + (size_t)tile->triangle_count * 9;
    for (uint32_t index = 0; index < tile->patch_count; ++index) {
        numbers += PATCH_NUMBERS + lpl_tile_patches(tile)[index].columns * lpl_tile_patches(tile)[index].rows;
    }
    return numbers * MAX_NUMBER_BYTES;
}

size_t lpl_tile_encode(const lpl_tile* tile, uint8_t* out) {
    uint8_t* at = put_number(out, lpl_zigzag(tile->x));
    at = put_number(at, lpl_zigzag(tile->z));
    at = put_number(at, tile->triangle_count);
    at = put_number(at, tile->patch_count);
    corner_history history = {0};
    for (uint32_t index = 0; index < tile->triangle_count; ++index) {
        lpl_triangle triangle;
        lpl_tile_triangle(tile, index, &triangle);
        for (int corner = 0; corner < 3; ++corner) {
            at = put_corner(at, &history, triangle.corners[corner]);
        }
    }
    for (uint32_t index = 0; index < tile->patch_count; ++index) {
        const lpl_patch* patch = &lpl_tile_patches(tile)[index];
        const int64_t numbers[PATCH_NUMBERS] = {patch->origin[X], patch->origin[Y], patch->origin[Z],
                                                patch->spacing_x, patch->spacing_z, patch->scale,
                                                patch->columns,   patch->rows};
        for (int number = 0; number < PATCH_NUMBERS; ++number) {
            at = put_number(at, lpl_zigzag(numbers[number]));
        }
        const uint16_t* samples = lpl_patch_samples(tile, patch);
        for (uint32_t sample = 0; sample < patch->columns * patch->rows; ++sample) {
            at = put_number(at,
                            lpl_zigzag(samples[sample] - expected_sample(samples, patch->columns, sample)));
        }
    }
    return (size_t)(at - out);
}

/* After a fault it gives zeros. */
typedef struct tile_reader {
    const uint8_t* at;
    size_t left;
    bool ok;
} tile_reader;

static uint64_t get_number(tile_reader* in) {
    uint64_t value = 0;
    for (int index = 0; in->ok && in->left != 0 && index < MAX_NUMBER_BYTES; ++index) {
        const uint8_t byte = *in->at++;
        --in->left;
        value |= (uint64_t)(byte & 0x7f) << (7 * index);
        if (byte < 0x80) {
            return value;
        }
    }
    in->ok = false;
    return 0;
}

static int32_t within(tile_reader* in, int64_t value, int64_t low, int64_t high) {
    in->ok = in->ok && value >= low && value <= high;
    return in->ok ? (int32_t)value : 0;
}

static int32_t get_signed(tile_reader* in) {
    return within(in, lpl_unzigzag(get_number(in)), -INT32_MAX, INT32_MAX);
}

static void get_corner(tile_reader* in, corner_history* history, int32_t corner[3]) {
    const uint64_t code = get_number(in);
    if (code < RECENT_CORNERS) {
        memcpy(corner, recent_corner(history, (uint32_t)code), sizeof history->last);
    } else {
        for (int axis = 0; axis < 3; ++axis) {
            const int64_t steps = lpl_unzigzag(axis == X ? code - RECENT_CORNERS : get_number(in));
            corner[axis] = within(in, history->last[axis] + steps * LPL_LATTICE_STEP, -INT32_MAX, INT32_MAX);
        }
        remember_corner(history, corner);
    }
    memcpy(history->last, corner, sizeof history->last);
}

/* Returns its samples, which the caller frees. */
static uint16_t* get_patch(tile_reader* in, lpl_patch* patch) {
    for (int axis = 0; axis < 3; ++axis) {
        patch->origin[axis] = get_signed(in);
    }
    patch->spacing_x = get_signed(in);
    patch->spacing_z = get_signed(in);
    patch->scale = get_signed(in);
    patch->columns = (uint32_t)within(in, get_signed(in), 2, LPL_PATCH_MAX_SIDE);
    patch->rows = (uint32_t)within(in, get_signed(in), 2, LPL_PATCH_MAX_SIDE);
    const uint32_t count = patch->columns * patch->rows;
    uint16_t* samples = in->ok && count <= in->left ? malloc(count * sizeof *samples) : NULL;
    in->ok = samples != NULL;
    for (uint32_t index = 0; in->ok && index < count; ++index) {
        const int64_t sample = (int64_t)expected_sample(samples, patch->columns, index) + get_signed(in);
        samples[index] = (uint16_t)within(in, sample, 0, UINT16_MAX);
    }
    return samples;
}

lpl_tile* lpl_tile_decode(const uint8_t* bytes, size_t byte_count) {
    tile_reader in = {bytes, byte_count, true};
    const int32_t x = get_signed(&in);
    const int32_t z = get_signed(&in);
    const int64_t most_triangles = lpl_min((int64_t)(byte_count / 3), LPL_TILE_MAX_TRIANGLES);
    const uint32_t triangle_count = (uint32_t)within(&in, (int64_t)get_number(&in), 0, most_triangles);
    const uint32_t patch_count = (uint32_t)within(&in, (int64_t)get_number(&in), 0, LPL_TILE_MAX_PATCHES);

    lpl_triangle* triangles = malloc(((size_t)triangle_count + 1) * sizeof *triangles);
    in.ok = in.ok && triangles != NULL;
    corner_history history = {0};
    for (uint32_t index = 0; in.ok && index < triangle_count; ++index) {
        for (int corner = 0; corner < 3; ++corner) {
            get_corner(&in, &history, triangles[index].corners[corner]);
        }
    }
    lpl_patch patches[LPL_TILE_MAX_PATCHES];
    uint16_t* samples[LPL_TILE_MAX_PATCHES] = {0};
    for (uint32_t index = 0; in.ok && index < patch_count; ++index) {
        patches[index] = (lpl_patch){0};
        samples[index] = get_patch(&in, &patches[index]);
    }
    lpl_tile* tile = in.ok && in.left == 0 ? lpl_tile_make(x, z, triangles, triangle_count, patches,
                                                           (const uint16_t* const*)samples, patch_count)
                                           : NULL;
    for (uint32_t index = 0; index < patch_count; ++index) {
        free(samples[index]);
    }
    free(triangles);
    return tile;
}
