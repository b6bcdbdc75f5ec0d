#include "sim/lag_compensation/index.hpp"

#include "world/chunks/chunk.hpp"

#include <array>
#include <numeric>

namespace lpl {
namespace {

constexpr uint32_t fan_out = 4;

// Cells of 4 m, which hold few bodies even in a crowd.
constexpr int cell_shift = 2 + LPL_FIXED_BITS;

ChunkCoord cell_of_centre(const Box& box) {
    return {static_cast<int32_t>((box.min.x + box.max.x) / 2 >> cell_shift),
            static_cast<int32_t>((box.min.z + box.max.z) / 2 >> cell_shift)};
}

// The least and the greatest product of the factor and a number from `low` to `high`.
std::pair<int64_t, int64_t> range_of_products(int64_t low, int64_t high, int64_t factor) {
    return {std::min(low * factor, high * factor), std::max(low * factor, high * factor)};
}

} // namespace

// A radix sort by Morton key. Cells count from the lowest one, so that the keys of a crowd differ in only two
// or three bytes, and the other bytes need no pass.
void RewindIndex::sort_along_curve(std::span<const Trail> trails) {
    ChunkCoord corner{INT32_MAX, INT32_MAX};
    for (const Trail& trail : trails) {
        const ChunkCoord cell = cell_of_centre(trail.bounds);
        corner = {std::min(corner.x, cell.x), std::min(corner.z, cell.z)};
    }
    order_.resize(trails.size());
    reordered_.resize(trails.size());
    uint64_t varying_bits = 0;
    for (size_t index = 0; index < trails.size(); ++index) {
        const ChunkCoord cell = cell_of_centre(trails[index].bounds);
        order_[index] = {morton_key({cell.x - corner.x, cell.z - corner.z}), index};
        varying_bits |= order_[index].key ^ order_[0].key;
    }
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if ((varying_bits >> shift & 0xff) == 0) {
            continue;
        }
        std::array<uint32_t, 257> starts{};
        for (const Rank& rank : order_) {
            ++starts[(rank.key >> shift & 0xff) + 1];
        }
        std::partial_sum(starts.begin(), starts.end(), starts.begin());
        for (const Rank& rank : order_) {
            reordered_[starts[rank.key >> shift & 0xff]++] = rank;
        }
        std::swap(order_, reordered_);
    }
}

void RewindIndex::build(std::span<const Trail> trails) {
    sort_along_curve(trails);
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

template <class Wanted>
void RewindIndex::search(size_t first, size_t end, const Wanted& wanted,
                         FunctionRef<void(EntityId)> visit) const {
    for (size_t index = first; index < end; ++index) {
        const Node& node = nodes_[index];
        if (!wanted(node.bounds)) {
            continue;
        }
        if (node.id != EntityId::none) {
            visit(node.id);
        } else {
            search(node.first_child, node.end_child, wanted, visit);
        }
    }
}

void RewindIndex::for_each_near(const Box& region, FunctionRef<void(EntityId)> visit) const {
    if (!nodes_.empty()) {
        search(
            nodes_.size() - 1, nodes_.size(), [&](const Box& bounds) { return bounds.meets(region); }, visit);
    }
}

void RewindIndex::for_each_along(const Box& region, WideVec3 from, Vec3 by,
                                 FunctionRef<void(EntityId)> visit) const {
    // The line holds the offsets from `from` for which x * by.z = z * by.x. A box is first cut to the region,
    // so that neither product overflows.
    const auto is_crossed = [&](const Box& bounds) {
        if (!bounds.meets(region)) {
            return false;
        }
        const WideVec3 low = highest(bounds.min, region.min) - from;
        const WideVec3 high = lowest(bounds.max, region.max) - from;
        const auto [least_left, most_left] = range_of_products(low.x, high.x, by.z.raw);
        const auto [least_right, most_right] = range_of_products(low.z, high.z, by.x.raw);
        return least_left <= most_right && least_right <= most_left;
    };
    if (!nodes_.empty()) {
        search(nodes_.size() - 1, nodes_.size(), is_crossed, visit);
    }
}

} // namespace lpl
