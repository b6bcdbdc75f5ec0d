#pragma once

#include "core/check.hpp"
#include "core/containers/scratch.hpp"
#include "jobs/scheduler.hpp"

#include <utility>

namespace lpl {

/// On whose behalf a command is given: a system, and the entity or player that it is working on. All of one
/// issuer's commands in a tick must come from one job, which makes their order the same on any thread count.
struct Issuer {
    SystemId system{};
    uint64_t id = 0;

    friend constexpr auto operator<=>(const Issuer&, const Issuer&) = default;
};

/// One worker's items, each with the members `issuer` and `sequence`. Past the limit the queue drops the
/// items that come last in the order of application, so which are refused does not depend on how the work was
/// shared out.
template <class Item>
class OrderedQueue {
public:
    explicit OrderedQueue(uint32_t limit) : limit_(limit) {}

    [[nodiscard]] bool empty() const { return items_.empty(); }

    /// Sets the item's sequence.
    void push(const Item& item) {
        items_.push_back(item);
        items_.back().sequence = pushed_++;
        trim_above(2 * size_t{limit_});
    }

    /// Moves another queue's items into this one.
    void take_from(OrderedQueue& other) {
        LPL_ASSERT(&other != this && other.pushed_ >= other.items_.size());
        items_.append(other.items_);
        pushed_ += std::exchange(other.pushed_, 0);
        other.items_.clear();
        trim_above(2 * size_t{limit_});
    }

    /// At most the limit, in (system, issuer, sequence) order.
    [[nodiscard]] std::span<const Item> sorted() {
        trim_above(limit_);
        if (!std::is_sorted(items_.begin(), items_.end(), earlier)) {
            std::sort(items_.begin(), items_.end(), earlier);
        }
        return items_;
    }

    [[nodiscard]] uint64_t dropped() const { return pushed_ - items_.size(); }

    /// Empties the queue, and returns how many items it had to drop.
    uint64_t clear() {
        const uint64_t lost = dropped();
        pushed_ = 0;
        items_.clear();
        return lost;
    }

    [[nodiscard]] size_t memory_bytes() const { return items_.memory_bytes(); }

private:
    static constexpr auto earlier = [](const Item& a, const Item& b) {
        return a.issuer != b.issuer ? a.issuer < b.issuer : a.sequence < b.sequence;
    };

    void trim_above(size_t count) {
        if (items_.size() > count) [[unlikely]] {
            std::nth_element(items_.begin(), items_.begin() + limit_, items_.end(), earlier);
            items_.resize(limit_);
        }
    }

    Scratch<Item> items_;
    uint32_t limit_;
    uint64_t pushed_ = 0;
};

} // namespace lpl
