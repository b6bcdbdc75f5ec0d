#include "spectator/renderers/box_tree.hpp"

#include <numeric>

namespace lpl::spectator {

BoxTree::BoxTree(std::span<const Bounds> items) {
    std::vector<uint32_t> order(items.size());
    std::iota(order.begin(), order.end(), 0);
    if (!items.empty()) {
        nodes_.reserve(2 * items.size());
        nodes_.emplace_back();
        build(0, items, order);
    }
}

void BoxTree::build(size_t node, std::span<const Bounds> items, std::span<uint32_t> chosen) {
    const auto middle_of = [&](uint32_t item) { return items[item].low + items[item].high; };
    Bounds middles;
    for (const uint32_t item : chosen) {
        nodes_[node].bounds.add(items[item]);
        middles.add({middle_of(item), middle_of(item)});
    }
    if (chosen.size() == 1) {
        nodes_[node].first = chosen[0];
        return;
    }
    const vec3 extent = middles.high - middles.low;
    const int axis = extent.x >= std::max(extent.y, extent.z) ? 0 : extent.y >= extent.z ? 1 : 2;
    const size_t half = chosen.size() / 2;
    std::ranges::nth_element(chosen, chosen.begin() + static_cast<ptrdiff_t>(half), {},
                             [&](uint32_t item) { return middle_of(item)[axis]; });
    const size_t first = nodes_.size();
    nodes_[node].first = static_cast<uint32_t>(first);
    nodes_[node].axis = axis;
    nodes_.resize(first + 2);
    build(first, items, chosen.first(half));
    build(first + 1, items, chosen.subspan(half));
}

} // namespace lpl::spectator
