#pragma once

// Stops a fast body at the first awake body in its path. nvcc reads this header, so it stays C++20.
//
// A fast body has a contact with everything that it would pass through. Solved together, those contacts would
// each get a small weight, and bodies that it never reaches would be hit. So its path is cut short first.

#include "physics/stages/contact.hpp"

namespace lpl {

/// An impact is a contact that would go deeper than this in one tick. The iterations and the chains can stop
/// a body that is slower.
inline constexpr int32_t impact_depth = LPL_FIXED_ONE / 4;

LPL_HOST_DEVICE inline bool is_impact(int32_t closing, int32_t gap) {
    return closing - max32(gap, 0) > impact_depth;
}

LPL_HOST_DEVICE inline bool is_impact(const Contact& contact, const SolverBody* bodies) {
    return is_impact(bodies[contact.low].axes[contact.axis].displacement -
                         bodies[contact.high].axes[contact.axis].displacement,
                     contact.gap);
}

/// The part of its path, in 2^-16, that an impact takes from one of its bodies. Each advance counts toward
/// the other body. They are left a little way into each other, so that the iterations exchange their
/// momentum.
LPL_HOST_DEVICE inline uint32_t path_lost(int32_t advance, int32_t other_advance, int32_t gap) {
    if (advance <= impact_depth) {
        return 0;
    }
    // A slow body makes all of its own move.
    const bool both_stop = other_advance > impact_depth;
    const int32_t way = max32(gap + skin - (both_stop ? 0 : other_advance), 0);
    const int32_t whole = advance + (both_stop ? other_advance : 0);
    return static_cast<uint32_t>(int64_t{max32(whole - way, 0)} * LPL_FIXED_ONE / whole);
}

/// For an impact. `raise(place, value)` leaves the larger of the two in the place.
template <class Raise>
LPL_HOST_DEVICE void note_impact(const Contact& contact, SolverBody* bodies, Raise raise) {
    SolverBody& low = bodies[contact.low];
    SolverBody& high = bodies[contact.high];
    const int32_t low_advance = low.axes[contact.axis].displacement;
    const int32_t high_advance = -high.axes[contact.axis].displacement;
    raise(low.path_lost, path_lost(low_advance, high_advance, contact.gap));
    raise(high.path_lost, path_lost(high_advance, low_advance, contact.gap));
}

/// Once all impacts are noted: ends the body's path at the first, and its swept bounds with it. All axes stop
/// together, since a body that slid on could enter one whose corner its straight path had passed.
LPL_HOST_DEVICE inline void stop_at_impact(SolverBody& body) {
    if (body.path_lost == 0) {
        return;
    }
    const int32_t part = LPL_FIXED_ONE - static_cast<int32_t>(body.path_lost);
    for (int axis = 0; axis < 3; ++axis) {
        AxisState& state = body.axes[axis];
        state.displacement = lpl_fixed_mul(state.displacement, part);
        // It may have bounced off a wall that it now does not reach.
        state.velocity = body.free_velocity[axis];
        keep_within_walls(state, restitution_on(body, axis));
        add_wall(state.walls[below], {body.margin + max32(-state.displacement, 0), yielding});
        add_wall(state.walls[above], {body.margin + max32(state.displacement, 0), yielding});
    }
}

/// Whether stop_at_impact() has left the contact's bodies unable to touch, so that it is to be dropped.
LPL_HOST_DEVICE inline bool is_out_of_reach(const Contact& contact, const SolverBody* bodies) {
    const SolverBody& low = bodies[contact.low];
    const SolverBody& high = bodies[contact.high];
    return (low.path_lost | high.path_lost) != 0 &&
           contact.gap - skin >
               low.axes[contact.axis].walls[above].room + high.axes[contact.axis].walls[below].room;
}

} // namespace lpl
