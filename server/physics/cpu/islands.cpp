#include "physics/cpu/islands.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

constexpr uint32_t batch_nodes = 96;

} // namespace

void Islands::reset(size_t node_bound) {
    places_.assign(node_bound, no_index);
    members_.clear();
}

void Islands::add_pairs(std::span<const Pair> pairs) {
    added_ = pairs;
    uint32_t* const places = places_.data();
    auto count = static_cast<uint32_t>(members_.size());
    Member* const members = members_.resize(places_.size() + 1);
    // Whether a node is new is a coin toss, so the member is written either way and kept only if it is.
    const auto root_for = [&](uint32_t node) {
        members[count] = {node, count, 1, no_index};
        const uint32_t member = places[node] = std::min(places[node], count);
        count += member == count ? 1 : 0;
        return root(member);
    };
    for (const Pair pair : pairs) {
        const uint32_t a = root_for(pair.a);
        const uint32_t b = root_for(pair.b);
        if (a != b) {
            // The earlier member stays the root, so that make_batches() meets each parent before its
            // children.
            members[std::max(a, b)].parent = std::min(a, b);
            members[std::min(a, b)].count += members[std::max(a, b)].count;
        }
    }
    members_.resize(count);
}

uint32_t Islands::root(uint32_t member) {
    while (members_[member].parent != member) {
        member = members_[member].parent = members_[members_[member].parent].parent;
    }
    return member;
}

void Islands::set_aside(uint32_t node) {
    LPL_ASSERT(contains(node));
    members_[root(places_[node])].batch = aside;
}

void Islands::make_batches() {
    const std::span<const Pair> pairs = added_;
    batches_.clear();
    uint32_t node_total = 0;
    uint32_t open_nodes = batch_nodes;
    for (uint32_t index = 0; index < members_.size(); ++index) {
        Member& member = members_[index];
        LPL_ASSERT(member.parent <= index);
        if (member.parent != index) {
            member.batch = members_[member.parent].batch;
        } else if (member.batch != aside) {
            if (open_nodes >= batch_nodes) {
                batches_.push_back({node_total, 0, 0, 0});
                open_nodes = 0;
            }
            member.batch = static_cast<uint32_t>(batches_.size() - 1);
            open_nodes += member.count;
            node_total += member.count;
        }
    }

    nodes_.resize(node_total);
    for (Member& member : members_) {
        if (member.batch != aside) {
            Extent& extent = batches_[member.batch];
            member.count = extent.node_count++;
            nodes_[extent.first_node + member.count] = member.node;
        }
    }

    aside_pairs_.clear();
    for (const Pair pair : pairs) {
        if (const uint32_t batch = members_[places_[pair.a]].batch; batch != aside) {
            ++batches_[batch].pair_count;
        } else {
            aside_pairs_.push_back(pair);
        }
    }
    uint32_t pair_total = 0;
    for (Extent& extent : batches_) {
        extent.first_pair = pair_total;
        pair_total += std::exchange(extent.pair_count, 0);
    }
    pairs_.resize(pair_total);
    for (const Pair pair : pairs) {
        const Member& a = members_[places_[pair.a]];
        // The solver needs all pairs of a body together.
        LPL_ASSERT(a.batch == members_[places_[pair.b]].batch);
        if (a.batch != aside) {
            Extent& extent = batches_[a.batch];
            pairs_[extent.first_pair + extent.pair_count++] = {a.count, members_[places_[pair.b]].count};
        }
    }
}

Islands::Batch Islands::batch(size_t index) const {
    const Extent& extent = batches_[index];
    return {{nodes_.data() + extent.first_node, extent.node_count},
            {pairs_.data() + extent.first_pair, extent.pair_count}};
}

} // namespace lpl
