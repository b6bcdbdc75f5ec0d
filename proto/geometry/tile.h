/* One square column of a level: the triangles and the parts of height fields that reach into it.
 *
 * A tile is one block with no pointers, so it can be copied to a GPU as it is. A triangle that crosses a
 * border is whole in each tile that it enters, which leaves no seam there. */
#ifndef LPL_PROTO_TILE_H
#define LPL_PROTO_TILE_H

#include "proto/fixed.h"

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

enum {
    /* A Q16 coordinate shifted down by this is a tile's: tiles are 32 m wide. */
    LPL_TILE_SHIFT = 21,
    LPL_TILE_SIDE = 1 << LPL_TILE_SHIFT,
    /* Corners of triangles lie on a lattice of 1/1024 m. */
    LPL_LATTICE_SHIFT = 6,
    LPL_LATTICE_STEP = 1 << LPL_LATTICE_SHIFT,
    /* Triangles in a leaf of the tree, and children of a node. */
    LPL_TILE_FAN = 8,
    LPL_TILE_MAX_DEPTH = 7
};

/* These bounds keep every product in solid.h within 64 bits. Lengths are Q16. */
enum {
    LPL_TILE_MAX_COORDINATE = 500000,
    LPL_TILE_MAX_TRIANGLES = 1 << 24,
    LPL_TILE_MAX_PATCHES = 64,
    LPL_LEVEL_BOTTOM = -8000 * LPL_FIXED_ONE,
    LPL_LEVEL_TOP = 16000 * LPL_FIXED_ONE,
    /* Of a triangle, on each axis. */
    LPL_LEVEL_MAX_EDGE = 4096 * LPL_FIXED_ONE,
    LPL_PATCH_MIN_SPACING = LPL_FIXED_ONE / 16,
    LPL_PATCH_MAX_SPACING = 1024 * LPL_FIXED_ONE,
    LPL_PATCH_MAX_SIDE = LPL_TILE_SIDE / LPL_PATCH_MIN_SPACING + 2
};

/* Q16. In a tile, x and z count from its lower corner. */
typedef struct lpl_triangle {
    int32_t corners[3][3];
} lpl_triangle;

/* The cells of a height field that reach into a tile. Each is two triangles, which share the diagonal from
 * its lowest x and z to its highest. */
typedef struct lpl_patch {
    /* Of the first sample, at a value of 0. */
    int32_t origin[3];
    int32_t spacing_x;
    int32_t spacing_z;
    /* The height of a value of 65,536. */
    int32_t scale;
    /* Samples along x and along z, at least 2 each. */
    uint32_t columns;
    uint32_t rows;
    /* The tile fills in the rest. */
    int32_t min_y;
    int32_t max_y;
    /* No triangle is steeper than this: its rise over its run, in Q16. */
    int32_t steepest;
    /* 2^43 over the spacing on x and on z. */
    uint32_t per_spacing[2];
    /* Where its samples are in the tile's block. Rows run along x. */
    uint32_t samples_at;
} lpl_patch;

/* The bounds of a node's children, in lattice steps from the tile's centre, cut to 16 bits. Heights are
 * (y - min_y) >> height_shift. An absent child has its minimum above its maximum. */
typedef struct lpl_tile_node {
    int16_t min[3][LPL_TILE_FAN];
    int16_t max[3][LPL_TILE_FAN];
} lpl_tile_node;

/* Up to eight triangles, by corner, axis and triangle: in lattice steps from the tile's centre and `base_y`.
 * A triangle that does not fit in 16 bits is cut to that here, and is whole among the wide triangles. */
typedef struct lpl_tile_leaf {
    int16_t corners[3][3][LPL_TILE_FAN];
    int32_t base_y;
    uint32_t first_wide;
    /* A bit for each triangle. */
    uint32_t wide;
    uint32_t present;
} lpl_tile_leaf;

/* The tree is implicit: leaf n has the triangles from 8 n on, and node n of a height has the children from
 * 8 n on of the height below. So any order of triangles gives a sound tree, and none need be sent. */
typedef struct lpl_tile {
    int32_t x;
    int32_t z;
    /* Of its place and content. */
    uint64_t hash;
    uint32_t memory_bytes;
    int32_t min_y;
    int32_t max_y;
    int32_t height_shift;
    uint32_t triangle_count;
    uint32_t patch_count;
    /* The number of heights of nodes, which is 0 if one leaf holds all. */
    uint32_t depth;
    /* Offsets in the block. The patches follow this struct. */
    uint32_t wide_at;
    /* The leaves, and then the nodes of each height. */
    uint32_t tree_at[LPL_TILE_MAX_DEPTH + 1];
} lpl_tile;

/* Makes a tile of triangles whose corners are on the lattice, and of patches with their samples. Runs of 8,
 * 64 and so on should lie close together. Free it with free(). Null if a value is out of the bounds above,
 * if it would be empty, or if there is no memory. */
