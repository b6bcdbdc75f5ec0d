#include "sim/game/sorted_keys.hpp"

#include "core/check.hpp"

namespace lpl {

size_t SortedKeys::place_for(uint64_t key) const {
    const uint32_t* after =
        std::ranges::upper_bound(order_, key, {}, [&](uint32_t leaf) { return leaves_[leaf].keys[0]; });
    return std::max<size_t>(static_cast<size_t>(after - order_.begin()), 1) - 1;
}

void SortedKeys::add_leaf(size_t place) {
    if (free_.empty()) {
        free_.push_back(static_cast<uint32_t>(leaves_.size()));
        leaves_.extend(1);
    }
    order_.extend(1);
    std::copy_backward(order_.begin() + place, order_.end() - 1, order_.end());
    order_[place] = free_.back();
    free_.resize(free_.size() - 1);
    leaves_[order_[place]].count = 0;
    LPL_ASSERT(order_.size() + free_.size() == leaves_.size());
}

void SortedKeys::remove_leaf(size_t place) {
    free_.push_back(order_[place]);
    std::copy(order_.begin() + place + 1, order_.end(), order_.begin() + place);
    order_.resize(order_.size() - 1);
}

void SortedKeys::insert(uint64_t key) {
    size_t place = place_for(key);
    if (order_.empty()) {
        add_leaf(0);
    } else if (leaves_[order_[place]].count == leaf_keys) {
        add_leaf(place + 1);
        Leaf& lower = leaves_[order_[place]];
        Leaf& upper = leaves_[order_[place + 1]];
        lower.count = leaf_keys / 2;
        upper.count = leaf_keys / 2;
        std::copy_n(lower.keys.data() + lower.count, upper.count, upper.keys.data());
        place += key >= upper.keys[0] ? 1 : 0;
    }
    Leaf& leaf = leaves_[order_[place]];
    LPL_ASSERT(leaf.count < leaf_keys);
    LPL_ASSERT(place + 1 == order_.size() || key < leaves_[order_[place + 1]].keys[0]);
    uint64_t* const end = leaf.keys.data() + leaf.count++;
    uint64_t* const at = std::lower_bound(leaf.keys.data(), end, key);
    LPL_CHECK(at == end || *at != key);
    std::copy_backward(at, end, end + 1);
    *at = key;
}

void SortedKeys::erase(uint64_t key) {
    LPL_CHECK(!order_.empty());
    const size_t place = place_for(key);
    Leaf& leaf = leaves_[order_[place]];
    uint64_t* const end = leaf.keys.data() + leaf.count--;
    uint64_t* const at = std::lower_bound(leaf.keys.data(), end, key);
    LPL_CHECK(at != end && *at == key);
    std::copy(at + 1, end, at);
    if (leaf.count == 0) {
        return remove_leaf(place);
    }
    // Thin neighbours are joined, so that memory follows the number of keys.
    for (size_t lower = std::max<size_t>(place, 1) - 1; lower <= place && lower + 1 < order_.size();
         ++lower) {
        Leaf& into = leaves_[order_[lower]];
        if (const Leaf& from = leaves_[order_[lower + 1]]; into.count + from.count <= leaf_keys / 2) {
            std::copy_n(from.keys.data(), from.count, into.keys.data() + into.count);
            into.count += from.count;
            return remove_leaf(lower + 1);
        }
    }
}

void SortedKeys::clear() {
    leaves_.clear();
    order_.clear();
    free_.clear();
}

void SortedKeys::walk(uint64_t first, FunctionRef<bool(uint64_t)> visit) const {
    for (size_t place = place_for(first); place < order_.size(); ++place) {
        const Leaf& leaf = leaves_[order_[place]];
        const uint64_t* const end = leaf.keys.data() + leaf.count;
        if (!std::all_of(std::lower_bound(leaf.keys.data(), end, first), end, visit)) {
            return;
        }
    }
}

} // namespace lpl
