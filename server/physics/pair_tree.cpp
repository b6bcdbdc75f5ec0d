#include "physics/pair_tree.hpp"

#include "world/chunks/traits.hpp"

namespace lpl {

void PairTree::build(uint32_t first, uint32_t end) {
    constexpr uint32_t most_in_leaf = 16;
    Entry* const entries = entries_.data();
    Node node{entries[first].box, 0, 0, first, end};
    Box corners{node.box.min, node.box.min};
    for (const Entry& entry : std::span(entries + first, entries + end)) {
        node.box = node.box.joined(entry.box);
        node.layers |= entry.layers;
        corners = corners.joined({entry.box.min, entry.box.min});
    }
    const size_t place = nodes_.size();
    nodes_.extend(1);
    if (end - first > most_in_leaf) {
        const WideVec3 spread = corners.max - corners.min;
        const int widest = spread.y > std::max(spread.x, spread.z) ? axis_y
                           : spread.z > spread.x                   ? axis_z
                                                                   : axis_x;
        // Halving by count keeps the tree shallow. Bodies on one point are split by their layers.
        const uint32_t middle = first + (end - first) / 2;
        std::nth_element(
            entries + first, entries + middle, entries + end, [widest](const Entry& a, const Entry& b) {
                return a.box.min[widest] != b.box.min[widest] ? a.box.min[widest] < b.box.min[widest]
                                                              : a.layers < b.layers;
            });
        build(first, middle);
        build(middle, end);
        node.end = first;
    }
    node.skip = static_cast<uint32_t>(nodes_.size());
    nodes_[place] = node;
}

// Calls visit(other) for the entry's neighbours, until that returns true. Returns whether it did.
template <class Visit>
bool PairTree::search(uint32_t entry, Visit visit) const {
    const Entry query = entries_[entry];
    const auto meets = [&](const auto& other) {
        return query.box.meets(other.box) && layers_meet(query.layers, other.layers);
    };
    for (uint32_t place = 0; place < nodes_.size();) {
        const Node& node = nodes_[place];
        if (!meets(node)) {
            place = node.skip;
            continue;
        }
        for (uint32_t other = node.first; other < node.end; ++other) {
            if (other != entry && meets(entries_[other]) && visit(other)) {
                return true;
            }
        }
        ++place;
    }
    return false;
}

void PairTree::find(FunctionRef<bool(uint32_t, uint32_t)> accepts, PairList& pairs) {
    const auto count = static_cast<uint32_t>(entries_.size());
    pairs.reset(count);
    nodes_.clear();
    if (count != 0) {
        build(0, count);
    }
    bool* const crowded = crowded_.resize(count);
    for (uint32_t entry = 0; entry < count; ++entry) {
        uint32_t neighbours = 0;
        crowded[entry] = search(entry, [&](uint32_t) { return ++neighbours > crowded_neighbours; });
    }
    for (uint32_t entry = 0; entry < count; ++entry) {
        const uint32_t body = entries_[entry].body;
        if (!crowded[entry]) {
            search(entry, [&](uint32_t other) {
                if ((crowded[other] || other > entry) && accepts(body, entries_[other].body)) {
                    pairs.add(body, entries_[other].body);
                }
                return false;
            });
        } else if (search(entry, [&](uint32_t other) { return crowded[other]; })) {
            pairs.mark(body);
        }
    }
}

} // namespace lpl
