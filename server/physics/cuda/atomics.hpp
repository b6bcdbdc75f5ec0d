#pragma once

// The only operations that are written apart for the GPU and for the host. nvcc reads this header, so it
// stays C++20. All but count_down() are relaxed, and each returns the value from before.

#include "proto/fixed.h"

#include <atomic>

namespace lpl::gpu {

#ifdef __CUDA_ARCH__
#define LPL_ON_DEVICE_OR_HOST(on_device, on_host) on_device
#else
#define LPL_ON_DEVICE_OR_HOST(on_device, on_host) on_host
#endif

template <class T>
LPL_HOST_DEVICE T atomic_add(T& place, T value) {
    return LPL_ON_DEVICE_OR_HOST(atomicAdd(&place, value),
                                 std::atomic_ref(place).fetch_add(value, std::memory_order_relaxed));
}

LPL_HOST_DEVICE inline uint32_t atomic_or(uint32_t& place, uint32_t bits) {
    return LPL_ON_DEVICE_OR_HOST(atomicOr(&place, bits),
                                 std::atomic_ref(place).fetch_or(bits, std::memory_order_relaxed));
}

LPL_HOST_DEVICE inline uint32_t atomic_and(uint32_t& place, uint32_t bits) {
    return LPL_ON_DEVICE_OR_HOST(atomicAnd(&place, bits),
                                 std::atomic_ref(place).fetch_and(bits, std::memory_order_relaxed));
}

LPL_HOST_DEVICE inline uint32_t atomic_exchange(uint32_t& place, uint32_t value) {
    return LPL_ON_DEVICE_OR_HOST(atomicExch(&place, value),
                                 std::atomic_ref(place).exchange(value, std::memory_order_relaxed));
}

/// For skipping an atomic write that would change nothing. It may be out of date.
LPL_HOST_DEVICE inline uint32_t peek(uint32_t& place) {
    return LPL_ON_DEVICE_OR_HOST(*static_cast<volatile uint32_t*>(&place),
                                 std::atomic_ref(place).load(std::memory_order_relaxed));
}

LPL_HOST_DEVICE inline void atomic_raise(uint32_t& place, uint32_t value) {
    for (uint32_t seen = peek(place); seen < value;) {
#ifdef __CUDA_ARCH__
        atomicMax(&place, value);
        return;
#else
        std::atomic_ref(place).compare_exchange_weak(seen, value, std::memory_order_relaxed);
#endif
    }
}

/// True for the thread that brings the count to zero, which then sees all that the others wrote before
/// their turn.
LPL_HOST_DEVICE inline bool count_down(uint32_t& count) {
#ifdef __CUDA_ARCH__
    __threadfence();
    const bool last = atomicSub(&count, 1U) == 1;
    __threadfence();
    return last;
#else
    return std::atomic_ref(count).fetch_sub(1, std::memory_order_acq_rel) == 1;
#endif
}

#undef LPL_ON_DEVICE_OR_HOST

} // namespace lpl::gpu
