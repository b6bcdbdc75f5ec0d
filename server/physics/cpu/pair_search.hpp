#pragma once

#include "core/function_ref.hpp"
#include "physics/cpu/box_columns.hpp"
#include "physics/pair_tree.hpp"

namespace lpl {

/// Finds the pairs of boxes that meet, among boxes of any mix of sizes.
///
/// It cuts the area into strips along x, lists each box in every strip that it covers, and counting-sorts
/// each strip by x. A box's partners are then among the next few entries, so it compares a whole vector of
/// entries with the same vector one place on, two places on, and so on, with no branch for each box.
/// Where that would take too long, as among boxes on one point, it turns to PairTree.
class PairSearch {
public:
    /// Decides whether a pair that meets goes on the list.
    struct Filter {
        /// The `layers` of each box.
        const uint32_t* layers;
        /// Two boxes at or past this index are never paired. They are another chunk's.
        uint32_t own_count;
        /// Has the last word on a pair of an own box and another chunk's.
        FunctionRef<bool(uint32_t own, uint32_t foreign)> accepts_foreign;

        [[nodiscard]] bool accepts(uint32_t a, uint32_t b) const {
            if (std::max(a, b) < own_count) [[likely]] {
                return true;
            }
            return std::min(a, b) < own_count && accepts_foreign(std::min(a, b), std::max(a, b));
        }
    };

    void find(const BoxColumns& boxes, const Filter& filter, PairList& pairs);

    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(unsorted_bins_, unsorted_boxes_, bin_starts_, sorted_, entry_bins_,
                                  entry_boxes_, tree_);
    }

    /// The entries in order, as the SIMD sweep reads them.
    struct Entries {
        const BoxColumns& boxes;
        /// The entry's bin in the upper half, and the last bin that its box reaches in the lower.
        const int32_t* bins;
        /// The box's index, with `continued` set in each strip but its first.
        const uint32_t* indices;
    };

    static constexpr uint32_t continued = 1U << 31;

private:
    void sort(const BoxColumns& boxes);

    Scratch<int32_t> unsorted_bins_;
    Scratch<uint32_t> unsorted_boxes_;
    Scratch<uint32_t> bin_starts_;
    BoxColumns sorted_;
    Scratch<int32_t> entry_bins_;
    Scratch<uint32_t> entry_boxes_;
    PairTree tree_;
};

} // namespace lpl
