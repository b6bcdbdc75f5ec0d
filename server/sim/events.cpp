#include "sim/events.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

// The slot only saves a look-up: an entity that has been out of the world comes back in another.
EntityView find(const World& world, EntityId id, uint32_t& slot) {
    if (!world.registry().in_use(slot) || world.registry()[slot].id != id) {
        slot = world.registry().slot_of(id);
    }
    return slot == no_index ? EntityView{} : world.at(slot);
}

void write_touch(ByteWriter& out, const Touch& touch) {
    out.put(touch.a, touch.b, touch.speed, touch.axis, touch.sign, touch.trigger);
}

constexpr size_t touch_bytes = 23;

Touch read_touch(ByteReader& in) {
    const Touch touch{in.get<EntityId>(), in.get<EntityId>(), in.get<Fixed32>(),
                      in.get<int8_t>(),   in.get<int8_t>(),   in.flag()};
    in.require(touch.axis >= 0 && touch.axis < 3 &&
               (touch.trigger ? touch.axis == 0 && touch.sign == 0 : touch.sign == -1 || touch.sign == 1));
    return touch;
}

/// The entity whose owner follows the touch on a mesh.
EntityId follower_of(const World& world, const Touch& touch) {
    const EntityView first = world.find(touch.a);
    return touch.a == EntityId::none || (first && (first[column::traits] & trait::fixture) != 0) ? touch.b
                                                                                                 : touch.a;
}

// Physics reports only on the bodies that it moved. A body that physics passed over keeps its touches.
bool passed_over(const World& world, EntityId id, uint32_t& slot) {
    if (id == EntityId::none) {
        return true;
    }
    const EntityView entity = find(world, id, slot);
    return entity && entity.row >= entity.chunk->end(Partition::active) &&
           (entity[column::traits] & (trait::attached | trait::fixture)) != trait::attached;
}

} // namespace

void Events::update(const World& world, TouchSet& found) {
    contacts_.clear();
    triggers_.clear();
    next_open_.clear();
    const std::span<const Touch> touches = found.sorted();
    LPL_ASSERT(std::ranges::is_sorted(touches, [](const Touch& a, const Touch& b) { return a.before(b); }));
    const bool has_ghosts = world.registry().ghost_count() != 0;
    bool overflowed = found.overflowed();
    size_t room = max_touches_ - std::min<size_t>(open_.size(), max_touches_);

    Open* old = open_.begin();
    for (auto touch = touches.begin(); touch != touches.end() || old != open_.end();) {
        if (old == open_.end() || (touch != touches.end() && touch->before(old->touch))) {
            const bool is_ours = !has_ghosts || !world.is_ghost(follower_of(world, *touch));
            overflowed |= is_ours && room == 0;
            if (is_ours && room != 0) {
                --room;
                next_open_.push_back({*touch});
                emit(*touch, true);
            }
            ++touch;
            continue;
        }
        const bool found_again = touch != touches.end() && !old->touch.before(*touch);
        if (found_again ||
            (passed_over(world, old->touch.a, old->a) && passed_over(world, old->touch.b, old->b))) {
            next_open_.push_back(*old);
        } else {
            emit(old->touch, false);
        }
        touch += found_again ? 1 : 0;
        ++old;
    }
    std::swap(open_, next_open_);
    LPL_ASSERT(
        std::ranges::is_sorted(open_, [](const Open& a, const Open& b) { return a.touch.before(b.touch); }));
    overflowed_ticks_ += overflowed ? 1 : 0;
}

void Events::list_touching(const World& world, Bitset& slots) const {
    slots.reserve(world.registry().slot_bound());
    for (Open open : open_) {
        for (const EntityView entity :
             {find(world, open.touch.a, open.a), find(world, open.touch.b, open.b)}) {
            if (entity) {
                slots.insert(entity[column::slot]);
            }
        }
    }
}

void Events::give_up(const World& world, std::span<const EntityId> ids, ByteWriter& out) {
    next_open_.clear();
    size_t kept = 0;
    for (const Open& open : open_) {
        if (std::ranges::binary_search(ids, follower_of(world, open.touch))) {
            next_open_.push_back(open);
        } else {
            open_[kept++] = open;
        }
    }
    open_.resize(kept);
    out.number(next_open_.size());
    for (const Open& open : next_open_) {
        write_touch(out, open.touch);
    }
}

void Events::take_over(ByteReader& in) {
    const size_t before = open_.size();
    for (size_t left = in.count(touch_bytes); left != 0; --left) {
        const Touch touch = read_touch(in);
        open_.push_back({touch});
    }
    if (open_.size() != before) {
        std::ranges::sort(open_, [](const Open& a, const Open& b) { return a.touch.before(b.touch); });
    }
}

void Events::save(ByteWriter& out) const {
    out.number(open_.size());
    for (const Open& open : open_) {
        write_touch(out, open.touch);
    }
}

void Events::restore(ByteReader& in) {
    open_.clear();
    for (size_t left = in.count(touch_bytes); left != 0; --left) {
        const Touch touch = read_touch(in);
        in.require(open_.empty() || open_.back().touch.before(touch));
        open_.push_back({touch});
    }
    forget_latest();
    // Format 1 goes on with the contacts and the triggers of the latest tick.
    for (int lists = in.at_end() ? 0 : 2; lists != 0; --lists) {
        in.take(in.count(touch_bytes + 1) * (touch_bytes + 1));
    }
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
