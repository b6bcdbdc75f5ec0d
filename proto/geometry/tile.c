/* Lays a tile out in memory, and builds its tree. */
#include "proto/geometry/tile.h"

#include <stdlib.h>
#include <string.h>

enum { X, Y, Z };

static uint32_t groups_of(uint32_t count) {
    return (count + LPL_TILE_FAN - 1) / LPL_TILE_FAN;
}

static bool is_height(int64_t y) {
    return y >= LPL_LEVEL_BOTTOM && y <= LPL_LEVEL_TOP;
}

static bool is_sound_triangle(const lpl_triangle* triangle) {
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t a = triangle->corners[0][axis];
        const int64_t b = triangle->corners[1][axis];
        const int64_t c = triangle->corners[2][axis];
        const int64_t low = lpl_min(a, lpl_min(b, c));
        const int64_t high = lpl_max(a, lpl_max(b, c));
        if (((a | b | c) & (LPL_LATTICE_STEP - 1)) != 0 || high - low > LPL_LEVEL_MAX_EDGE ||
            (axis == Y ? !is_height(low) || !is_height(high) : high < 0 || low > LPL_TILE_SIDE)) {
            return false;
        }
    }
    return true;
}

/* Its first and its last cell must reach into the tile. */
static bool is_sound_run(int64_t origin, int64_t spacing, uint32_t samples) {
    return spacing >= LPL_PATCH_MIN_SPACING && spacing <= LPL_PATCH_MAX_SPACING && samples >= 2 &&
           samples <= LPL_PATCH_MAX_SIDE && origin + spacing > 0 &&
           origin + spacing * (samples - 2) < LPL_TILE_SIDE;
}

static bool is_sound_patch(const lpl_patch* patch) {
    return is_sound_run(patch->origin[X], patch->spacing_x, patch->columns) &&
           is_sound_run(patch->origin[Z], patch->spacing_z, patch->rows) && patch->scale >= 0 &&
           is_height(patch->origin[Y]) && is_height(patch->origin[Y] + (patch->scale * INT64_C(65535) >> 16));
}

/* The triangles of the leaf that starts at `first` are stored relative to this height. */
static int32_t leaf_base(const lpl_triangle* triangles, uint32_t first) {
    return triangles[first].corners[0][Y];
}

static bool narrow_triangle(const lpl_triangle* triangle, int32_t base_y, int16_t corners[3][3]) {
    bool fits = true;
    for (int corner = 0; corner < 3; ++corner) {
        for (int axis = 0; axis < 3; ++axis) {
            const int64_t offset =
                (int64_t)triangle->corners[corner][axis] - (axis == Y ? base_y : LPL_TILE_SIDE / 2);
            corners[corner][axis] = lpl_tile_narrow(offset, LPL_LATTICE_SHIFT);
            fits = fits && corners[corner][axis] * LPL_LATTICE_STEP == offset;
        }
    }
    return fits;
}

static void include_height(lpl_tile* tile, int32_t y) {
    tile->min_y = (int32_t)lpl_min(tile->min_y, y);
    tile->max_y = (int32_t)lpl_max(tile->max_y, y);
}

static void add_to_hash(lpl_tile* tile, int32_t low, int32_t high) {
    tile->hash = lpl_mix64(tile->hash + ((uint64_t)(uint32_t)high << 32 | (uint32_t)low)) + 1;
}

