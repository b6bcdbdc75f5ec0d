#pragma once

#include "core/function_ref.hpp"
#include "core/ids.hpp"
#include "core/maths/random.hpp"

#include <array>

namespace lpl {

/// Collects the hash of the pieces of state. It is a sum, so the hashes of the parts of a world add up to the
/// hash of the whole.
class StateHasher {
public:
    /// Terms that are mixed into each other in this order before they join the sum, and that a state of
    /// simulation version 1 leaves out. Stored hashes fix the list, so a new piece of state uses add().
    enum class Link : uint8_t { connections, spawn_areas, anchors, starts, offline_count, unread_records };

    /// The callable must outlive the hasher.
    explicit StateHasher(FunctionRef<bool(EntityId)> entities) : covers(entities) {}

    void add(uint64_t term) { sum_ += term; }
    void chain(Link link, uint64_t term) { links_[static_cast<size_t>(link)] = term; }

    [[nodiscard]] uint64_t sum() const { return sum_; }
    [[nodiscard]] uint64_t chained() const {
        uint64_t hash = 0;
        for (const uint64_t term : links_) {
            hash = mix64(hash + term);
        }
        return hash;
    }

    /// Whether an entity's state counts. `none` stands for the world itself.
    const FunctionRef<bool(EntityId)> covers;

private:
    uint64_t sum_ = 0;
    std::array<uint64_t, static_cast<size_t>(Link::unread_records) + 1> links_{};
};

} // namespace lpl
