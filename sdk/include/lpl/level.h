/** @file
 * The level: the triangles, terrain and ground plane that never move. A game needs this header only to draw
 * the level, or to ship it. Prediction uses the level by itself.
 *
 * A level is cut into square tiles. The client downloads those around its avatar or its camera, and keeps
 * them, also from one connection to the next. To keep a mesh for each:
 *
 * @code
 * lpl_level_info level = lpl_level_info_default();
 * if (lpl_client_level(client, &level) && level.revision != drawn_revision) {
 *     lpl_tile_info tile = lpl_tile_info_default();
 *     for (size_t cursor = 0; lpl_client_next_tile(client, &cursor, &tile);) {
 *         if (!keep_mesh(tile.hash)) {
 *             size_t count = lpl_client_tile_triangles(client, tile.x, tile.z, NULL, 0);
 *             lpl_level_triangle* triangles = malloc(count * sizeof *triangles);
 *             lpl_client_tile_triangles(client, tile.x, tile.z, triangles, count);
 *             add_mesh(tile.hash, tile.origin, triangles, count);
 *             free(triangles);
 *         }
 *     }
 *     drop_meshes_not_kept();
 *     drawn_revision = level.revision;
 * }
 * @endcode
 */
#ifndef LPL_LEVEL_H
#define LPL_LEVEL_H

#include "lpl/client.h"

#ifdef __cplusplus
extern "C" {
#endif

enum {
    LPL_TILE_WIDTH_M = 32,                      /**< A tile's width along x and z. It has any height. */
    LPL_DEFAULT_LEVEL_BYTES = 256 * 1024 * 1024 /**< See lpl_client_set_level_memory(). */
};

/** The server's level, and how much of it the client holds. */
typedef struct lpl_level_info {
    /** Its `sizeof`. */
    uint32_t size;
    /** The tiles that the client holds. */
    uint32_t held_tiles;
    /** Of the whole level, as `lplserverd level info` prints it. It is 0 for a bare ground plane at y = 0. */
    uint64_t hash;
    /** Rises whenever the client gains or loses a tile, or the server changes its level. */
    uint64_t revision;
    /** What the held tiles take. */
    uint64_t memory_bytes;
    /** The height of the ground plane in metres, or 0 if there is none. */
    double ground;
    /** The tiles that the whole level has. */
    uint32_t total_tiles;
    /** Whether the level has a ground plane, which has no edge and is in no tile. */
    bool has_ground;
    /** Whether tiles around the avatar or the camera are still to come. */
    bool is_loading;
    /** Zeros. */
    uint8_t padding[2];
} lpl_level_info;

/** An empty one, for the library to fill. */
static inline lpl_level_info lpl_level_info_default(void) {
    const lpl_level_info info = {sizeof(lpl_level_info), 0, 0, 0, 0, 0, 0, false, false, {0, 0}};
    return info;
}

/** A tile that the client holds. */
typedef struct lpl_tile_info {
    /** Its `sizeof`. */
    uint32_t size;
    /** Its place along x, in tiles. */
    int32_t x;
    /** The same along z. */
    int32_t z;
    /** Zero. */
    uint32_t padding;
    /** Of its place and content, so a mesh that is made from a tile can be kept under its hash. */
    uint64_t hash;
    /** Where its triangles count from, in metres: its lowest x, a y of 0, and its lowest z. */
    double origin[3];
    /** No triangle of it is lower than this, in metres. */
    float min_y;
    /** Nor higher than this. */
    float max_y;
} lpl_tile_info;

/** An empty one, for the library to fill. */
static inline lpl_tile_info lpl_tile_info_default(void) {
    const lpl_tile_info info = {sizeof(lpl_tile_info), 0, 0, 0, 0, {0, 0, 0}, 0, 0};
    return info;
}

/** In the flags of an #lpl_level_triangle. */
enum {
    LPL_TRIANGLE_TERRAIN = 1 /**< It is part of a height map, and faces up. */
};

/** A triangle to draw. It is solid from both sides. Its layout never changes. */
typedef struct lpl_level_triangle {
    /** Three times x, y and z, in metres from the tile's origin. They run anticlockwise, seen from the front.
     */
    float corners[3][3];
    /** Any of the `LPL_TRIANGLE_` flags. */
    uint32_t flags;
} lpl_level_triangle;

/** Fills `level`, whose `size` must be set.
 * @return False until a server has named its level, or the game has loaded one. */
LPL_API bool lpl_client_level(const lpl_client* client, lpl_level_info* level);

/** Fills `tile`, whose `size` must be set, with the next held tile, in no order. Start with a `*cursor` of 0.
 * A cursor is good until the level's `revision` changes.
 * @return False past the last. */
LPL_API bool lpl_client_next_tile(const lpl_client* client, size_t* cursor, lpl_tile_info* tile);

/** Fills `tile`, whose `size` must be set.
 * @return False if the client holds no tile at that place. */
LPL_API bool lpl_client_find_tile(const lpl_client* client, int32_t x, int32_t z, lpl_tile_info* tile);

/** Writes the first `capacity` triangles of a held tile. They are cut to the tile's square, so neighbours
 * meet exactly and nothing is drawn twice. `triangles` may be null if `capacity` is 0.
 * @return How many the tile has, which may be more than `capacity`, and is 0 if the client does not hold it.
 */
LPL_API size_t lpl_client_tile_triangles(const lpl_client* client, int32_t x, int32_t z,
                                         lpl_level_triangle* triangles, size_t capacity);

/** Takes the bytes of a file from `lplserverd level cook` in place of the tiles that the client holds. The
 * client then downloads only the tiles in which its server's level differs, and drops those of the file that
 * the server does not have. The memory that the file's tiles take is added to the limit.
 * @return #LPL_ERROR_LEVEL if the bytes are not a whole cooked level, and the client is then as it was. */
LPL_API lpl_result lpl_client_load_level(lpl_client* client, const void* bytes, size_t byte_count);

/** Limits the memory of the held tiles, which is #LPL_DEFAULT_LEVEL_BYTES at first. The client drops the
 * furthest tiles to make room for nearer ones. It does not predict where the tile does not fit. */
LPL_API void lpl_client_set_level_memory(lpl_client* client, uint64_t max_bytes);

#ifdef __cplusplus
}
#endif

#endif
