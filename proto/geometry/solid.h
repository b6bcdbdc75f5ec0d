/* An upright box against one convex solid: a box, a triangle or a rotated box.
 *
 * The box is shrunk to a point and the solid grown by it. What that leaves is the space between pairs of
 * parallel planes, one pair for each separating axis: the world's three, the solid's faces, and each of its
 * edges crossed with the world's axes. A normal may be rounded, since its planes are then placed by the
 * solid's own corners, and still hold all of it. Everything else is exact. Lengths are Q16. */
#ifndef LPL_PROTO_SOLID_H
#define LPL_PROTO_SOLID_H

#include "proto/geometry/tile.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A slope is its rise over its run. These are 50 and 80 degrees. */
enum { LPL_DEFAULT_MAX_SLOPE = 78103, LPL_STEEPEST_MAX_SLOPE = 371673 };
enum { LPL_DEFAULT_STEP_HEIGHT = 26214 }; /* 0.4 m */

enum { LPL_SOLID_BOX, LPL_SOLID_TRIANGLE, LPL_SOLID_ROTATED_BOX };

typedef struct lpl_solid {
    /* Its bounds, which is all there is to an upright box. */
    int32_t min[3];
    int32_t max[3];
    int32_t kind;
    /* A triangle's corners, or the ways from a rotated box's centre to three of its faces. The box's centre
     * is that of its bounds. */
    lpl_triangle shape;
} lpl_solid;

/* A fraction of a displacement, kept as a quotient so that ties are exact. Neither part is negative. */
typedef struct lpl_share {
    int64_t part;
    int64_t whole;
} lpl_share;

/* Gives the upper half of the product, and the lower in `low`. */
static inline LPL_HOST_DEVICE uint64_t lpl_wide_product(uint64_t a, uint64_t b, uint64_t* low) {
    *low = a * b;
#ifdef __SIZEOF_INT128__
    return (uint64_t)(((__uint128_t)a * b) >> 64);
#else
    const uint64_t cross = (a >> 32) * (uint32_t)b + ((uint64_t)(uint32_t)a * (uint32_t)b >> 32);
    return (a >> 32) * (b >> 32) + (cross >> 32) + (((uint32_t)a * (b >> 32) + (uint32_t)cross) >> 32);
#endif
}

/* Negative, zero or positive, as `a` is less than, equal to or more than `b`. */
static inline LPL_HOST_DEVICE int lpl_share_compare(lpl_share a, lpl_share b) {
    uint64_t a_low;
    uint64_t b_low;
    const uint64_t a_high = lpl_wide_product((uint64_t)a.part, (uint64_t)b.whole, &a_low);
    const uint64_t b_high = lpl_wide_product((uint64_t)b.part, (uint64_t)a.whole, &b_low);
    return a_high != b_high ? (a_high > b_high) - (a_high < b_high) : (a_low > b_low) - (a_low < b_low);
}

static inline LPL_HOST_DEVICE int lpl_bit_width(uint64_t value) {
#if defined(__CUDA_ARCH__)
    return 64 - __clzll((long long)value);
#elif defined(__GNUC__)
    return value == 0 ? 0 : 64 - __builtin_clzll(value);
#else
    int width = 0;
    for (; value != 0; value >>= 1) {
        ++width;
    }
    return width;
#endif
}

/* The share, of at most 1, of a length under 2^31. Rounds toward zero, and never gives more than the truth.
 */
static inline LPL_HOST_DEVICE int64_t lpl_share_of(lpl_share share, int64_t length) {
    const int excess = (int)lpl_max(lpl_bit_width((uint64_t)share.whole) - 32, 0);
    return length * (share.part >> excess) / (((share.whole - 1) >> excess) + 1);
}

static inline LPL_HOST_DEVICE int64_t lpl_dot(const int32_t a[3], const int32_t b[3]) {
    return (int64_t)a[0] * b[0] + (int64_t)a[1] * b[1] + (int64_t)a[2] * b[2];
}

static inline LPL_HOST_DEVICE int64_t lpl_taxicab(const int32_t a[3]) {
    return lpl_abs(a[0]) + lpl_abs(a[1]) + lpl_abs(a[2]);
}

