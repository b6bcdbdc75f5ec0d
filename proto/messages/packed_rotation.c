#include "proto/messages/packed_rotation.h"

#include "proto/bits.h"

/* No component but the largest exceeds 1/sqrt(2), so that is what the last step stands for. */
enum { ONE_Q16 = 65536, LIMIT_Q16 = 46341, STEPS = 511, COMPONENT_BITS = 10, INDEX_BITS = 2 };

static int64_t magnitude(int64_t value) {
    return value < 0 ? -value : value;
}

/* Rounds half away from zero. */
static int64_t scale(int64_t value, int64_t numerator, int64_t denominator) {
    return (value * numerator + (value < 0 ? -denominator : denominator) / 2) / denominator;
}

uint32_t lpl_rotation_pack(const int32_t q16[4]) {
    if ((q16[0] | q16[1] | q16[2]) == 0) {
        return 0;
    }
    unsigned largest = 3;
    for (unsigned i = 0; i < 3; ++i) {
        largest = magnitude(q16[i]) > magnitude(q16[largest]) ? i : largest;
    }
    /* q and -q are one rotation, so the component that is left out can be taken as positive. */
    const int64_t sign = q16[largest] < 0 ? -1 : 1;
    const unsigned first = (largest + 1) % 4;
    uint32_t packed = first;
    for (unsigned i = 0; i < 3; ++i) {
        int64_t steps = scale(sign * q16[(first + i) % 4], STEPS, LIMIT_Q16);
        steps = steps < -STEPS ? -STEPS : steps > STEPS ? STEPS : steps;
        packed |= (uint32_t)lpl_zigzag(steps) << (INDEX_BITS + i * COMPONENT_BITS);
    }
    return packed;
}

static int32_t square_root(int64_t square) {
    int64_t root = 0;
    for (int64_t bit = ONE_Q16; bit != 0; bit >>= 1) {
        root += (root + bit) * (root + bit) <= square ? bit : 0;
    }
    return (int32_t)root;
}

void lpl_rotation_unpack(uint32_t packed, int32_t q16[4]) {
    const unsigned first = packed % 4;
    int64_t rest = (int64_t)ONE_Q16 * ONE_Q16;
    for (unsigned i = 0; i < 3; ++i) {
        const uint32_t code = packed >> (INDEX_BITS + i * COMPONENT_BITS) & ((1U << COMPONENT_BITS) - 1);
        const int64_t component = scale(lpl_unzigzag(code), LIMIT_Q16, STEPS);
        q16[(first + i) % 4] = (int32_t)component;
        rest -= component * component;
    }
    q16[(first + 3) % 4] = square_root(rest);
}
