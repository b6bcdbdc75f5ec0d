#include "support/allocation_count.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<uint64_t> allocations = 0;

void* allocate(size_t bytes, std::align_val_t alignment = std::align_val_t{alignof(std::max_align_t)}) {
    allocations.fetch_add(1, std::memory_order_relaxed);
    void* memory = nullptr;
    const size_t boundary = std::max(static_cast<size_t>(alignment), sizeof(void*));
    return posix_memalign(&memory, boundary, std::max<size_t>(bytes, 1)) == 0 ? memory : nullptr;
}

void* or_throw(void* memory) {
    return memory != nullptr ? memory : throw std::bad_alloc();
}

} // namespace

uint64_t lpl::test::allocation_count() {
    return allocations.load(std::memory_order_relaxed);
}

// Every form, because a sanitizer's own do not pass the call on to the plain ones as the library's do.
// clang-format off
using std::align_val_t;
using std::nothrow_t;
void* operator new(size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new[](size_t bytes) { return or_throw(allocate(bytes)); }
void* operator new(size_t bytes, align_val_t to) { return or_throw(allocate(bytes, to)); }
void* operator new[](size_t bytes, align_val_t to) { return or_throw(allocate(bytes, to)); }
void* operator new(size_t bytes, const nothrow_t&) noexcept { return allocate(bytes); }
void* operator new[](size_t bytes, const nothrow_t&) noexcept { return allocate(bytes); }
void* operator new(size_t bytes, align_val_t to, const nothrow_t&) noexcept { return allocate(bytes, to); }
void* operator new[](size_t bytes, align_val_t to, const nothrow_t&) noexcept { return allocate(bytes, to); }
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete[](void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, size_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t) noexcept { std::free(memory); }
void operator delete(void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, align_val_t) noexcept { std::free(memory); }
void operator delete(void* memory, size_t, align_val_t) noexcept { std::free(memory); }
void operator delete[](void* memory, size_t, align_val_t) noexcept { std::free(memory); }
// clang-format on