/* Keeps the direction, as nearly as parts of that many bits can. */
static inline LPL_HOST_DEVICE void lpl_shorten(int64_t x, int64_t y, int64_t z, int bits, int32_t out[3]) {
    const int excess =
        (int)lpl_max(lpl_bit_width((uint64_t)(lpl_abs(x) | lpl_abs(y) | lpl_abs(z))) - bits, 0);
    /* Toward zero, so that mirror images stay so. */
    const int64_t bias = (INT64_C(1) << excess) - 1;
    out[0] = (int32_t)((x + (x < 0 ? bias : 0)) >> excess);
    out[1] = (int32_t)((y + (y < 0 ? bias : 0)) >> excess);
    out[2] = (int32_t)((z + (z < 0 ? bias : 0)) >> excess);
}

/* Normals have this many bits, so that their products with places and sizes can be summed. */
enum { LPL_NORMAL_BITS = 28 };

static inline LPL_HOST_DEVICE void lpl_cross(const int32_t a[3], const int32_t b[3], int32_t out[3]) {
    lpl_shorten((int64_t)a[1] * b[2] - (int64_t)a[2] * b[1], (int64_t)a[2] * b[0] - (int64_t)a[0] * b[2],
                (int64_t)a[0] * b[1] - (int64_t)a[1] * b[0], LPL_NORMAL_BITS, out);
}

/* With a length of LPL_FIXED_ONE. The zero vector stays zero. */
static inline LPL_HOST_DEVICE void lpl_unit(const int32_t direction[3], int32_t out[3]) {
    const int64_t scale =
        INT64_C(1) << lpl_max(LPL_NORMAL_BITS - lpl_bit_width((uint64_t)lpl_taxicab(direction)), 0);
    const int64_t length = lpl_max(lpl_isqrt((uint64_t)(lpl_dot(direction, direction) * scale * scale)), 1);
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        out[axis] = (int32_t)(direction[axis] * scale * LPL_FIXED_ONE / length);
    }
}

/* Makes a solid of the triangle that is in its `shape`. */
static inline LPL_HOST_DEVICE void lpl_bound_triangle(lpl_solid* solid) {
    solid->kind = LPL_SOLID_TRIANGLE;
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        const int32_t a = solid->shape.corners[0][axis];
        const int32_t b = solid->shape.corners[1][axis];
        const int32_t c = solid->shape.corners[2][axis];
        solid->min[axis] = (int32_t)lpl_min(a, lpl_min(b, c));
        solid->max[axis] = (int32_t)lpl_max(a, lpl_max(b, c));
    }
}

/* A box around the origin, turned by a quaternion (x, y, z, w) of any length. With no rotation it is upright.
 */
static inline LPL_HOST_DEVICE void lpl_make_box(lpl_solid* solid, const int32_t half_size[3],
                                                const int16_t rotation[4]) {
    const int64_t w = rotation[3];
    const int64_t squared = (int64_t)rotation[0] * rotation[0] + (int64_t)rotation[1] * rotation[1] +
                            (int64_t)rotation[2] * rotation[2];
    solid->kind = squared == 0 ? LPL_SOLID_BOX : LPL_SOLID_ROTATED_BOX;
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        solid->max[axis] = squared == 0 ? half_size[axis] : 0;
    }
    for (int side = 0; side < 3 && squared != 0; ++side) {
        LPL_UNROLL(3)
        for (int axis = 0; axis < 3; ++axis) {
            /* An entry of the rotation's matrix, times the quaternion's squared length. */
            int64_t entry = 2 * (int64_t)rotation[side] * rotation[axis];
            if (axis == side) {
                entry += w * w - squared;
            } else {
                entry += (axis == (side + 1) % 3 ? 2 : -2) * w * rotation[3 - side - axis];
            }
            solid->shape.corners[side][axis] = (int32_t)(entry * half_size[side] / (w * w + squared));
            solid->max[axis] += (int32_t)lpl_abs(solid->shape.corners[side][axis]);
        }
    }
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        solid->min[axis] = -solid->max[axis];
    }
}

static inline LPL_HOST_DEVICE void lpl_move_box(lpl_solid* box, const int32_t by[3]) {
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        box->min[axis] += by[axis];
        box->max[axis] += by[axis];
    }
}

/* The directions of a slanted solid's three edges. */
static inline LPL_HOST_DEVICE void lpl_solid_edges(const lpl_solid* solid, lpl_triangle* edges) {
    if (solid->kind != LPL_SOLID_TRIANGLE) {
        *edges = solid->shape;
        return;
    }
    LPL_UNROLL(9)
    for (int place = 0; place < 9; ++place) {
        edges->corners[place / 3][place % 3] =
            solid->shape.corners[(place / 3 + 1) % 3][place % 3] - solid->shape.corners[place / 3][place % 3];
    }
}

