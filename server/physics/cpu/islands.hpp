#pragma once

#include "physics/pairs.hpp"

namespace lpl {

/// Cuts a graph of pairs into batches that the solver can take one by one: each holds whole islands, and
/// few enough bodies to stay in the fastest caches.
class Islands {
public:
    struct Batch {
        std::span<const uint32_t> nodes;
        /// Indices into `nodes`.
        std::span<const Pair> pairs;
    };

    /// Starts a graph whose nodes are below this bound. A node is part of the graph only once it has been
    /// added.
    void reset(size_t node_bound);
    void add_node(uint32_t node) {
        if (!contains(node)) {
            places_[node] = static_cast<uint32_t>(members_.size());
            members_.push_back({node, places_[node], 1, no_index});
        }
    }
    /// Adds the pairs and their nodes. Call it once for a graph; the pairs must outlive make_batches().
    void add_pairs(std::span<const Pair> pairs);

    [[nodiscard]] bool contains(uint32_t node) const { return places_[node] != no_index; }
    /// Leaves the node's island out of the batches. Call after the last add.
    void set_aside(uint32_t node);

    void make_batches();
    [[nodiscard]] size_t batch_count() const { return batches_.size(); }
    [[nodiscard]] Batch batch(size_t index) const;
    /// The pairs that are in no batch, as nodes.
    [[nodiscard]] std::span<const Pair> pairs_set_aside() const { return aside_pairs_; }

    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(places_, members_, batches_, nodes_, pairs_, aside_pairs_);
    }

private:
    static constexpr uint32_t aside = no_index - 1;

    struct Member {
        uint32_t node;
        uint32_t parent;
        /// At a root, the size of its island. Later, the member's index in its batch.
        uint32_t count;
        uint32_t batch;
    };

    struct Extent {
        uint32_t first_node;
        uint32_t node_count;
        uint32_t first_pair;
        uint32_t pair_count;
    };

    [[nodiscard]] uint32_t root(uint32_t member);

    /// Where each node is in `members_`.
    Scratch<uint32_t> places_;
    std::span<const Pair> added_;
    Scratch<Member> members_;
    Scratch<Extent> batches_;
    Scratch<uint32_t> nodes_;
    Scratch<Pair> pairs_;
    Scratch<Pair> aside_pairs_;
};

} // namespace lpl
