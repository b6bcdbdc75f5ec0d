#include "core/containers/page_arena.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <bit>
#include <sys/mman.h>

namespace lpl {
namespace {

constexpr size_t huge_page_bytes = size_t{2} << 20;
constexpr size_t pages_per_huge_page = huge_page_bytes / PageArena::page_bytes;
constexpr int trims_at_once = 2;

size_t pages_for(size_t bytes) {
    return (bytes + PageArena::page_bytes - 1) / PageArena::page_bytes;
}

size_t size_class(size_t pages) {
    return static_cast<size_t>(std::bit_width(pages)) - 1;
}

} // namespace

Result<> PageArena::reserve(size_t bytes) {
    return then(Reservation::create(pages_for(bytes) * page_bytes), [this](Reservation memory) {
        reserved_bytes_ += memory.size();
        segments_.emplace_back(std::move(memory));
    });
}

void PageArena::grow(size_t least_bytes) {
    const auto whole = [](size_t bytes) { return (bytes / huge_page_bytes + 1) * huge_page_bytes; };
    segments_.emplace_back(
        Reservation::extend(whole(std::max(least_bytes, reserved_bytes_ / 2)), whole(least_bytes)));
    reserved_bytes_ += segments_.back().memory.size();
}

std::byte* PageArena::allocate(size_t bytes) {
    const std::lock_guard lock(mutex_);
    for (size_t index = 0;; ++index) {
        if (index == segments_.size()) {
            grow(bytes);
        }
        Segment& segment = segments_[index];
        const size_t before = segment.high_water;
        if (std::byte* block = segment.allocate(pages_for(bytes))) {
            high_water_pages_ += segment.high_water - before;
            return block;
        }
    }
}

void PageArena::release(std::byte* block, size_t bytes) {
    const std::lock_guard lock(mutex_);
    // For a block before the segment, the offset wraps around, and so is also past the end.
    const auto offset_in = [block](const Segment& segment) {
        return reinterpret_cast<uintptr_t>(block) - reinterpret_cast<uintptr_t>(segment.memory.data());
    };
    const auto owner = std::ranges::find_if(
        segments_, [&](const Segment& segment) { return offset_in(segment) < segment.memory.size(); });
    LPL_CHECK(owner != segments_.end());
    owner->release(offset_in(*owner) / page_bytes, pages_for(bytes));
}

void PageArena::trim() {
    const std::lock_guard lock(mutex_);
    int left = trims_at_once;
    for (Segment& segment : segments_) {
        left -= segment.trim(left);
    }
}

PageArena::Segment::Segment(Reservation reservation)
    : memory(std::move(reservation)), used(memory.size() / page_bytes / 64 + 1),
      touched(memory.size() / huge_page_bytes + 1) {}

std::byte* PageArena::Segment::allocate(size_t count) {
    const size_t rank = size_class(count);
    size_t first_of_class = SIZE_MAX;
    size_t first = find(search_from[rank], false, high_water);
    for (;;) {
        const size_t end = find(first, true, std::min(first + count, high_water));
        if (end == first + count || end == high_water) {
            break;
        }
        if (size_class(end - first) == rank) {
            first_of_class = std::min(first_of_class, first);
        }
        first = find(end, false, high_water);
    }
    search_from[rank] = std::min(first_of_class, first);
    if ((first + count) * page_bytes > memory.size()) {
        return nullptr;
    }
    LPL_ASSERT(find(first, true, first + count) == first + count);
    flip(first, count);
    high_water = std::max(high_water, first + count);
    std::fill(&touched[first / pages_per_huge_page], &touched[(first + count - 1) / pages_per_huge_page] + 1,
              uint8_t{1});
    return memory.data() + first * page_bytes;
}

void PageArena::Segment::release(size_t page, size_t count) {
    // Flipping a page that is free would mark it as used, and hide a block that was released twice.
    LPL_ASSERT(page + count <= high_water && find(page, false, page + count) == page + count);
    flip(page, count);
    const size_t first = start_of_free_run(page);
    const size_t end = find(page, true, high_water);
    // A run that reaches the high-water mark goes on without end.
    const size_t classes = end == high_water ? search_from.size() : size_class(end - first) + 1;
    for (size_t rank = 0; rank < classes; ++rank) {
        search_from[rank] = std::min(search_from[rank], first);
    }
}

int PageArena::Segment::trim(int most) {
    int trimmed = 0;
    for (size_t huge = 0; huge < high_water / pages_per_huge_page && trimmed < most; ++huge) {
        const size_t first = huge * pages_per_huge_page;
        const size_t end = first + pages_per_huge_page;
        if (touched[huge] != 0 && find(first, true, end) == end) {
            (void)madvise(memory.data() + first * page_bytes, pages_per_huge_page * page_bytes,
                          MADV_DONTNEED);
            touched[huge] = 0;
            ++trimmed;
        }
    }
    return trimmed;
}

size_t PageArena::Segment::find(size_t from, bool is_used, size_t limit) const {
    for (size_t page = from; page < limit; page = (page / 64 + 1) * 64) {
        const uint64_t wanted = (is_used ? used[page / 64] : ~used[page / 64]) >> (page % 64);
        if (wanted != 0) {
            return std::min(limit, page + static_cast<size_t>(std::countr_zero(wanted)));
        }
    }
    return limit;
}

size_t PageArena::Segment::start_of_free_run(size_t page) const {
    while (page > 0) {
        const size_t last = page - 1;
        const uint64_t below = used[last / 64] << (63 - last % 64);
        if (below != 0) {
            return page - static_cast<size_t>(std::countl_zero(below));
        }
        page = last / 64 * 64;
    }
    return 0;
}

void PageArena::Segment::flip(size_t first, size_t count) {
    for (size_t page = first; page < first + count; ++page) {
        used[page / 64] ^= uint64_t{1} << (page % 64);
    }
}

} // namespace lpl
