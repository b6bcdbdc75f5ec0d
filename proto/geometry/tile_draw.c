/* A tile's triangles for drawing. Nothing here goes back into a step, so it may use floats. */
#include "proto/geometry/tile.h"

#include <string.h>

enum { X, Y, Z };
/* Each of the square's four sides can add one. */
enum { MAX_POLYGON_CORNERS = 7 };

typedef struct polygon {
    double corners[MAX_POLYGON_CORNERS][3];
    int count;
} polygon;

/* Keeps the part whose coordinate on the axis lies on the side `sign` of the border. */
static void cut_polygon(polygon* shape, int axis, double border, double sign) {
    polygon kept = {.count = 0};
    for (int index = 0; index < shape->count; ++index) {
        const double* from = shape->corners[index];
        const double* to = shape->corners[(index + 1) % shape->count];
        if ((from[axis] - border) * sign >= 0 && kept.count < MAX_POLYGON_CORNERS) {
            memcpy(kept.corners[kept.count++], from, sizeof kept.corners[0]);
        }
        if ((from[axis] - border) * (to[axis] - border) < 0 && kept.count < MAX_POLYGON_CORNERS) {
            /* From the lower end, so that both triangles of an edge get the same point. */
            const double* low = from[axis] < to[axis] ? from : to;
            const double* high = from[axis] < to[axis] ? to : from;
            const double share = (border - low[axis]) / (high[axis] - low[axis]);
            for (int part = 0; part < 3; ++part) {
                kept.corners[kept.count][part] =
                    part == axis ? border : low[part] + (high[part] - low[part]) * share;
            }
            ++kept.count;
        }
    }
    *shape = kept;
}

static void draw_triangle(const lpl_triangle* triangle, bool is_terrain, lpl_tile_visitor* visit,
                          void* user) {
    polygon shape = {.count = 3};
    bool inside = true;
    for (int corner = 0; corner < 3; ++corner) {
        for (int axis = 0; axis < 3; ++axis) {
            const int32_t value = triangle->corners[corner][axis];
            shape.corners[corner][axis] = value;
            inside = inside && (axis == Y || (value >= 0 && value <= LPL_TILE_SIDE));
        }
    }
    for (int axis = X; !inside && axis <= Z; axis += Z) {
        cut_polygon(&shape, axis, 0, 1);
        cut_polygon(&shape, axis, LPL_TILE_SIDE, -1);
    }
    for (int last = 2; last < shape.count; ++last) {
        const int fan[3] = {0, last - 1, last};
        float corners[3][3];
        for (int place = 0; place < 9; ++place) {
            corners[place / 3][place % 3] = (float)(shape.corners[fan[place / 3]][place % 3] / LPL_FIXED_ONE);
        }
        visit(user, (const float(*)[3])corners, is_terrain);
    }
}

void lpl_tile_draw(const lpl_tile* tile, lpl_tile_visitor* visit, void* user) {
    lpl_triangle triangle;
    for (uint32_t index = 0; index < tile->triangle_count; ++index) {
        lpl_tile_triangle(tile, index, &triangle);
        draw_triangle(&triangle, false, visit, user);
    }
    for (uint32_t index = 0; index < tile->patch_count; ++index) {
        const lpl_patch* patch = &lpl_tile_patches(tile)[index];
        for (uint32_t row = 0; row + 1 < patch->rows; ++row) {
            for (uint32_t half = 0; half < 2 * (patch->columns - 1); ++half) {
                lpl_patch_triangle(tile, patch, half / 2, row, half % 2, &triangle);
                draw_triangle(&triangle, true, visit, user);
            }
        }
    }
}
