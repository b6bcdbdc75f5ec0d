#pragma once

#include "core/function_ref.hpp"
#include "core/maths/geometry.hpp"
#include "physics/pairs.hpp"

namespace lpl {

/// Finds pairs with a bounding volume hierarchy, where bodies lie so thickly that a sweep would compare each
/// with all the others. A body stops searching once it is known to be crowded, so the time is about linear.
class PairTree {
public:
    struct Entry {
        Box box;
        uint32_t layers;
        /// What the pairs call it: each entry has a different number, below the count of entries.
        uint32_t body;
    };

    /// Room for the entries of the next search, to be filled in.
    [[nodiscard]] std::span<Entry> reset(size_t count) { return {entries_.resize(count), count}; }

    /// Replaces the list. It gets the pairs that are not of two crowded bodies, if `accepts` them, and a mark
    /// for each crowded body that meets another.
    void find(FunctionRef<bool(uint32_t a, uint32_t b)> accepts, PairList& pairs);

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(entries_, nodes_, crowded_); }

private:
    /// The nodes are in depth-first order, so an inner node's first child follows it.
    struct Node {
        Box box;
        /// Those of all its entries together.
        uint32_t layers;
        /// The first node that is not under this one.
        uint32_t skip;
        /// A leaf's entries. An inner node has none.
        uint32_t first;
        uint32_t end;
    };

    void build(uint32_t first, uint32_t end);
    template <class Visit>
    bool search(uint32_t entry, Visit visit) const;

    Scratch<Entry> entries_;
    Scratch<Node> nodes_;
    /// By entry.
    Scratch<bool> crowded_;
};

} // namespace lpl
