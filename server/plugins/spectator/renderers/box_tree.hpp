#pragma once

#include "kit/vectors.hpp"

#include <span>
#include <vector>

namespace lpl::spectator {

using namespace kit;

/// A bounding volume hierarchy over numbered items.
class BoxTree {
public:
    explicit BoxTree(std::span<const Bounds> items);

    /// Calls `visit(item)` for those that the ray may meet before `max_distance`, the nearer ones mostly
    /// first. That may lower `max_distance`, and ends the search by returning true, as this then does.
    template <class Visit>
    bool search(const Ray& ray, const float& max_distance, Visit visit) const {
        const vec3 inverse = 1.0F / ray.direction;
        // Each split halves the items.
        uint32_t waiting[40];
        size_t count = nodes_.empty() ? 0 : 1;
        for (waiting[0] = 0; count != 0;) {
            const Node& node = nodes_[waiting[--count]];
            const vec3 to_low = (node.bounds.low - ray.origin) * inverse;
            const vec3 to_high = (node.bounds.high - ray.origin) * inverse;
            const vec3 enters = min(to_low, to_high);
            const vec3 leaves = max(to_low, to_high);
            if (std::max({0.0F, enters.x, enters.y, enters.z}) >
                std::min({max_distance, leaves.x, leaves.y, leaves.z})) {
                continue;
            }
            if (node.axis != Node::leaf) {
                const uint32_t backward = ray.direction[node.axis] < 0 ? 1 : 0;
                waiting[count++] = node.first + 1 - backward;
                waiting[count++] = node.first + backward;
            } else if (visit(node.first)) {
                return true;
            }
        }
        return false;
    }

private:
    struct Node {
        static constexpr int leaf = -1;

        Bounds bounds;
        /// A leaf's item, or the lower of two children that lie side by side.
        uint32_t first = 0;
        int axis = leaf;
    };

    void build(size_t node, std::span<const Bounds> items, std::span<uint32_t> chosen);

    std::vector<Node> nodes_;
};

} // namespace lpl::spectator
