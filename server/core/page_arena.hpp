#pragma once

#include "core/reservation.hpp"

#include <array>
#include <cstdint>
#include <mutex>

namespace lpl {

/// A first-fit allocator over one reservation, for the columns of chunks. Chunks appear, grow and go in
/// any tick; here that costs no call to the system's allocator, and the columns lie in huge pages.
class PageArena {
public:
    static constexpr size_t page_bytes = 512;

    [[nodiscard]] Result<> reserve(size_t bytes);

    /// Aligned to a page, with undefined contents. Safe from any thread.
    [[nodiscard]] std::byte* allocate(size_t bytes);
    void release(std::byte* block, size_t bytes);

    /// Gives the system back a few huge pages that are wholly free.
    void trim();

    /// The most that was ever spanned, which is what stays resident unless it is trimmed.
    [[nodiscard]] size_t high_water_bytes() const { return high_water_ * page_bytes; }

private:
    /// The first page at or after `from` that is in the given state, or `limit`.
    [[nodiscard]] size_t find(size_t from, bool used, size_t limit) const;
    [[nodiscard]] size_t start_of_free_run(size_t page) const;
    void flip(size_t first, size_t count);

    std::mutex mutex_;
    Reservation memory_;
    ReservedArray<uint64_t> used_;
    size_t high_water_ = 0;
    /// By huge page: whether any of it has been handed out since it was last trimmed.
    ReservedArray<bool> touched_;
    /// No free run of 2^n pages or more starts below entry n, so a search skips the holes that are too small.
    std::array<size_t, 48> search_from_{};
};

} // namespace lpl
