#pragma once

#include "core/containers/scratch.hpp"
#include "core/function_ref.hpp"

#include <array>
#include <cstdint>

namespace lpl {

/// A set of integers that can be walked in order after each change. It is a B-tree of two levels, whose
/// leaves are reused, so that a steady tick allocates nothing.
class SortedKeys {
public:
    /// The key must be missing.
    void insert(uint64_t key);
    /// The key must be there.
    void erase(uint64_t key);
    void clear();

    /// Visits the keys from `first` up, for as long as `visit` returns true.
    void walk(uint64_t first, FunctionRef<bool(uint64_t)> visit) const;

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(leaves_, order_, free_); }

private:
    static constexpr uint32_t leaf_keys = 128;

    struct Leaf {
        uint32_t count;
        std::array<uint64_t, leaf_keys> keys;
    };

    /// The place in `order_` of the last leaf that starts at or before the key, or else 0.
    [[nodiscard]] size_t place_for(uint64_t key) const;
    void add_leaf(size_t place);
    void remove_leaf(size_t place);

    Scratch<Leaf> leaves_;
    /// The leaves in use, by their keys. None is empty.
    Scratch<uint32_t> order_;
    Scratch<uint32_t> free_;
};

} // namespace lpl
