#include "world/commands.hpp"

#include <algorithm>
#include <utility>

namespace lpl {
namespace {

constexpr auto earlier = [](const Command& a, const Command& b) {
    return a.issuer != b.issuer ? a.issuer < b.issuer : a.sequence < b.sequence;
};

} // namespace

void CommandQueue::push(Issuer issuer, EntityId target, const Edit& edit) {
    commands_.push_back({issuer, pushed_++, target, edit});
    trim_above(2 * size_t{limit_});
}

void CommandQueue::take_from(CommandQueue& other) {
    commands_.append(other.commands_);
    pushed_ += std::exchange(other.pushed_, 0);
    other.commands_.clear();
    trim_above(2 * size_t{limit_});
}

void CommandQueue::trim_above(size_t count) {
    if (commands_.size() > count) {
        std::nth_element(commands_.begin(), commands_.begin() + limit_, commands_.end(), earlier);
        commands_.resize(limit_);
    }
}

std::span<const Command> CommandQueue::sorted() {
    trim_above(limit_);
    std::sort(commands_.begin(), commands_.end(), earlier);
    return commands_;
}

uint64_t CommandQueue::clear() {
    const uint64_t dropped = std::exchange(pushed_, 0) - commands_.size();
    commands_.clear();
    return dropped;
}

} // namespace lpl
