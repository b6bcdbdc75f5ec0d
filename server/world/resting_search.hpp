#pragma once

#include "core/check.hpp"
#include "core/containers/scratch.hpp"
#include "world/resting_index.hpp"

namespace lpl {

/// RestingIndex::for_each_near() for many small boxes at once.
///
/// One search mostly waits: for a bucket, then for an entry, with a branch on each that cannot be predicted.
/// Here all the searches take each step together, so their cache misses overlap.
class RestingIndex::Search {
public:
    /// Stands for a box that was not searched, being too large or in too dense a place. Search it singly.
    static constexpr uint32_t skipped = no_index - 1;

    struct Hit {
        uint32_t slot;
        /// The box's next hit, or `no_index`.
        uint32_t next;
    };

    /// Whether the next runs leave out the upright static boxes.
    void skip_statics(bool skip) { skipped_levels_ = skip ? levels_of(Kind::upright_static) : 0; }

    /// `box_of(n)` gives the nth box.
    template <class BoxOf>
    void run(const RestingIndex& index, uint32_t count, BoxOf box_of);

    /// As above, but searches only the boxes in `listed`, which must be in rising order. The others get no
    /// hit.
    template <class BoxOf>
    void run(const RestingIndex& index, uint32_t count, std::span<const uint32_t> listed, BoxOf box_of) {
        // The results are spread out in place, from the back.
        LPL_ASSERT(std::ranges::is_sorted(listed) && (listed.empty() || listed.back() < count));
        run(index, static_cast<uint32_t>(listed.size()), [&](uint32_t nth) { return box_of(listed[nth]); });
        std::fill_n(first_hits_.resize(count) + listed.size(), count - listed.size(), no_index);
        for (size_t nth = listed.size(); nth-- > 0;) {
            first_hits_[listed[nth]] = std::exchange(first_hits_[nth], no_index);
        }
    }

    /// An index into hits(), `no_index` or `skipped`.
    [[nodiscard]] uint32_t first_hit(uint32_t box) const { return first_hits_[box]; }
    [[nodiscard]] std::span<const Hit> hits() const { return hits_; }

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(first_hits_, hits_, walks_); }

private:
    static constexpr uint32_t boxes_at_once = 64;
    static constexpr int64_t most_cells = 36;
    static constexpr size_t most_hits_per_box = 8;

    /// A place in a bucket's list.
    struct Walk {
        uint32_t slot;
        uint32_t tag;
        /// Which of the boxes being searched at once, and which of its cells.
        uint8_t box;
        uint8_t cell_x;
        uint8_t cell_z;
    };

    void finish_walks(const RestingIndex& index, size_t count, const Probe* probes, uint32_t* first_hits);

    uint32_t skipped_levels_ = 0;
    Scratch<uint32_t> first_hits_;
    Scratch<Hit> hits_;
    Scratch<Walk> walks_;
};

template <class BoxOf>
void RestingIndex::Search::run(const RestingIndex& index, uint32_t count, BoxOf box_of) {
    first_hits_.assign(count, no_index);
    hits_.clear();
    Walk* const walks = walks_.resize(boxes_at_once * most_cells + 1);
    Probe probes[boxes_at_once];
    const uint32_t* const heads = &index.heads_[0];
    const size_t bucket_mask = index.bucket_count_ - 1;
    for (uint32_t levels = index.used_levels_ & ~skipped_levels_; levels != 0; levels &= levels - 1) {
        const int level = std::countr_zero(levels);
        const int64_t top = index.levels_[static_cast<size_t>(level)].top;
        for (uint32_t first = 0; first < count; first += boxes_at_once) {
            size_t walk_count = 0;
            for (uint32_t box = first; box < std::min(count, first + boxes_at_once); ++box) {
                const Box bounds = box_of(box);
                if (bounds.min.y > top) {
                    continue;
                }
                const Cells cells = index.cells_for(level, bounds);
                if (cells.count_x * cells.count_z > most_cells || first_hits_[box] == skipped) [[unlikely]] {
                    first_hits_[box] = skipped;
                    continue;
                }
                probes[box - first] = probe_for(level, bounds, cells);
                for_each_cell(level, cells, [&](uint32_t tag, int32_t x, int32_t z) {
                    __builtin_prefetch(heads + (tag & bucket_mask));
                    walks[walk_count++] = {no_index, tag, static_cast<uint8_t>(box - first),
                                           static_cast<uint8_t>(x), static_cast<uint8_t>(z)};
                });
            }
            finish_walks(index, walk_count, probes, &first_hits_[first]);
        }
    }
}

} // namespace lpl
