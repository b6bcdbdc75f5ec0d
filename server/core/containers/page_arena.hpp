#pragma once

#include "core/containers/reservation.hpp"

#include <array>
#include <cstdint>
#include <mutex>
#include <vector>

namespace lpl {

/// A first-fit allocator for the columns of chunks. Chunks appear, grow and go in any tick; here that rarely
/// costs a call to the system, and the columns lie in huge pages. When it is full it reserves half as much
/// again.
class PageArena {
public:
    static constexpr size_t page_bytes = 512;

    /// Reserves the first segment.
    [[nodiscard]] Result<> reserve(size_t bytes);

    /// Aligned to a page, with undefined contents. Safe from any thread.
    [[nodiscard]] std::byte* allocate(size_t bytes);
    void release(std::byte* block, size_t bytes);

    /// Gives the system back a few huge pages that are wholly free.
    void trim();

    /// The most that was ever spanned, which is what stays resident unless it is trimmed.
    [[nodiscard]] size_t high_water_bytes() const { return high_water_pages_ * page_bytes; }

private:
    /// One reservation. No block spans two.
    struct Segment {
        explicit Segment(Reservation reservation);

        /// Null if there is no room.
        [[nodiscard]] std::byte* allocate(size_t count);
        void release(size_t page, size_t count);
        /// Returns how many huge pages it gave back.
        int trim(int most);

        /// The first page at or after `from` that is in the given state, or `limit`.
        [[nodiscard]] size_t find(size_t from, bool is_used, size_t limit) const;
        [[nodiscard]] size_t start_of_free_run(size_t page) const;
        void flip(size_t first, size_t count);

        Reservation memory;
        /// A bit for each page.
        std::vector<uint64_t> used;
        /// By huge page: whether any of it has been handed out since it was last trimmed.
        std::vector<uint8_t> touched;
        size_t high_water = 0;
        /// No free run of 2^n pages or more starts below entry n, so a search skips the holes that are too
        /// small.
        std::array<size_t, 48> search_from{};
    };

    void grow(size_t least_bytes);

    std::mutex mutex_;
    std::vector<Segment> segments_;
    size_t reserved_bytes_ = 0;
    size_t high_water_pages_ = 0;
};

} // namespace lpl
