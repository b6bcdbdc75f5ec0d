#include "replication/neighbours/neighbours.hpp"

#include "core/check.hpp"
#include "physics/stages/step_params.hpp"
#include "sim/simulation.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lpl {
namespace {

constexpr float metres_per_q16 = 0x1p-16F;
constexpr float unreachable = 1e9F;
// A body that passes this near a neighbour may hit it, since the two are looked at only at three moments.
constexpr float passing_gap_m = 0.25F;
// An avatar goes on for about this long before it can head elsewhere, so it reaches little that is behind it.
constexpr float turning_seconds = 0.067F;

/// A box in metres, from the steered body's centre, and the way that it goes in the predicted span.
struct Course {
    std::array<float, 3> centre;
    std::array<float, 3> way;
    std::array<float, 3> half_size;
};

[[gnu::always_inline]] inline float gap_between(const Course& a, const Course& b, float share_of_span) {
    float squared = 0;
    for (size_t axis = 0; axis < 3; ++axis) {
        const float offset = b.centre[axis] - a.centre[axis] + (b.way[axis] - a.way[axis]) * share_of_span;
        const float apart = std::abs(offset) - a.half_size[axis] - b.half_size[axis];
        // No branch, since whether the boxes overlap on an axis is no pattern.
        const float gap = (apart + std::abs(apart)) / 2;
        squared += gap * gap;
    }
    return std::sqrt(squared);
}

/// Spares most pairs of walkers the square roots.
bool may_pass(const Course& a, const Course& b) {
    const auto gap_on = [&](size_t axis) {
        return std::abs(b.centre[axis] - a.centre[axis]) - std::abs(b.way[axis] - a.way[axis]) -
               a.half_size[axis] - b.half_size[axis];
    };
    return std::max(gap_on(axis_x), gap_on(axis_z)) < passing_gap_m;
}

float least_gap(const Course& a, const Course& b) {
    return std::min({gap_between(a, b, 0), gap_between(a, b, 0.5F), gap_between(a, b, 1)});
}

/// The tracker has just read the corridor, and one cache line of it spares those of six columns.
Course course_of(const NearBody& body, const Corridor& corridor, WideVec3 origin, Tick tick, float ticks) {
    Course course{};
    for (size_t axis = 0; axis < 3; ++axis) {
        // Another worker may be renewing it. At worst that spoils one guess.
        const auto read = [](const uint32_t& word) { return __atomic_load_n(&word, __ATOMIC_RELAXED); };
        const uint32_t speed = read(corridor.velocity[axis]);
        const uint32_t place = read(corridor.start[axis]) + speed * static_cast<uint32_t>(tick) +
                               read(corridor.width) / 2 -
                               static_cast<uint32_t>(origin[static_cast<int>(axis)]);
        course.centre[axis] = static_cast<float>(static_cast<int32_t>(place)) * metres_per_q16;
        course.way[axis] = static_cast<float>(static_cast<int32_t>(speed)) * metres_per_q16 * ticks;
        course.half_size[axis] =
            static_cast<float>(body.half_size[axis] * NearBody::step_q16) * metres_per_q16;
    }
    return course;
}

uint32_t neighbour_flags(uint32_t traits, uint32_t state) {
    const auto flag = [](uint32_t bit, uint32_t value) { return bit != 0 ? value : 0U; };
    return flag(traits & trait::driven, LPL_NEIGHBOUR_DRIVEN) |
           flag(traits & trait::character, LPL_NEIGHBOUR_CHARACTER) |
           flag(traits & trait::sleepless, LPL_NEIGHBOUR_SLEEPLESS) |
           flag(state & motion::supported, LPL_NEIGHBOUR_SUPPORTED) |
           flag(state & motion::on_level, LPL_NEIGHBOUR_ON_LEVEL) |
           flag(state & motion::on_body, LPL_NEIGHBOUR_ON_BODY) |
           flag(state & motion::carried, LPL_NEIGHBOUR_CARRIED) |
           flag(state & motion::asleep, LPL_NEIGHBOUR_ASLEEP);
}

} // namespace

NeighbourWriter::NeighbourWriter(const Simulation& simulation, const Tracker& tracker)
    : simulation_(simulation), tracker_(tracker), rules_(rules_of(simulation)) {}

lpl_physics_rules NeighbourWriter::rules_of(const Simulation& simulation) {
    const StepParams& params = simulation.step_params();
    return {.gravity_step = params.gravity_step,
            .damping_loss = params.damping_loss,
            .ground_friction = params.ground_friction,
            .sleep_speed = params.sleep_speed,
            .sleep_ticks = params.sleep_ticks,
            .iterations = params.iterations};
}

