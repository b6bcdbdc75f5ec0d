#include "core/page_arena.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <bit>
#include <sys/mman.h>

namespace lpl {
namespace {

constexpr size_t pages_per_huge_page = (size_t{2} << 20) / PageArena::page_bytes;
constexpr int trims_at_once = 2;

size_t pages_for(size_t bytes) {
    return (bytes + PageArena::page_bytes - 1) / PageArena::page_bytes;
}

size_t size_class(size_t pages) {
    return static_cast<size_t>(std::bit_width(pages)) - 1;
}

} // namespace

Result<> PageArena::reserve(size_t bytes) {
    auto memory = Reservation::create(pages_for(bytes) * page_bytes);
    if (!memory) {
        return std::unexpected(memory.error());
    }
    memory_ = std::move(*memory);
    return then(used_.reserve(pages_for(bytes) / 64 + 1),
                [&] { return touched_.reserve(pages_for(bytes) / pages_per_huge_page + 1); });
}

std::byte* PageArena::allocate(size_t bytes) {
    const std::lock_guard lock(mutex_);
    const size_t count = pages_for(bytes);
    const size_t rank = size_class(count);
    size_t first_of_class = SIZE_MAX;
    size_t first = find(search_from_[rank], false, high_water_);
    for (;;) {
        const size_t end = find(first, true, std::min(first + count, high_water_));
        if (end == first + count || end == high_water_) {
            break;
        }
        if (size_class(end - first) == rank) {
            first_of_class = std::min(first_of_class, first);
        }
        first = find(end, false, high_water_);
    }
    search_from_[rank] = std::min(first_of_class, first);
    LPL_CHECK((first + count) * page_bytes <= memory_.size());
    flip(first, count);
    high_water_ = std::max(high_water_, first + count);
    std::fill(&touched_[first / pages_per_huge_page],
              &touched_[(first + count - 1) / pages_per_huge_page] + 1, true);
    return memory_.data() + first * page_bytes;
}

void PageArena::release(std::byte* block, size_t bytes) {
    const std::lock_guard lock(mutex_);
    const size_t page = static_cast<size_t>(block - memory_.data()) / page_bytes;
    flip(page, pages_for(bytes));
    const size_t first = start_of_free_run(page);
    const size_t end = find(page, true, high_water_);
    // A run that reaches the high-water mark goes on without end.
    const size_t classes = end == high_water_ ? search_from_.size() : size_class(end - first) + 1;
    for (size_t rank = 0; rank < classes; ++rank) {
        search_from_[rank] = std::min(search_from_[rank], first);
    }
}

void PageArena::trim() {
    const std::lock_guard lock(mutex_);
    int trimmed = 0;
    for (size_t huge = 0; huge < high_water_ / pages_per_huge_page && trimmed < trims_at_once; ++huge) {
        const size_t first = huge * pages_per_huge_page;
        const size_t end = first + pages_per_huge_page;
        if (touched_[huge] && find(first, true, end) == end) {
            (void)madvise(memory_.data() + first * page_bytes, pages_per_huge_page * page_bytes,
                          MADV_DONTNEED);
            touched_[huge] = false;
            ++trimmed;
        }
    }
}

size_t PageArena::find(size_t from, bool used, size_t limit) const {
    for (size_t page = from; page < limit; page = (page / 64 + 1) * 64) {
        const uint64_t wanted = (used ? used_[page / 64] : ~used_[page / 64]) >> (page % 64);
        if (wanted != 0) {
            return std::min(limit, page + static_cast<size_t>(std::countr_zero(wanted)));
        }
    }
    return limit;
}

size_t PageArena::start_of_free_run(size_t page) const {
    while (page > 0) {
        const size_t last = page - 1;
        const uint64_t below = used_[last / 64] << (63 - last % 64);
        if (below != 0) {
            return page - static_cast<size_t>(std::countl_zero(below));
        }
        page = last / 64 * 64;
    }
    return 0;
}

void PageArena::flip(size_t first, size_t count) {
    for (size_t page = first; page < first + count; ++page) {
        used_[page / 64] ^= uint64_t{1} << (page % 64);
    }
}

} // namespace lpl