static void fill_patch(lpl_tile* tile, lpl_patch* patch, const uint16_t* samples) {
    const uint32_t count = patch->columns * patch->rows;
    memcpy((uint8_t*)tile + patch->samples_at, samples, count * sizeof *samples);
    add_to_hash(tile, patch->origin[X], patch->origin[Z]);
    add_to_hash(tile, patch->origin[Y], patch->scale);
    add_to_hash(tile, patch->spacing_x, patch->spacing_z);
    add_to_hash(tile, (int32_t)patch->columns, (int32_t)patch->rows);
    int64_t lowest = UINT16_MAX;
    int64_t highest = 0;
    int64_t step_x = 0;
    int64_t step_z = 0;
    for (uint32_t row = 0, index = 0; row < patch->rows; ++row) {
        for (uint32_t column = 0; column < patch->columns; ++column, ++index) {
            const int32_t sample = samples[index];
            add_to_hash(tile, sample, 0);
            lowest = lpl_min(lowest, sample);
            highest = lpl_max(highest, sample);
            step_x = lpl_max(step_x, column == 0 ? 0 : abs(sample - samples[index - 1]));
            step_z = lpl_max(step_z, row == 0 ? 0 : abs(sample - samples[index - patch->columns]));
        }
    }
    patch->min_y = lpl_patch_height(patch, (uint16_t)lowest);
    patch->max_y = lpl_patch_height(patch, (uint16_t)highest);
    /* A height is rounded down, so a difference of two can be a unit more than that of their samples. */
    const int64_t rise_x = lpl_saturate((step_x * patch->scale + LPL_FIXED_ONE) / patch->spacing_x + 1);
    const int64_t rise_z = lpl_saturate((step_z * patch->scale + LPL_FIXED_ONE) / patch->spacing_z + 1);
    patch->steepest = lpl_saturate((int64_t)lpl_isqrt((uint64_t)(rise_x * rise_x + rise_z * rise_z)) + 1);
    patch->per_spacing[0] = (uint32_t)((INT64_C(1) << 43) / patch->spacing_x);
    patch->per_spacing[1] = (uint32_t)((INT64_C(1) << 43) / patch->spacing_z);
    include_height(tile, patch->min_y);
    include_height(tile, patch->max_y);
}

static void fill_leaves(lpl_tile* tile, const lpl_triangle* triangles) {
    lpl_tile_leaf* leaves = (lpl_tile_leaf*)lpl_tile_leaves(tile);
    lpl_triangle* wide = (lpl_triangle*)lpl_tile_part(tile, tile->wide_at);
    uint32_t wide_count = 0;
    for (uint32_t index = 0; index < tile->triangle_count; ++index) {
        lpl_tile_leaf* leaf = &leaves[index / LPL_TILE_FAN];
        const uint32_t lane = index % LPL_TILE_FAN;
        if (lane == 0) {
            leaf->base_y = leaf_base(triangles, index);
            leaf->first_wide = wide_count;
        }
        leaf->present |= 1U << lane;
        int16_t corners[3][3];
        if (!narrow_triangle(&triangles[index], leaf->base_y, corners)) {
            leaf->wide |= 1U << lane;
            wide[wide_count++] = triangles[index];
        }
        for (int corner = 0; corner < 3; ++corner) {
            const int32_t* point = triangles[index].corners[corner];
            for (int axis = 0; axis < 3; ++axis) {
                leaf->corners[corner][axis][lane] = corners[corner][axis];
            }
            include_height(tile, point[Y]);
            add_to_hash(tile, point[X], point[Z]);
            add_to_hash(tile, point[Y], corner);
        }
    }
}

static void include_in_child(lpl_tile_node* nodes, uint32_t child, int axis, int16_t low, int16_t high) {
    int16_t* min = &nodes[child / LPL_TILE_FAN].min[axis][child % LPL_TILE_FAN];
    int16_t* max = &nodes[child / LPL_TILE_FAN].max[axis][child % LPL_TILE_FAN];
    *min = (int16_t)lpl_min(*min, low);
    *max = (int16_t)lpl_max(*max, high);
}