/* The axes of a solid are numbered: the world's, then the faces, then the edges'. */
enum { LPL_FIRST_FACE_AXIS = 3, LPL_FIRST_EDGE_AXIS = 6, LPL_AXIS_COUNT = 15 };

/* False if the solid has no such axis, or if it is one of the world's again. */
static inline LPL_HOST_DEVICE bool lpl_solid_axis(const lpl_solid* solid, const lpl_triangle* edges,
                                                  int index, int32_t normal[3]) {
    normal[0] = normal[1] = normal[2] = 0;
    if (index < LPL_FIRST_FACE_AXIS) {
        normal[index] = 1;
        return true;
    }
    if (index < LPL_FIRST_EDGE_AXIS) {
        if (index == LPL_FIRST_FACE_AXIS || solid->kind == LPL_SOLID_ROTATED_BOX) {
            lpl_cross(edges->corners[index % 3], edges->corners[(index + 1) % 3], normal);
        }
    } else {
        const int32_t* edge = edges->corners[index / 3 - 2];
        normal[(index + 1) % 3] = edge[(index + 2) % 3];
        normal[(index + 2) % 3] = -edge[(index + 1) % 3];
    }
    return (normal[0] != 0) + (normal[1] != 0) + (normal[2] != 0) > 1;
}

/* An upright box, and the way that it moves. */
typedef struct lpl_sweep {
    int64_t from[3];
    int32_t by[3];
    int32_t half_size[3];
    /* A box that is no deeper than this in a slanted solid only touches it. So a place that was rounded the
     * wrong way is still outside. */
    int32_t tolerance;
} lpl_sweep;

/* Where the grown solid begins and ends along an axis, counted from the box's centre. */
typedef struct lpl_slab {
    int64_t low;
    int64_t high;
    /* How deep the centre may be in it, and still only touch. */
    int64_t tolerance;
} lpl_slab;

static inline LPL_HOST_DEVICE lpl_slab lpl_world_slab(const lpl_solid* solid, const lpl_sweep* sweep,
                                                      int axis) {
    const int64_t radius = sweep->half_size[axis];
    const lpl_slab slab = {solid->min[axis] - radius - sweep->from[axis],
                           solid->max[axis] + radius - sweep->from[axis],
                           solid->kind == LPL_SOLID_BOX ? 0 : sweep->tolerance};
    return slab;
}

static inline LPL_HOST_DEVICE lpl_slab lpl_slanted_slab(const lpl_solid* solid, const lpl_sweep* sweep,
                                                        const int32_t normal[3]) {
    const int64_t a = lpl_dot(normal, solid->shape.corners[0]);
    const int64_t b = lpl_dot(normal, solid->shape.corners[1]);
    const int64_t c = lpl_dot(normal, solid->shape.corners[2]);
    const int64_t tolerance = lpl_taxicab(normal) * sweep->tolerance;
    const int64_t radius = lpl_abs(normal[0]) * sweep->half_size[0] +
                           lpl_abs(normal[1]) * sweep->half_size[1] +
                           lpl_abs(normal[2]) * sweep->half_size[2];
    const int64_t centre =
        normal[0] * sweep->from[0] + normal[1] * sweep->from[1] + normal[2] * sweep->from[2];
    lpl_slab slab = {lpl_min(a, lpl_min(b, c)), lpl_max(a, lpl_max(b, c)), tolerance};
    if (solid->kind == LPL_SOLID_ROTATED_BOX) {
        const int64_t middle = (lpl_dot(normal, solid->min) + lpl_dot(normal, solid->max)) / 2;
        slab.low = middle - lpl_abs(a) - lpl_abs(b) - lpl_abs(c);
        slab.high = 2 * middle - slab.low;
    }
    slab.low -= radius + centre;
    slab.high += radius - centre;
    return slab;
}

static inline LPL_HOST_DEVICE lpl_slab lpl_solid_slab(const lpl_solid* solid, const lpl_sweep* sweep,
                                                      int index, const int32_t normal[3]) {
    return index < LPL_FIRST_FACE_AXIS ? lpl_world_slab(solid, sweep, index)
                                       : lpl_slanted_slab(solid, sweep, normal);
}

static inline LPL_HOST_DEVICE int lpl_axis_count(const lpl_solid* solid) {
    return solid->kind == LPL_SOLID_BOX ? LPL_FIRST_FACE_AXIS : LPL_AXIS_COUNT;
}

