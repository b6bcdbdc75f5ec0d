#include "sim/lag_compensation/index.hpp"

#include "world/chunks/chunk.hpp"

namespace lpl {
namespace {

constexpr uint32_t fan_out = 4;

// The finest cells of which a Morton key can name all in the world.
constexpr int cell_shift = 4 + LPL_FIXED_BITS;

uint64_t key_of(const Box& box) {
    return morton_key({static_cast<int32_t>((box.min.x + box.max.x) / 2 >> cell_shift),
                       static_cast<int32_t>((box.min.z + box.max.z) / 2 >> cell_shift)});
}

} // namespace

void RewindIndex::build(std::span<const Trail> trails) {
    order_.clear();
    for (size_t index = 0; index < trails.size(); ++index) {
        order_.push_back({key_of(trails[index].bounds), index});
    }
    std::ranges::sort(order_, {}, &Rank::key);
    nodes_.clear();
    for (const Rank& rank : order_) {
        nodes_.push_back({trails[rank.trail].bounds, trails[rank.trail].id, 0, 0});
    }
    for (uint32_t first = 0; nodes_.size() - first > 1;) {
        const auto level_end = static_cast<uint32_t>(nodes_.size());
        while (first < level_end) {
            Node parent{nodes_[first].bounds, EntityId::none, first, std::min(first + fan_out, level_end)};
            for (; first < parent.end_child; ++first) {
                const Box& child = nodes_[first].bounds;
                parent.bounds = {lowest(parent.bounds.min, child.min), highest(parent.bounds.max, child.max)};
            }
            nodes_.push_back(parent);
        }
    }
}

void RewindIndex::for_each_near(const Box& region, FunctionRef<void(EntityId)> visit) const {
    if (!nodes_.empty() && nodes_[nodes_.size() - 1].bounds.meets(region)) {
        search(nodes_[nodes_.size() - 1], region, visit);
    }
}

void RewindIndex::search(const Node& node, const Box& region, FunctionRef<void(EntityId)> visit) const {
    if (node.id != EntityId::none) {
        visit(node.id);
    }
    for (uint32_t child = node.first_child; child < node.end_child; ++child) {
        if (nodes_[child].bounds.meets(region)) {
            search(nodes_[child], region, visit);
        }
    }
}

} // namespace lpl
