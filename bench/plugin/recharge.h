/* The loop that the benchmark runs both in a plugin and built in. */
#ifndef LPL_BENCH_RECHARGE_H
#define LPL_BENCH_RECHARGE_H

#include <stdint.h>

/* A battery charges at its rate, and when it is full it starts again. */
static inline int32_t recharged(int32_t charge, int32_t rate, int32_t capacity) {
    return charge + rate < capacity ? charge + rate : 0;
}

static inline void recharge(int32_t* __restrict charge, const int32_t* rate, const int32_t* capacity,
                            uint32_t count) {
    for (uint32_t row = 0; row < count; ++row) {
        charge[row] = recharged(charge[row], rate[row], capacity[row]);
    }
}

#endif
