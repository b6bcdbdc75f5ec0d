#pragma once

#include "core/containers/scratch.hpp"
#include "core/function_ref.hpp"
#include "core/ids.hpp"
#include "core/maths/geometry.hpp"

namespace lpl {

/// A box around the places where an entity has lately been.
struct Trail {
    EntityId id;
    Box bounds;
};

[[nodiscard]] constexpr WideVec3 lowest(WideVec3 a, WideVec3 b) {
    return {std::min(a.x, b.x), std::min(a.y, b.y), std::min(a.z, b.z)};
}

[[nodiscard]] constexpr WideVec3 highest(WideVec3 a, WideVec3 b) {
    return {std::max(a.x, b.x), std::max(a.y, b.y), std::max(a.z, b.z)};
}

/// A tree of boxes over trails. One tree serves every lag. It is built anew in each tick, and is no part of
/// the state.
class RewindIndex {
public:
    void build(std::span<const Trail> trails);
    /// Visits the owner of each trail that meets the region, in no defined order.
    void for_each_near(const Box& region, FunctionRef<void(EntityId)> visit) const;
    /// The same, but it leaves out the trails that the line from `from` along `by` passes on one side, on x
    /// and z, within the region. The region must lie within 2^31 + 2^16 units of `from` on those axes.
    void for_each_along(const Box& region, WideVec3 from, Vec3 by, FunctionRef<void(EntityId)> visit) const;

    [[nodiscard]] size_t memory_bytes() const { return total_memory_bytes(order_, reordered_, nodes_); }

private:
    struct Rank {
        uint64_t key;
        size_t trail;
    };

    struct Node {
        Box bounds;
        /// A leaf's entity. An inner node has `none`.
        EntityId id;
        uint32_t first_child;
        uint32_t end_child;
    };

    void sort_along_curve(std::span<const Trail> trails);
    /// Looks at the nodes from `first` to `end`, and under those whose bounds are `wanted`.
    template <class Wanted>
    void search(size_t first, size_t end, const Wanted& wanted, FunctionRef<void(EntityId)> visit) const;

    Scratch<Rank> order_;
    Scratch<Rank> reordered_;
    /// Level by level, from the leaves to the root.
    Scratch<Node> nodes_;
};

} // namespace lpl