typedef struct lpl_impact {
    lpl_share when;
    /* Out of the solid, and of any length. */
    int32_t normal[3];
} lpl_impact;

/* A total order on directions, in which the one that points more nearly up comes first. */
static inline LPL_HOST_DEVICE bool lpl_normal_precedes(const int32_t a[3], const int32_t b[3]) {
    const int64_t a_length = lpl_taxicab(a);
    const int64_t b_length = lpl_taxicab(b);
    for (int turn = 1; turn <= 3; ++turn) {
        if (a[turn % 3] * b_length != b[turn % 3] * a_length) {
            return a[turn % 3] * b_length > b[turn % 3] * a_length;
        }
    }
    return a_length < b_length;
}

/* The earliest wins, and ties go by geometry, so the order in which solids are met cannot matter. */
static inline LPL_HOST_DEVICE bool lpl_impact_precedes(const lpl_impact* a, const lpl_impact* b) {
    const int order = lpl_share_compare(a->when, b->when);
    return order != 0 ? order < 0 : lpl_normal_precedes(a->normal, b->normal);
}

typedef enum lpl_meeting { LPL_MISSES, LPL_HITS, LPL_STARTS_INSIDE } lpl_meeting;

/* What the slabs so far leave of a way. */
typedef struct lpl_clip {
    lpl_impact enters;
    bool has_entered;
    lpl_share leaves;
} lpl_clip;

/* False if the way misses the slab. `speed` is the way's product with the normal. */
static inline LPL_OUT_OF_LINE bool lpl_clip_by_slab(lpl_clip* clip, lpl_slab slab, const int32_t normal[3],
                                                    int64_t speed, bool is_ray) {
    const int64_t near = speed < 0 ? -slab.high : slab.low;
    const int64_t far = speed < 0 ? -slab.low : slab.high;
    const int64_t way = lpl_abs(speed);
    /* A ray hits what it grazes, so that none slips through a seam. A box slides past. */
    const int64_t slack = is_ray ? -1 : slab.tolerance;
    if (far <= slack || near > way || (way == 0 && near >= -slack)) {
        return false;
    }
    if (way != 0 && near >= -slab.tolerance) {
        const int32_t sign = speed < 0 ? 1 : -1;
        const lpl_impact entry = {{lpl_max(near, 0), way},
                                  {sign * normal[0], sign * normal[1], sign * normal[2]}};
        const int order = clip->has_entered ? lpl_share_compare(entry.when, clip->enters.when) : 1;
        if (order > 0 || (order == 0 && lpl_normal_precedes(entry.normal, clip->enters.normal))) {
            clip->enters = entry;
            clip->has_entered = true;
        }
    }
    const lpl_share exit = {far, way};
    if (far <= way && lpl_share_compare(exit, clip->leaves) < 0) {
        clip->leaves = exit;
    }
    return true;
}

/* Most slabs hold all of the way, and so have nothing to clip. */
static inline LPL_HOST_DEVICE bool lpl_slab_holds(lpl_slab slab, int64_t speed) {
    return lpl_min(lpl_min(speed, 0) - slab.low, slab.high - lpl_max(speed, 0)) > slab.tolerance;
}

/* The axes that are an edge crossed with one of the world's, on which two of a triangle's corners coincide.
 */
static inline LPL_HOST_DEVICE bool lpl_clip_by_edges(lpl_clip* clip, const lpl_sweep* sweep,
                                                     const lpl_triangle* triangle, const lpl_triangle* edges,
                                                     bool is_ray) {
    LPL_UNROLL(9)
    for (int index = 0; index < 9; ++index) {
        const int edge = index / 3;
        const int u = (index + 1) % 3;
        const int v = (index + 2) % 3;
        const int64_t along_u = edges->corners[edge][v];
        const int64_t along_v = -edges->corners[edge][u];
        const int32_t* on = triangle->corners[edge];
        const int32_t* off = triangle->corners[(edge + 2) % 3];
        const int64_t a = along_u * (on[u] - sweep->from[u]) + along_v * (on[v] - sweep->from[v]);
        const int64_t b = along_u * (off[u] - sweep->from[u]) + along_v * (off[v] - sweep->from[v]);
        const int64_t radius =
            lpl_abs(along_u) * sweep->half_size[u] + lpl_abs(along_v) * sweep->half_size[v];
        const lpl_slab slab = {lpl_min(a, b) - radius, lpl_max(a, b) + radius,
                               (lpl_abs(along_u) + lpl_abs(along_v)) * sweep->tolerance};
        const int64_t speed = along_u * sweep->by[u] + along_v * sweep->by[v];
        if ((along_u != 0) & (along_v != 0) & !lpl_slab_holds(slab, speed)) {
            int32_t normal[3] = {0, 0, 0};
            normal[u] = (int32_t)along_u;
            normal[v] = (int32_t)along_v;
            if (!lpl_clip_by_slab(clip, slab, normal, speed, is_ray)) {
                return false;
            }
        }
    }
    return true;
}

