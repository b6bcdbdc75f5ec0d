#pragma once

#include "core/containers/reservation.hpp"

#include <array>
#include <mutex>
#include <vector>

namespace lpl {

/// Small blocks in size classes, for any thread. Entities come into view in any tick, and with this they
/// rarely cost a call to the system. A released block waits for the next request of its class.
class BlockPool {
public:
    static constexpr size_t max_block_bytes = size_t{128} << 10;

    /// Reserves the first slab.
    [[nodiscard]] Result<> reserve();

    /// Aligned to 8 bytes, with undefined contents. Null for a count of 0.
    template <class T>
    [[nodiscard]] T* allocate(size_t count) {
        return count == 0 ? nullptr : static_cast<T*>(allocate_bytes(count * sizeof(T)));
    }
    /// With the count that it was allocated for.
    template <class T>
    void release(T* block, size_t count) {
        if (count != 0) {
            release_bytes(block, count * sizeof(T));
        }
    }

    /// The size of the block that a request gets. There are four sizes to each power of two.
    [[nodiscard]] static size_t rounded(size_t bytes);

private:
    [[nodiscard]] void* allocate_bytes(size_t bytes);
    void release_bytes(void* block, size_t bytes);
    [[nodiscard]] void*& first_free(size_t bytes);

    std::mutex mutex_;
    std::vector<Reservation> slabs_;
    /// Of the last slab.
    size_t used_bytes_ = 0;
    /// By class. A free block starts with the address of the next.
    std::array<void*, 4 * 18> free_{};
};

} // namespace lpl