lpl_tile* lpl_tile_make(int32_t x, int32_t z, const lpl_triangle* triangles, uint32_t triangle_count,
                        const lpl_patch* patches, const uint16_t* const* samples, uint32_t patch_count);

/* The tile as it is stored and sent. docs/protocol.md has the format. */
size_t lpl_tile_encoded_bound(const lpl_tile* tile);
/* Needs room for lpl_tile_encoded_bound(), and returns the length. */
size_t lpl_tile_encode(const lpl_tile* tile, uint8_t* out);
/* Reads bytes that nobody vouches for, and takes at most 32 times their length in memory, plus a kilobyte.
 * Free it with free(). Null if they are malformed, or if there is no memory. */
lpl_tile* lpl_tile_decode(const uint8_t* bytes, size_t byte_count);

/* For drawing: calls `visit` with each triangle cut to the tile's square, so that neighbours meet exactly
 * and nothing is drawn twice. Corners are in metres, with x and z from the tile's lower corner, and keep
 * their winding. Terrain faces up. */
typedef void lpl_tile_visitor(void* user, const float corners[3][3], bool is_terrain);
void lpl_tile_draw(const lpl_tile* tile, lpl_tile_visitor* visit, void* user);

static inline LPL_HOST_DEVICE const void* lpl_tile_part(const lpl_tile* tile, uint32_t offset) {
    return (const uint8_t*)tile + offset;
}

static inline LPL_HOST_DEVICE const lpl_patch* lpl_tile_patches(const lpl_tile* tile) {
    return (const lpl_patch*)lpl_tile_part(tile, sizeof *tile);
}

static inline LPL_HOST_DEVICE const lpl_tile_leaf* lpl_tile_leaves(const lpl_tile* tile) {
    return (const lpl_tile_leaf*)lpl_tile_part(tile, tile->tree_at[0]);
}

static inline LPL_HOST_DEVICE const uint16_t* lpl_patch_samples(const lpl_tile* tile,
                                                                const lpl_patch* patch) {
    return (const uint16_t*)lpl_tile_part(tile, patch->samples_at);
}

static inline LPL_HOST_DEVICE int32_t lpl_patch_height(const lpl_patch* patch, uint16_t sample) {
    return patch->origin[1] + (int32_t)(((int64_t)sample * patch->scale) >> 16);
}

/* One of the two triangles of a cell. */
static inline LPL_HOST_DEVICE void lpl_patch_triangle(const lpl_tile* tile, const lpl_patch* patch,
                                                      uint32_t column, uint32_t row, uint32_t half,
                                                      lpl_triangle* out) {
    const uint32_t columns[3] = {column, column + half, column + 1};
    const uint32_t rows[3] = {row, row + 1, row + 1 - half};
    LPL_UNROLL(3)
    for (int corner = 0; corner < 3; ++corner) {
        out->corners[corner][0] = patch->origin[0] + (int32_t)columns[corner] * patch->spacing_x;
        out->corners[corner][1] = lpl_patch_height(
            patch, lpl_patch_samples(tile, patch)[rows[corner] * patch->columns + columns[corner]]);
        out->corners[corner][2] = patch->origin[2] + (int32_t)rows[corner] * patch->spacing_z;
    }
}

static inline LPL_HOST_DEVICE void lpl_leaf_triangle(const lpl_tile* tile, const lpl_tile_leaf* leaf,
                                                     uint32_t lane, lpl_triangle* out) {
    if ((leaf->wide >> lane & 1) != 0) {
        uint32_t index = leaf->first_wide;
        for (uint32_t earlier = leaf->wide & ((1U << lane) - 1); earlier != 0; earlier &= earlier - 1) {
            ++index;
        }
        *out = ((const lpl_triangle*)lpl_tile_part(tile, tile->wide_at))[index];
        return;
    }
    LPL_UNROLL(3)
    for (int corner = 0; corner < 3; ++corner) {
        out->corners[corner][0] = leaf->corners[corner][0][lane] * LPL_LATTICE_STEP + LPL_TILE_SIDE / 2;
        out->corners[corner][1] = leaf->corners[corner][1][lane] * LPL_LATTICE_STEP + leaf->base_y;
        out->corners[corner][2] = leaf->corners[corner][2][lane] * LPL_LATTICE_STEP + LPL_TILE_SIDE / 2;
    }
}

static inline LPL_HOST_DEVICE void lpl_tile_triangle(const lpl_tile* tile, uint32_t index,
                                                     lpl_triangle* out) {
    lpl_leaf_triangle(tile, &lpl_tile_leaves(tile)[index / LPL_TILE_FAN], index % LPL_TILE_FAN, out);
}

/* In lattice steps, rounded down and cut to 16 bits. That keeps order, so boxes that meet still do. */
static inline LPL_HOST_DEVICE int16_t lpl_tile_narrow(int64_t offset, int shift) {
    const int64_t steps = offset >> shift;
    return (int16_t)(steps < INT16_MIN ? INT16_MIN : steps > INT16_MAX ? INT16_MAX : steps);
}

#ifdef __cplusplus
}
#endif

#endif
