#include "replication/data/block_pool.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace lpl {
namespace {

constexpr size_t first_slab_bytes = size_t{8} << 20;
constexpr size_t least_block_bytes = 40;

// The logarithm of the step between the sizes around this one.
size_t block_step_shift(size_t bytes) {
    return static_cast<size_t>(std::bit_width(bytes - 1)) - 3;
}

} // namespace

Result<> BlockPool::reserve() {
    auto slab = Reservation::create(first_slab_bytes);
    if (!slab) {
        return std::unexpected(slab.error());
    }
    slabs_.push_back(std::move(*slab));
    return {};
}

size_t BlockPool::rounded(size_t bytes) {
    bytes = std::max(bytes, least_block_bytes);
    const size_t shift = block_step_shift(bytes);
    return (((bytes - 1) >> shift) + 1) << shift;
}

void*& BlockPool::first_free(size_t bytes) {
    LPL_CHECK(bytes <= max_block_bytes);
    const size_t size = rounded(bytes);
    const size_t shift = block_step_shift(size);
    // A size is from 5 to 8 steps.
    return free_[4 * shift + (size >> shift) - 5];
}

void* BlockPool::allocate_bytes(size_t bytes) {
    const std::lock_guard lock(mutex_);
    if (void*& first = first_free(bytes); first != nullptr) {
        void* const block = first;
        std::memcpy(static_cast<void*>(&first), block, sizeof first);
        return block;
    }
    const size_t size = rounded(bytes);
    if (used_bytes_ + size > slabs_.back().size()) {
        slabs_.push_back(Reservation::extend(2 * slabs_.back().size(), first_slab_bytes));
        used_bytes_ = 0;
    }
    return slabs_.back().data() + std::exchange(used_bytes_, used_bytes_ + size);
}

void BlockPool::release_bytes(void* block, size_t bytes) {
    const std::lock_guard lock(mutex_);
    void*& first = first_free(bytes);
    std::memcpy(block, static_cast<const void*>(&first), sizeof first);
    first = block;
}

} // namespace lpl
