/** @file
 * The numbers of the simulation. They are integers, so that a rule gives the same bits on every machine.
 */
#ifndef LPL_PLUGIN_MATHS_H
#define LPL_PLUGIN_MATHS_H

#include <stdint.h>

/** A number in 1/65536, from -32768 to 32768. Lengths are in metres, and times in seconds. */
typedef int32_t lpl_fixed;

/** A constant as an #lpl_fixed, such as `LPL_Q16(1.5)`. */
#define LPL_Q16(number) ((lpl_fixed)((number) * 65536))

/** In 2^-32 turns, so it wraps by itself. */
typedef uint32_t lpl_angle;

/** A size, a velocity or a short way. It never grows. */
typedef struct lpl_vec {
    lpl_fixed x; /**< Along the ground. */
    lpl_fixed y; /**< Up. */
    lpl_fixed z; /**< Along the ground, where a yaw of 0 faces. */
} lpl_vec;

/** A place in the world, in 1/65536 m. It never grows. */
typedef struct lpl_point {
    int64_t x; /**< Along the ground. */
    int64_t y; /**< The height above the ground. */
    int64_t z; /**< Along the ground. */
} lpl_point;

/** The nearest #lpl_fixed that can be negated. */
static inline lpl_fixed lpl_narrow(int64_t wide) {
    return (lpl_fixed)(wide > INT32_MAX ? INT32_MAX : wide < -INT32_MAX ? -INT32_MAX : wide);
}

/** Rounds toward zero, and saturates. */
static inline lpl_fixed lpl_mul(lpl_fixed a, lpl_fixed b) {
    return lpl_narrow((int64_t)a * b / 65536);
}

/** Rounds toward zero, and saturates, also for a division by zero. 0/0 is 0. */
static inline lpl_fixed lpl_div(lpl_fixed a, lpl_fixed b) {
    return lpl_narrow(b != 0 ? (int64_t)a * 65536 / b : (int64_t)a * INT32_MAX);
}

/** Each part times `factor`. */
static inline lpl_vec lpl_scale(lpl_vec vec, lpl_fixed factor) {
    const lpl_vec scaled = {lpl_mul(vec.x, factor), lpl_mul(vec.y, factor), lpl_mul(vec.z, factor)};
    return scaled;
}

/** Where `way` leads from `from`. */
static inline lpl_point lpl_offset(lpl_point from, lpl_vec way) {
    const lpl_point to = {from.x + way.x, from.y + way.y, from.z + way.z};
    return to;
}

/** The way from one place to another. Each part saturates. */
static inline lpl_vec lpl_way(lpl_point from, lpl_point to) {
    const lpl_vec way = {lpl_narrow(to.x - from.x), lpl_narrow(to.y - from.y), lpl_narrow(to.z - from.z)};
    return way;
}

#endif