static void fill_nodes(lpl_tile* tile, const lpl_triangle* triangles) {
    uint32_t children = groups_of(tile->triangle_count);
    for (uint32_t height = 1; height <= tile->depth; ++height, children = groups_of(children)) {
        lpl_tile_node* nodes = (lpl_tile_node*)lpl_tile_part(tile, tile->tree_at[height]);
        for (uint32_t child = 0; child < groups_of(children) * LPL_TILE_FAN; ++child) {
            for (int axis = 0; axis < 3; ++axis) {
                nodes[child / LPL_TILE_FAN].min[axis][child % LPL_TILE_FAN] = INT16_MAX;
                nodes[child / LPL_TILE_FAN].max[axis][child % LPL_TILE_FAN] = INT16_MIN;
            }
        }
        for (uint32_t index = 0; height == 1 && index < tile->triangle_count; ++index) {
            for (int place = 0; place < 9; ++place) {
                const int axis = place % 3;
                const int64_t value = triangles[index].corners[place / 3][axis];
                const int16_t narrow = lpl_tile_narrow(value - (axis == Y ? tile->min_y : LPL_TILE_SIDE / 2),
                                                       axis == Y ? tile->height_shift : LPL_LATTICE_SHIFT);
                include_in_child(nodes, index / LPL_TILE_FAN, axis, narrow, narrow);
            }
        }
        const lpl_tile_node* below = (const lpl_tile_node*)lpl_tile_part(tile, tile->tree_at[height - 1]);
        for (uint32_t child = 0; height > 1 && child < children; ++child) {
            for (int place = 0; place < 3 * LPL_TILE_FAN; ++place) {
                const int axis = place / LPL_TILE_FAN;
                include_in_child(nodes, child, axis, below[child].min[axis][place % LPL_TILE_FAN],
                                 below[child].max[axis][place % LPL_TILE_FAN]);
            }
        }
    }
}

lpl_tile* lpl_tile_make(int32_t x, int32_t z, const lpl_triangle* triangles, uint32_t triangle_count,
                        const lpl_patch* patches, const uint16_t* const* samples, uint32_t patch_count) {
    if (llabs(x) > LPL_TILE_MAX_COORDINATE || llabs(z) > LPL_TILE_MAX_COORDINATE ||
        triangle_count > LPL_TILE_MAX_TRIANGLES || patch_count > LPL_TILE_MAX_PATCHES ||
        triangle_count + patch_count == 0) {
        return NULL;
    }
    lpl_tile head = {.x = x,
                     .z = z,
                     .min_y = INT32_MAX,
                     .max_y = INT32_MIN,
                     .triangle_count = triangle_count,
                     .patch_count = patch_count};
    uint32_t size = (uint32_t)(sizeof head + patch_count * sizeof *patches);
    const uint32_t samples_at = size;
    for (uint32_t index = 0; index < patch_count; ++index) {
        if (!is_sound_patch(&patches[index])) {
            return NULL;
        }
        size += patches[index].columns * patches[index].rows * (uint32_t)sizeof(uint16_t);
    }
    /* The spare bytes let a vector read past the last sample. */
    size = (size + 31) / 16 * 16;

    uint32_t counts[LPL_TILE_MAX_DEPTH + 1] = {groups_of(triangle_count)};
    for (; counts[head.depth] > 1; ++head.depth) {
        counts[head.depth + 1] = groups_of(counts[head.depth]);
    }
    for (uint32_t height = head.depth + 1; height-- > 0;) {
        head.tree_at[height] = size;
        size += counts[height] * (uint32_t)(height == 0 ? sizeof(lpl_tile_leaf) : sizeof(lpl_tile_node));
    }
    head.wide_at = size;
    for (uint32_t index = 0; index < triangle_count; ++index) {
        int16_t corners[3][3];
        if (!is_sound_triangle(&triangles[index])) {
            return NULL;
        }
        if (!narrow_triangle(&triangles[index], leaf_base(triangles, index - index % LPL_TILE_FAN),
                             corners)) {
            size += (uint32_t)sizeof(lpl_triangle);
        }
    }
    head.memory_bytes = (size + 15) / 16 * 16;

    lpl_tile* tile = calloc(1, head.memory_bytes);
    if (tile == NULL) {
        return NULL;
    }
    *tile = head;
    add_to_hash(tile, x, z);
    add_to_hash(tile, (int32_t)triangle_count, (int32_t)patch_count);
    size = samples_at;
    for (uint32_t index = 0; index < patch_count; ++index) {
        lpl_patch* patch = (lpl_patch*)&lpl_tile_patches(tile)[index];
        *patch = patches[index];
        patch->samples_at = size;
        size += patch->columns * patch->rows * (uint32_t)sizeof(uint16_t);
        fill_patch(tile, patch, samples[index]);
    }
    fill_leaves(tile, triangles);
    while ((tile->max_y - tile->min_y) >> tile->height_shift >= INT16_MAX) {
        ++tile->height_shift;
    }
    fill_nodes(tile, triangles);
    return tile;
}
