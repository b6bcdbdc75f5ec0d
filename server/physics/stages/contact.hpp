#pragma once

// A contact between two awake dynamic bodies. nvcc reads this header, so it stays C++20.

#include "physics/stages/relative_motion.hpp"
#include "physics/stages/solver_body.hpp"

namespace lpl {

struct Contact {
    /// The bodies on the lower and the higher side of the axis.
    uint32_t low;
    uint32_t high;
    int32_t gap;
    /// The lower body's share of a correction, by inverse mass, in 2^-16.
    int32_t low_share;
    /// One over the larger of the bodies' contact counts on the axis, in 2^-16. It keeps the sum of the
    /// corrections on one body from overshooting.
    int32_t weight;
    int16_t axis;
    int16_t restitution;
};

/// See Contact::low_share.
LPL_HOST_DEVICE inline int32_t low_share_of(int64_t low_mass, int64_t high_mass) {
    return low_mass == high_mass ? LPL_FIXED_ONE / 2
                                 : static_cast<int32_t>(high_mass * LPL_FIXED_ONE / (low_mass + high_mass));
}

/// See Contact::weight.
LPL_HOST_DEVICE constexpr int32_t weight_of(uint32_t most_contacts) {
    return static_cast<int32_t>(most_contacts <= 2 ? LPL_FIXED_ONE >> (most_contacts - 1)
                                                   : LPL_FIXED_ONE / most_contacts);
}

/// False if the pair needs no contact. `a` and `b` are the bodies' indices.
[[gnu::always_inline]] LPL_HOST_DEVICE inline bool make_contact(Contact& contact, const SolverBody* bodies,
                                                                uint32_t a, uint32_t b) {
    RelativeMotion relative;
    LPL_UNROLL(3)
    for (int axis = 0; axis < 3; ++axis) {
        relative.offset[axis] = static_cast<int32_t>(bodies[b].centre[axis] - bodies[a].centre[axis]);
        relative.displacement[axis] = bodies[b].axes[axis].displacement - bodies[a].axes[axis].displacement;
        relative.span[axis] = bodies[a].half_size[axis] + bodies[b].half_size[axis];
    }
    relative.above_on_ties = bodies[b].id > bodies[a].id;
    const int axis = contact_axis(relative);
    if (axis == no_axis) {
        return false;
    }
    contact.low = relative.b_is_above(axis) ? a : b;
    contact.high = a ^ b ^ contact.low;
    contact.gap = relative.gap(axis);
    contact.low_share = low_share_of(bodies[contact.low].mass, bodies[contact.high].mass);
    contact.axis = static_cast<int16_t>(axis);
    contact.restitution =
        static_cast<int16_t>(min32(restitution_on(bodies[a], axis), restitution_on(bodies[b], axis)));
    return true;
}

/// Call once every contact has been counted on its bodies.
LPL_HOST_DEVICE inline void weigh_contact(Contact& contact, const SolverBody* bodies) {
    const uint32_t low = bodies[contact.low].contact_counts[contact.axis];
    const uint32_t high = bodies[contact.high].contact_counts[contact.axis];
    contact.weight = weight_of(low > high ? low : high);
}

/// What one contact asks of its bodies in one iteration. Each number counts away from the other body.
struct Correction {
    int32_t low_displacement;
    int32_t high_displacement;
    int32_t low_velocity;
    int32_t high_velocity;
};

LPL_HOST_DEVICE inline int32_t part_of(int32_t amount, int32_t share) {
    return static_cast<int32_t>((int64_t{amount} * share) >> LPL_FIXED_BITS);
}

/// Whether the contact has nothing to ask for: the bodies are apart, or touch and are not closing in.
LPL_HOST_DEVICE inline bool is_satisfied(const Contact& contact, const AxisState& low,
                                         const AxisState& high) {
    return low.displacement - high.displacement - contact.gap + (low.velocity > high.velocity ? 1 : 0) <= 0;
}

/// For a contact that is not satisfied. It reads only what the last iteration left, so contacts can be taken
/// in any order, or all at once.
LPL_HOST_DEVICE inline Correction correct(const Contact& contact, const AxisState& low, const AxisState& high,
                                          bool may_bounce) {
    const int32_t depth = low.displacement - high.displacement - contact.gap;
    // What a wall keeps one body from giving, the other gives.
    const int32_t low_room = low.walls[below].room + low.displacement;
    const int32_t high_room = high.walls[above].room - high.displacement;
    const int32_t high_displacement =
        min32(depth - min32(part_of(depth, contact.low_share), low_room), high_room);
    const int32_t low_displacement = min32(depth - high_displacement, low_room);

    int32_t approach = max32(low.velocity - high.velocity, 0);
    approach += may_bounce ? rebound(approach, contact.restitution) : 0;
    // A body that is pressed against a wall has, for this contact, the wall's mass.
    const bool low_held = low_room == 0 && -low.velocity >= low.walls[below].speed;
    const bool high_held = high_room == 0 && high.velocity >= high.walls[above].speed;
    const int32_t low_velocity = low_held ? 0 : high_held ? approach : part_of(approach, contact.low_share);

    return {part_of(low_displacement, contact.weight), part_of(high_displacement, contact.weight),
            part_of(low_velocity, contact.weight), part_of(approach - low_velocity, contact.weight)};
}

} // namespace lpl
