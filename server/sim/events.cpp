#include "sim/events.hpp"

namespace lpl {
namespace {

SlotHandle handle_of(const World& world, EntityId id) {
    return id == EntityId::none ? SlotHandle{} : world.registry().handle(world.registry().slot_of(id));
}

// Physics reports only on the bodies that it moved. What it passed over still touches what it touched.
bool passed_over(const World& world, SlotHandle handle) {
    if (handle.slot == no_index) {
        return true;
    }
    if (!world.registry().alive(handle)) {
        return false;
    }
    const EntityView entity = world.at(handle.slot);
    return entity.row >= entity.chunk->end(Partition::active) &&
           (entity[column::traits] & (trait::attached | trait::fixture)) != trait::attached;
}

} // namespace

void Events::update(const World& world, TouchSet& found) {
    contacts_.clear();
    triggers_.clear();
    next_open_.clear();
    const std::span<const Touch> touches = found.sorted();
    bool overflowed = found.overflowed();
    size_t room = max_touches_ - open_.size();

    const Open* old = open_.begin();
    for (auto touch = touches.begin(); touch != touches.end() || old != open_.end();) {
        if (old == open_.end() || (touch != touches.end() && touch->before(old->touch))) {
            if (room == 0) {
                overflowed = true;
            } else {
                --room;
                next_open_.push_back({*touch, handle_of(world, touch->a), handle_of(world, touch->b)});
                emit(*touch, true);
            }
            ++touch;
            continue;
        }
        const bool found_again = touch != touches.end() && !old->touch.before(*touch);
        if (found_again || (passed_over(world, old->a) && passed_over(world, old->b))) {
            next_open_.push_back(*old);
        } else {
            emit(old->touch, false);
        }
        touch += found_again ? 1 : 0;
        ++old;
    }
    std::swap(open_, next_open_);
    overflowed_ticks_ += overflowed ? 1 : 0;
}

uint64_t Events::hash() const {
    uint64_t sum = 0;
    for (const Open& open : open_) {
        const Touch& touch = open.touch;
        const uint64_t pair = mix64(mix64(static_cast<uint64_t>(touch.a)) + static_cast<uint64_t>(touch.b));
        sum +=
            mix64(pair + static_cast<uint64_t>(int64_t{touch.speed.raw} * 8 + (touch.axis + 1) * touch.sign));
    }
    return sum;
}

} // namespace lpl
