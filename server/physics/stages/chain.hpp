#pragma once

// Keeps the length of a chain: a row of bodies that press on each other along one axis. nvcc reads this
// header, so it stays C++20.
//
// The iterations share a correction by mass, so a light body between two heavy ones, or between a heavy one
// and a wall, passes almost nothing on. This stage is a shock propagation that asks for no masses. In each
// round, a body learns from those ahead of it how far it can go. The number of rounds is fixed, which bounds
// how far one tick's influence spreads, and each round reads only the one before, so order cannot matter.

#include "physics/stages/contact.hpp"

namespace lpl {

/// A wall is felt through this many bodies.
inline constexpr uint32_t chain_rounds = 7;

/// The last rounds also pass on what the iterations left of each body's displacement. That has already come
/// from four bodies away, so these rounds are fewer.
inline constexpr uint32_t advance_rounds = 3;

/// What a body that is further ahead than `advance_rounds` is trusted to advance, at most. It may yet be
/// stopped, so this is the deepest that a body can run into another.
inline constexpr int32_t trusted_advance = 3 * normal_margin;

/// The overlap that each contact keeps, so that the iterations go on seeing it.
inline constexpr int32_t chain_slack = skin / 2;

inline constexpr uint32_t no_link = UINT32_MAX;

/// What one body knows of all that lies on one side of it. The numbers count toward that side.
struct Ahead {
    /// The nearest wall: the body's own, or one that it would meet through other bodies.
    Wall wall;
    /// The body's displacement, less what would take it into the bodies ahead.
    int32_t advance;
    /// The body that holds the others up, or else this body itself.
    uint32_t head;
    /// As Contact::weight, for the exchange of momentum with the head.
    int32_t weight;
};

/// A contact that is part of a chain. Each array is by side: the contact is `above` its low body.
struct ChainLink {
    uint32_t bodies[2];
    /// The next link on the same side of the same body.
    uint32_t next[2];
    int32_t gap;
    int32_t axis;
    /// After the last even round and the last odd one. Only the first link of a list has these.
    Ahead ahead[2][2];
};

/// A body's lists of links, by axis and side.
struct ChainNode {
    uint32_t first[3][2];
    uint32_t counts[3][2];
};

LPL_HOST_DEVICE constexpr ChainNode unlinked_node() {
    return {{{no_link, no_link}, {no_link, no_link}, {no_link, no_link}}, {}};
}

struct ChainGraph {
    SolverBody* bodies;
    ChainNode* nodes;
    ChainLink* links;
};

/// Driven bodies give way to each other, which lets a crowd flow. Equals are left to the iterations.
LPL_HOST_DEVICE inline bool is_within_give(int32_t gap, int32_t span, bool weigh_the_same) {
    return weigh_the_same || gap >= -(span >> 1);
}

/// Call after the iterations.
[[gnu::always_inline]] LPL_HOST_DEVICE inline bool is_chained(const Contact& contact,
                                                              const SolverBody* bodies) {
    const SolverBody& low = bodies[contact.low];
    const SolverBody& high = bodies[contact.high];
    const int axis = contact.axis;
    // What goes down is stopped by the support pass.
    if (axis == axis_y ? low.axes[axis_y].displacement <= 0
                       : (low.traits & high.traits & trait::driven) != 0 &&
                             is_within_give(contact.gap, low.half_size[axis] + high.half_size[axis],
                                            low.mass == high.mass)) {
        return false;
    }
    // Bodies that lie diagonally count only if they collide. Otherwise a swarm in flight would be a chain.
    bool faces = true;
    for (int other = 0; other < 3; ++other) {
        const int32_t distance = abs32(static_cast<int32_t>(high.centre[other] - low.centre[other]));
        faces &= other == axis || distance < low.half_size[other] + high.half_size[other] - skin;
    }
    return faces || low.axes[axis].displacement - high.axes[axis].displacement > contact.gap;
}

/// Whether a chained contact can change anything. A chain in which none can may be skipped.
LPL_HOST_DEVICE inline bool is_strained(const Contact& contact, const SolverBody* bodies) {
    const SolverBody& low = bodies[contact.low];
    const SolverBody& high = bodies[contact.high];
    const int32_t of_low = low.axes[contact.axis].displacement;
    const int32_t of_high = high.axes[contact.axis].displacement;
    const int32_t closing =
        max32(of_low - min32(of_high, trusted_advance), max32(of_low, -trusted_advance) - of_high);
    return closing > contact.gap + chain_slack ||
           ((low.motion | high.motion) & was_shoved_on(contact.axis)) != 0;
}

/// Makes the contact the link at `index`. `exchange(place, value)` and `add(place, value)` may be atomic.
template <class Exchange, class Add>
LPL_HOST_DEVICE void add_link(const ChainGraph& graph, uint32_t index, const Contact& contact,
                              Exchange exchange, Add add) {
    ChainLink& link = graph.links[index];
    link.bodies[below] = contact.high;
    link.bodies[above] = contact.low;
    link.gap = contact.gap + chain_slack;
    link.axis = contact.axis;
    for (int side = below; side <= above; ++side) {
        ChainNode& node = graph.nodes[link.bodies[side]];
        link.next[side] = exchange(node.first[link.axis][side], index);
        add(node.counts[link.axis][side], 1U);
    }
}

/// What a body knows of a side without looking at other bodies.
LPL_HOST_DEVICE inline Ahead own_ahead(const ChainGraph& graph, uint32_t body, int axis, int side) {
    const AxisState& state = graph.bodies[body].axes[axis];
    // A body exchanges momentum with its head, and with up to one body's worth from each round behind it.
    // With weights that add up to 2, that adds no energy.
    constexpr int32_t weight = 2 * LPL_FIXED_ONE / static_cast<int32_t>(advance_rounds + 1);
    return {state.walls[side], side == above ? state.displacement : -state.displacement, body, weight};
}

/// What a body knows of a side after a round, where 0 is before the first.
LPL_HOST_DEVICE inline Ahead ahead_after(const ChainGraph& graph, uint32_t body, int axis, int side,
                                         uint32_t round) {
    const uint32_t first = graph.nodes[body].first[axis][side];
    Ahead ahead = first == no_link || round == 0 || (axis == axis_y && side == below)
                      ? own_ahead(graph, body, axis, side)
                      : graph.links[first].ahead[round & 1][side];
    if (first != no_link && round + advance_rounds <= chain_rounds) {
        ahead.advance = min32(ahead.advance, trusted_advance);
    }
    return ahead;
}

/// The wall that a body passes to one `gap` behind it.
LPL_HOST_DEVICE inline Wall pass_wall(const SolverBody& body, int axis, int side, Wall wall, int32_t gap,
                                      const StepParams& params) {
    // A body that a kinematic one shoved in the last tick stands for that body now. So the shove goes on down
    // a chain of any length, `chain_rounds` further in each tick.
    const int32_t speed = side == above ? body.free_velocity[axis] : -body.free_velocity[axis];
    if ((body.motion & was_shoved_on(axis)) != 0 && speed < 0) {
        add_wall(wall, {lpl_per_tick(speed, params.tick_length), speed});
    }
    // Only what is firm may push.
    return {wall.speed == yielding ? max32(wall.room + gap, 0) : wall.room + gap, wall.speed};
}

/// One round, from 1 to `chain_rounds`, for the lists that start at this link.
LPL_HOST_DEVICE inline void look_ahead(const ChainGraph& graph, uint32_t index, uint32_t round,
                                       const StepParams& params) {
    ChainLink& first = graph.links[index];
    const int axis = first.axis;
    for (int side = axis == axis_y ? above : below; side <= above; ++side) {
        const uint32_t body = first.bodies[side];
        if (graph.nodes[body].first[axis][side] != index) {
            continue;
        }
        Ahead best = own_ahead(graph, body, axis, side);
        for (uint32_t each = index; each != no_link; each = graph.links[each].next[side]) {
            const ChainLink& link = graph.links[each];
            const uint32_t other = link.bodies[above - side];
            const Ahead next = ahead_after(graph, other, axis, side, round - 1);
            add_wall(best.wall, pass_wall(graph.bodies[other], axis, side, next.wall, link.gap, params));

            // A body only gives up its own advance, so this never pushes it into what is behind it.
            const int32_t advance = max32(next.advance + link.gap, 0);
            if (round + advance_rounds <= chain_rounds || advance > best.advance ||
                (advance == best.advance && best.head == body)) {
                continue;
            }
            const int32_t weight =
                next.weight / static_cast<int32_t>(graph.nodes[other].counts[axis][above - side]);
            if (advance != best.advance ||
                (next.head == best.head ? weight > best.weight
                                        : graph.bodies[next.head].id < graph.bodies[best.head].id)) {
                best = {best.wall, advance, next.head, weight};
            }
        }
        first.ahead[round & 1][side] = best;
    }
}

/// After the rounds: each body that is held up gives momentum straight to its head, past any light bodies
/// between them. `add(place, value)` may be atomic.
template <class Add>
LPL_HOST_DEVICE void push_head(const ChainGraph& graph, uint32_t index, Add add) {
    const ChainLink& link = graph.links[index];
    // In a stack that rises, it would throw the upper bodies off.
    if (link.axis == axis_y) {
        return;
    }
    for (int side = below; side <= above; ++side) {
        const uint32_t body = link.bodies[side];
        if (graph.nodes[body].first[link.axis][side] != index) {
            continue;
        }
        const Ahead& ahead = link.ahead[chain_rounds & 1][side];
        SolverBody& low = graph.bodies[side == above ? body : ahead.head];
        SolverBody& high = graph.bodies[side == above ? ahead.head : body];
        const int32_t approach = low.axes[link.axis].velocity - high.axes[link.axis].velocity;
        if (approach > 0) {
            const int32_t change = part_of(approach, ahead.weight);
            const int32_t low_change = part_of(change, low_share_of(low.mass, high.mass));
            add(low.axes[link.axis].velocity_sum, -low_change);
            add(high.axes[link.axis].velocity_sum, change - low_change);
        }
    }
}

/// Gives one axis of a body what the rounds have found. Returns whether a kinematic body shoves it.
LPL_HOST_DEVICE inline bool hold_axis(AxisState& state, const Ahead& low, const Ahead& high) {
    const int32_t wanted = state.displacement;
    const int32_t wanted_velocity = state.velocity;
    const int32_t held = wanted > 0 ? high.advance : -low.advance;
    const bool crushed = low.wall.room + high.wall.room < 0;
    state.displacement = held;
    state.velocity += state.velocity_sum;
    state.velocity_sum = 0;
    bool shoved = false;
    for (int side = below; side <= above; ++side) {
        const Wall wall = side == above ? high.wall : low.wall;
        const Wall opposite = side == above ? low.wall : high.wall;
        const int32_t outward = side == above ? 1 : -1;
        // A crushed body obeys a firm wall if the other one yields, and otherwise only its own walls.
        if (crushed && (wall.speed == yielding || opposite.speed != yielding)) {
            continue;
        }
        if (outward * held >= wall.room && max32(outward * held, outward * wanted) > wall.room) {
            state.displacement = outward * wall.room;
            state.velocity = outward * min32(outward * state.velocity, wall.speed);
            shoved |= wall.speed < 0;
        }
    }
    // An unstrained chain must stay as it is, and this would stop a body that bounces between two walls.
    if (state.displacement != wanted || state.velocity != wanted_velocity) {
        keep_within_walls(state, 0);
    }
    return shoved;
}

/// The last part, for each of the link's bodies that has this link first on its axis. `set_bits(place, bits)`
/// may be atomic.
template <class SetBits>
LPL_HOST_DEVICE void hold_chain(const ChainGraph& graph, uint32_t index, SetBits set_bits) {
    const ChainLink& link = graph.links[index];
    const int axis = link.axis;
    for (int side = below; side <= above; ++side) {
        const uint32_t body = link.bodies[side];
        const uint32_t* const first = graph.nodes[body].first[axis];
        if (first[side] == index && (side == above || first[above] == no_link) &&
            hold_axis(graph.bodies[body].axes[axis], ahead_after(graph, body, axis, below, chain_rounds),
                      ahead_after(graph, body, axis, above, chain_rounds))) {
            set_bits(graph.bodies[body].motion, shoved_on(axis));
        }
    }
}

} // namespace lpl
