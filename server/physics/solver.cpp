#include "physics/solver.hpp"

#include "physics/body_io.hpp"

namespace lpl {
namespace {

Touch contact_touch(EntityId low, EntityId high, int axis, int32_t approach) {
    return {.a = std::min(low, high),
            .b = std::max(low, high),
            .speed = {std::max(approach, 0)},
            .axis = static_cast<int8_t>(axis),
            .sign = static_cast<int8_t>(low < high ? 1 : -1),
            .trigger = false};
}

// The axis across which the boxes touch at the end of the tick, if they do.
int touching_axis(const Encounter& meeting) {
    int widest = axis_y;
    int32_t gaps[3];
    for (const int axis : {axis_y, axis_x, axis_z}) {
        gaps[axis] = abs32(meeting.offset[axis] + meeting.shift[axis]) - meeting.span[axis];
        widest = gaps[axis] > gaps[widest] ? axis : widest;
    }
    return gaps[widest] <= skin ? widest : no_axis;
}

} // namespace

void Solver::solve(std::span<const EntityRow> entities, std::span<const Pair> pairs) {
    start(entities);
    make_contacts(pairs);
    iterate();
    stack();
    for (const SecondLook look : second_looks_) {
        look_again(entities[look.body], look);
    }
    if (any_reports_) {
        report_contacts();
    }
    store(entities);
}

void Solver::start(std::span<const EntityRow> entities) {
    bodies_.resize(entities.size());
    second_looks_.clear();
    uint32_t all_traits = 0;
    for (uint32_t index = 0; index < entities.size(); ++index) {
        SolverBody& body = bodies_[index];
        const BodyState state = read_body(entities[index]);
        const FreeMotion free = integrate(state, params_);
        start_body(body, state, free, params_);
        all_traits |= state.traits;
        if (!world_.resting().empty()) {
            bool again = false;
            bool grazed = false;
            for_each_obstacle(
                world_, reach_of(state, free), state.layers, [&](const Obstacle& obstacle, uint32_t slot) {
                    again |= ((obstacle.traits | state.traits) & (trait::trigger | trait::reports)) != 0;
                    if ((obstacle.traits & trait::trigger) == 0) {
                        const ObstacleVerdict verdict = meet_obstacle(body, obstacle, params_);
                        if (verdict.wake) {
                            world_.wake(worker_, slot);
                        }
                        again |= verdict.rests_on_body;
                        grazed |= verdict.grazed;
                    }
                });
            if (again || grazed) {
                second_looks_.push_back({index, grazed});
            }
        }
        meet_walls(body);
    }
    any_reports_ = (all_traits & trait::reports) != 0;
}

void Solver::make_contacts(std::span<const Pair> pairs) {
    constexpr uint32_t lost_a_pair = 1U << 31;
    uint32_t* neighbours = neighbours_.assign(bodies_.size(), 0);
    for (const auto [a, b] : pairs) {
        neighbours[a] += a != b ? 1 : 0;
        neighbours[b] += a != b ? 1 : 0;
    }

    Contact* const contacts = contacts_.resize(pairs.size());
    AxisState** const axes = contact_axes_.resize(2 * pairs.size() + 1);
    size_t contact_count = 0;
    size_t axis_count = 0;
    bool any_lost = false;
    for (const auto [a, b] : pairs) {
        Contact& contact = contacts[contact_count];
        if (std::min(neighbours[a], neighbours[b]) > crowded_neighbours) [[unlikely]] {
            neighbours[a] |= lost_a_pair;
            neighbours[b] |= lost_a_pair;
            any_lost = true;
        } else if (make_contact(contact, bodies_.data(), a, b)) {
            ++contact_count;
            for (SolverBody* body : {&bodies_[a], &bodies_[b]}) {
                axes[axis_count] = &body->axes[contact.axis];
                axis_count += body->contact_counts[contact.axis]++ == 0 ? 1 : 0;
            }
        }
    }
    contacts_.resize(contact_count);
    contact_axes_.resize(axis_count);
    counts_.contacts += contact_count;
    for (Contact& contact : contacts_) {
        weigh_contact(contact, bodies_.data());
    }

    for (size_t index = 0; any_lost && index < bodies_.size(); ++index) {
        if ((neighbours[index] & lost_a_pair) != 0) {
            drift(bodies_[index]);
            ++counts_.crowded_bodies;
        }
    }
}

void Solver::iterate() {
    for (uint32_t iteration = 0; iteration < params_.iterations; ++iteration) {
        for (const Contact& contact : contacts_) {
            AxisState& low = bodies_[contact.low].axes[contact.axis];
            AxisState& high = bodies_[contact.high].axes[contact.axis];
            const Correction correction = correct(contact, low, high, iteration == 0);
            low.shift_sum -= correction.low_shift;
            low.velocity_sum -= correction.low_velocity;
            high.shift_sum += correction.high_shift;
            high.velocity_sum += correction.high_velocity;
        }
        for (AxisState* state : contact_axes_) {
            apply_sums(*state);
        }
    }
}

// Takes the bodies from the bottom up. Contacts on y follow the order of the centres, so they form no cycle.
void Solver::stack() {
    Stacking* const stacking = stacking_.assign(bodies_.size(), {no_index, 0, 0});
    uint32_t* const next_above = next_above_.resize(contacts_.size());
    for (uint32_t index = 0; index < contacts_.size(); ++index) {
        const Contact& contact = contacts_[index];
        if (contact.axis == axis_y) {
            next_above[index] = std::exchange(stacking[contact.low].first_above, index);
            ++stacking[contact.high].waiting_below;
        }
    }
    uint32_t* const ready = ready_.resize(bodies_.size() + 1);
    size_t ready_count = 0;
    for (uint32_t body = 0; body < bodies_.size(); ++body) {
        ready[ready_count] = body;
        ready_count += stacking[body].waiting_below == 0 ? 1 : 0;
    }
    for (size_t done = 0; done < ready_count; ++done) {
        SolverBody& body = bodies_[ready[done]];
        const Stacking place = stacking[ready[done]];
        stand_on_support(body, params_);
        for (uint32_t index = place.first_above; index != no_index; index = next_above[index]) {
            const Contact& contact = contacts_[index];
            Stacking& upper = stacking[contact.high];
            if (place.level + 1 < params_.support_levels) {
                offer_support(bodies_[contact.high].support, as_support(body, contact.gap));
            }
            upper.level = std::max(upper.level, place.level + 1);
            ready[ready_count] = contact.high;
            ready_count += --upper.waiting_below == 0 ? 1 : 0;
        }
    }
}

void Solver::look_again(EntityView entity, SecondLook look) {
    SolverBody& body = bodies_[look.body];
    const BodyState state = read_body(entity);
    const Box reach = reach_of(state, integrate(state, params_));

    if (look.grazed && (body.traits & trait::character) == 0) {
        int32_t part = LPL_FIXED_ONE;
        for_each_obstacle(world_, reach, state.layers, [&](const Obstacle& obstacle, uint32_t) {
            if ((obstacle.traits & (trait::fixed | trait::trigger)) == trait::fixed) {
                part = std::min(part, free_part(body, obstacle));
            }
        });
        for (AxisState& axis : body.axes) {
            axis.shift = lpl_fixed_mul(axis.shift, part);
        }
    }

    const bool moved = (body.axes[0].shift | body.axes[1].shift | body.axes[2].shift) != 0;
    for_each_obstacle(world_, reach, state.layers, [&](const Obstacle& obstacle, uint32_t slot) {
        const Encounter meeting = encounter(body, obstacle);
        if ((obstacle.traits & trait::trigger) != 0) {
            if (time_of_overlap(meeting) < LPL_FIXED_ONE) {
                touches_.add(
                    {.a = obstacle.id, .b = body.id, .speed = {}, .axis = 0, .sign = 0, .trigger = true});
            }
            return;
        }
        if (moved && obstacle.sleeps() && rests_on(meeting)) {
            world_.wake(worker_, slot);
        }
        const int axis = touching_axis(meeting);
        if (axis != no_axis && ((obstacle.traits | body.traits) & trait::reports) != 0) {
            const int32_t approach = body.free_velocity[axis] - obstacle.velocity[axis];
            touches_.add(meeting.b_is_above(axis) ? contact_touch(body.id, obstacle.id, axis, approach)
                                                  : contact_touch(obstacle.id, body.id, axis, -approach));
        }
    });
}

void Solver::report_contacts() {
    for (const SolverBody& body : bodies_) {
        const int32_t clearance =
            static_cast<int32_t>(body.centre[axis_y]) + body.axes[axis_y].shift - body.half_size[axis_y];
        if ((body.traits & trait::reports) != 0 && clearance <= skin) {
            touches_.add(contact_touch(EntityId::none, body.id, axis_y, -body.free_velocity[axis_y]));
        }
    }
    for (const Contact& contact : contacts_) {
        const SolverBody& low = bodies_[contact.low];
        const SolverBody& high = bodies_[contact.high];
        const int axis = contact.axis;
        if (((low.traits | high.traits) & trait::reports) != 0 &&
            contact.gap + high.axes[axis].shift - low.axes[axis].shift <= skin) {
            touches_.add(
                contact_touch(low.id, high.id, axis, low.free_velocity[axis] - high.free_velocity[axis]));
        }
    }
}

void Solver::store(std::span<const EntityRow> entities) {
    const int chunk_shift = world_.chunk_shift();
    for (size_t index = 0; index < entities.size(); ++index) {
        SolverBody& body = bodies_[index];
        const auto [chunk, row] = entities[index];
        finish_body(body, params_);
        int32_t position[3];
#pragma GCC unroll 3
        for (size_t axis = 0; axis < 3; ++axis) {
            position[axis] = (*chunk)[column::position[axis]][row] + body.axes[axis].shift;
            chunk->next(column::position[axis])[row] = position[axis];
            chunk->next(column::velocity[axis])[row] = body.axes[axis].velocity;
        }
        chunk->next(column::motion)[row] = body.motion;
        const bool left_chunk = (position[axis_x] | position[axis_z]) >> chunk_shift != 0;
        if (left_chunk || (body.motion & motion::asleep) != 0 || (body.traits & trait::watched) != 0) {
            world_.revisit(worker_, (*chunk)[column::slot][row]);
        }
    }
}

size_t Solver::memory_bytes() const {
    return total_memory_bytes(touches_, bodies_, contacts_, contact_axes_, neighbours_, stacking_,
                              next_above_, ready_, second_looks_);
}

} // namespace lpl