// Dijkstra's search, in which a body's cost is how far the avatar would have to go to move it. So a row of
// crates costs no more than its first.
std::span<const uint8_t> NeighbourWriter::write(const Request& request) {
    const std::span<const NearBody> near = request.near.all();
    LPL_ASSERT(!near.empty());
    const auto ticks = static_cast<float>(request.span_ticks);
    const float span_seconds = ticks / static_cast<float>(simulation_.world().settings().tick_rate_hz);
    const float drift_seconds = std::min(turning_seconds, span_seconds / 2);
    Course own{};
    std::array<float, 3> velocity{};
    for (size_t axis = 0; axis < 3; ++axis) {
        own.half_size[axis] = static_cast<float>(request.steered[column::half_size[axis]]) * metres_per_q16;
        velocity[axis] = static_cast<float>(request.steered[column::velocity[axis]]) * metres_per_q16;
    }
    own.way = {velocity[0] * drift_seconds, 0, velocity[2] * drift_seconds};
    const float speed = std::sqrt(velocity[0] * velocity[0] + velocity[2] * velocity[2]);
    const float walk_speed =
        static_cast<float>(simulation_.settings().avatar.rules.walk_speed) * metres_per_q16;
    const float range =
        std::max({speed, walk_speed, std::abs(velocity[1])}) * span_seconds - speed * drift_seconds;

    const WideVec3 origin = request.steered.position();
    std::array<Course, NearBodies::capacity> courses;
    std::array<float, NearBodies::capacity> costs;
    for (size_t index = 0; index < near.size(); ++index) {
        const Course& course = courses[index] =
            course_of(near[index], tracker_.corridor(near[index].slot), origin, request.tick, ticks);
        costs[index] = std::min(gap_between(own, course, 1), 2 * gap_between(own, course, 0.5F));
    }

    list_.count = 0;
    uint32_t taken = 0;
    while (list_.count < LPL_MAX_NEIGHBOURS) {
        const auto best =
            static_cast<size_t>(std::min_element(costs.begin(), costs.begin() + near.size()) - costs.begin());
        const float cost = std::exchange(costs[best], unreachable);
        if (cost > range) {
            break;
        }
        taken |= 1U << best;
        if (!add(request, near[best].slot)) {
            continue;
        }
        for (size_t index = 0; index < near.size(); ++index) {
            if ((taken >> index & 1) != 0 ||
                (near[best].is_walker && !may_pass(courses[best], courses[index]))) {
                continue;
            }
            // A walker keeps its own way, and hardly goes where it is pushed.
            const float gap = least_gap(courses[best], courses[index]);
            if (!near[best].is_walker || gap < passing_gap_m) {
                costs[index] = std::min(costs[index], cost + gap);
            }
        }
    }
    if (list_.count == 0) {
        return {};
    }
    list_.tick = static_cast<uint8_t>(request.tick);
    list_.own = material_of(request.steered);
    list_.own_is_carried = (request.steered[column::motion] & motion::carried) != 0;
    return std::span(bytes_).first(lpl_neighbours_write(bytes_.data(), &list_, &rules_));
}

bool NeighbourWriter::add(const Request& request, uint32_t slot) {
    // Only what is in view has a handle, so nothing is said of a hidden body, or of a slot that is now free.
    const uint32_t handle = request.view.handle_of(slot);
    if (handle == no_index || std::ranges::count(request.marked_handles, handle) != 0) {
        return false;
    }
    const EntityView body = simulation_.world().at(slot);
    const uint32_t traits = body[column::traits];
    const WideVec3 offset = body.position() - request.avatar.position();
    if ((traits & Interest::never_neighbours) != 0 || body[column::id] == request.steered[column::id] ||
        !layers_meet(body[column::layers], request.steered[column::layers]) ||
        std::max({std::abs(offset.x), std::abs(offset.y), std::abs(offset.z)}) > LPL_NEIGHBOUR_MAX_OFFSET) {
        return false;
    }
    lpl_neighbour_body& out = list_.bodies[list_.count++];
    out = {};
    out.handle = handle;
    out.flags = neighbour_flags(traits, body[column::motion]);
    for (size_t axis = 0; axis < 3; ++axis) {
        out.offset[axis] = static_cast<int32_t>(offset[static_cast<int>(axis)]);
        out.velocity[axis] = body[column::velocity[axis]];
    }
    out.material = material_of(body);
    if ((traits & trait::steered) != 0) {
        describe_walker(body, request.span_ticks, out);
    } else {
        out.rest_ticks = body[column::motion] & motion::rest_ticks;
    }
    return true;
}

void NeighbourWriter::describe_walker(EntityView body, uint32_t span_ticks, lpl_neighbour_body& out) const {
    if ((body[column::traits] & trait::character) != 0) {
        const Steering::Intent intent = simulation_.steering().intent_of(body);
        out.wish[0] = std::clamp(intent.wish_x.raw, -limits::max_speed, limits::max_speed);
        out.wish[1] = std::clamp(intent.wish_z.raw, -limits::max_speed, limits::max_speed);
        out.acceleration = std::clamp(intent.acceleration.raw, 0, (1 << 30) - 1);
        return;
    }
    out.wish[0] = body[column::drive_x];
    out.wish[1] = body[column::drive_z];
    if (const auto turn =
            simulation_.wander().next_turn(simulation_.world(), body, simulation_.tick(), span_ticks)) {
        out.ticks_to_turn = turn->ticks_ahead;
        out.next_wish[0] = std::clamp(turn->velocity.x.raw, -limits::max_speed, limits::max_speed);
        out.next_wish[1] = std::clamp(turn->velocity.z.raw, -limits::max_speed, limits::max_speed);
    }
}

lpl_material NeighbourWriter::material_of(EntityView body) const {
    const uint32_t traits = body[column::traits];
    const int32_t damping = body.value(column::damping);
    const int32_t weight =
        rules_.gravity_step + lpl_fixed_mul(rules_.gravity_step, body.value(column::extra_gravity));
    return {.mass = body[column::mass],
            .friction = trait::friction(traits),
            .restitution = trait::restitution(traits),
            .gravity_step = (traits & trait::weightless) != 0 ? 0 : weight,
            .damping_loss = damping == 0
                                ? rules_.damping_loss
                                : damping_loss(damping, simulation_.world().settings().tick_rate_hz)};
}

} // namespace lpl