/* Sets `impact` on a hit. A box that touches the solid at the end of its way hits it, and one that starts
 * touching it hits it only if it moves in. A box with no size is a ray. */
static inline LPL_OUT_OF_LINE lpl_meeting lpl_sweep_solid(const lpl_sweep* sweep, const lpl_solid* solid,
                                                          lpl_impact* impact) {
    const bool is_ray = (sweep->half_size[0] | sweep->half_size[1] | sweep->half_size[2]) == 0;
    lpl_clip clip = {{{0, 1}, {0, 0, 0}}, false, {2, 1}};
    lpl_triangle edges;
    int32_t normal[3];
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        const lpl_slab slab = lpl_world_slab(solid, sweep, axis);
        const int32_t unit[3] = {axis == 0, axis == 1, axis == 2};
        if (!lpl_slab_holds(slab, sweep->by[axis]) &&
            !lpl_clip_by_slab(&clip, slab, unit, sweep->by[axis], is_ray)) {
            return LPL_MISSES;
        }
    }
    if (solid->kind != LPL_SOLID_BOX) {
        lpl_solid_edges(solid, &edges);
        const bool is_triangle = solid->kind == LPL_SOLID_TRIANGLE;
        for (int index = LPL_FIRST_FACE_AXIS;
             index < (is_triangle ? LPL_FIRST_FACE_AXIS + 1 : LPL_AXIS_COUNT); ++index) {
            if (lpl_solid_axis(solid, &edges, index, normal) &&
                !lpl_clip_by_slab(&clip, lpl_slanted_slab(solid, sweep, normal), normal,
                                  lpl_dot(normal, sweep->by), is_ray)) {
                return LPL_MISSES;
            }
        }
        if (is_triangle && !lpl_clip_by_edges(&clip, sweep, &solid->shape, &edges, is_ray)) {
            return LPL_MISSES;
        }
    }
    if (lpl_share_compare(clip.enters.when, clip.leaves) >= (is_ray ? 1 : 0)) {
        return LPL_MISSES;
    }
    *impact = clip.enters;
    if (!is_ray || solid->kind != LPL_SOLID_TRIANGLE) {
        const bool only_leaves = is_ray && clip.leaves.part == 0;
        return only_leaves ? LPL_MISSES : clip.has_entered ? LPL_HITS : LPL_STARTS_INSIDE;
    }
    /* A triangle has no inside. A ray that starts on it hits it if it heads against its front. */
    lpl_cross(edges.corners[0], edges.corners[1], normal);
    const int64_t speed = lpl_dot(normal, sweep->by);
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        impact->normal[axis] = speed > 0 ? -normal[axis] : normal[axis];
    }
    return speed < 0 || (speed > 0 && impact->when.part != 0) ? LPL_HITS : LPL_MISSES;
}

/* How far the box goes before it is `gap` short of the plane that it hits. */
static inline LPL_HOST_DEVICE void lpl_way_to_impact(const lpl_sweep* sweep, const lpl_impact* impact,
                                                     int32_t gap, int32_t way[3]) {
    const lpl_share share = {lpl_max(impact->when.part - gap * lpl_taxicab(impact->normal), 0),
                             impact->when.whole};
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        way[axis] =
            share.part == 0 || sweep->by[axis] == 0 ? 0 : (int32_t)lpl_share_of(share, sweep->by[axis]);
    }
}

/* Whether the box, where it starts, overlaps the solid. Touching is not overlapping. */
static inline LPL_HOST_DEVICE bool lpl_overlaps_solid(const lpl_sweep* sweep, const lpl_solid* solid) {
    lpl_sweep still = *sweep;
    still.by[0] = still.by[1] = still.by[2] = 0;
    lpl_impact unused;
    return lpl_sweep_solid(&still, solid, &unused) == LPL_STARTS_INSIDE;
}

#ifdef __cplusplus
}
#endif

#endif
