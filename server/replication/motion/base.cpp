#include "replication/motion/base.hpp"

#include "world/movement.hpp"

#include <cstdlib>

namespace lpl {
namespace {

constexpr uint32_t for_good = INT32_MAX / 2;
/// A body rides on a platform from the top of a stack this high, and in a jump this far from it.
constexpr int64_t furthest_rider = metres(4);
/// A rider is pinned once it moves less than the first between two looks, and until it has moved the second.
constexpr int64_t pinning_drift = 64;
constexpr int64_t unpinning_drift = 512;
constexpr uint8_t level_axes = 1 << axis_x | 1 << axis_z;
constexpr uint8_t upright_axis = 1 << axis_y;

EntityView platform_under(const World& world, EntityView entity) {
    const Box bounds = entity.bounds();
    const Box below{bounds.min - WideVec3{0, furthest_rider, 0}, {bounds.max.x, bounds.min.y, bounds.max.z}};
    EntityView highest;
    world.resting().for_each_near(RestingIndex::Kind::other, below, [&](uint32_t slot) {
        const EntityView other = world.at(slot);
        if ((other[column::traits] & (trait::kinematic | trait::trigger)) == trait::kinematic &&
            other.bounds().meets(below) && other.position().y < bounds.min.y &&
            (!highest || other.bounds().max.y > highest.bounds().max.y)) {
            highest = other;
        }
    });
    return highest;
}

EntityView platform_of(const World& world, EntityView entity) {
    if (const EntityId ride = ride_of(entity); ride != EntityId::none) {
        return world.find(ride);
    }
    return (entity[column::motion] & motion::on_body) != 0 ? platform_under(world, entity) : EntityView{};
}

/// A jump does not end a ride, or the rider would be drawn falling behind a platform that a client predicts.
EntityView platform_left(const World& world, EntityView entity, const lpl_base& base) {
    constexpr uint32_t standing = motion::supported | motion::on_body | motion::on_level;
    const EntityView platform = base.id != 0 && !base.is_parent && (entity[column::motion] & standing) == 0
                                    ? world.find(EntityId{base.id})
                                    : EntityView{};
    return platform && platform.bounds().grown(furthest_rider).meets(entity.bounds()) ? platform
                                                                                      : EntityView{};
}

void pin_if_still(lpl_base& base, WideVec3 offset, uint8_t axes, bool may_pin) {
    const bool was_pinned = (base.pinned_axes & axes) != 0;
    bool is_still = may_pin;
    for (int axis = 0; axis < 3; ++axis) {
        is_still =
            is_still && ((axes >> axis & 1) == 0 || std::abs(offset[axis] - base.offset_q16[axis]) <=
                                                        (was_pinned ? unpinning_drift : pinning_drift));
    }
    base.pinned_axes = static_cast<uint8_t>(is_still ? base.pinned_axes | axes : base.pinned_axes & ~axes);
    for (int axis = 0; axis < 3; ++axis) {
        if ((axes >> axis & 1) != 0 && !(is_still && was_pinned)) {
            base.offset_q16[axis] = lpl_saturate(offset[axis]);
        }
    }
}

} // namespace

uint32_t follow_base(const World& world, EntityView entity, bool has_jumped, lpl_base& base) {
    if ((entity[column::traits] & trait::attached) != 0) {
        const Attachment& link = *world.relations().attachment_of(entity[column::id]);
        base = {static_cast<uint64_t>(link.parent),
                {link.offset.x.raw, link.offset.y.raw, link.offset.z.raw},
                LPL_ALL_AXES,
                true,
                link.turns};
        return for_good;
    }
    const EntityView stood_on = platform_of(world, entity);
    const EntityView platform = stood_on || has_jumped ? stood_on : platform_left(world, entity, base);
    if (!platform) {
        base = {};
        return for_good;
    }
    const auto id = static_cast<uint64_t>(platform[column::id]);
    const bool is_same = base.id == id && !base.is_parent;
    if (!is_same) {
        base = {};
        base.id = id;
    }
    const WideVec3 offset = entity.position() - platform.position();
    pin_if_still(base, offset, level_axes, is_same && !!stood_on);
    pin_if_still(base, offset, upright_axis, is_same && !!stood_on);
    // A platform can move from under a body that keeps to its line.
    const bool may_change = platform.velocity() != Vec3{} || (base.pinned_axes & upright_axis) == 0;
    return may_change ? 0 : world.settings().tick_rate_hz / 2;
}

} // namespace lpl
