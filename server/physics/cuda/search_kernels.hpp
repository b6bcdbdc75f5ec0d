#pragma once

// What one thread does in the kernels that come before the solver. nvcc reads this header, so it stays C++20.

#include "physics/cuda/atomics.hpp"
#include "physics/cuda/grid.hpp"
#include "physics/stages/level_stages.hpp"

namespace lpl::gpu {

template <class T>
LPL_HOST_DEVICE void append(const List<T>& list, Count& count, const T& item) {
    if (const Count place = atomic_add(count, Count{1}); place < list.room) {
        list.items[place] = item;
    }
}

LPL_HOST_DEVICE inline Vec3 as_vector(const int32_t raw[3]) {
    return {{raw[0]}, {raw[1]}, {raw[2]}};
}

/// Returns all that the obstacle, of that half size, covers in this tick.
LPL_HOST_DEVICE inline Box read_obstacle(Obstacle& obstacle, const BodyState& state,
                                         const int32_t half_size[3], const StepParams& params) {
    obstacle.traits = state.traits;
    obstacle.id = state.id;
    return place_obstacle(
        obstacle, state.position, as_vector(half_size), [&] { return as_vector(state.velocity); },
        params.tick_length);
}

LPL_HOST_DEVICE inline const Grid& grid_being_built(const Workspace& work) {
    return work.building == Role::awake      ? work.awake
           : work.building == Role::obstacle ? work.obstacles
                                             : work.rotated;
}

LPL_HOST_DEVICE inline LevelStep level_step_of(const Workspace& work, uint32_t slot) {
    return work.level_steps != nullptr ? work.level_steps[slot]
                                       : LevelStep{integrate(work.resident[slot].state, work.params), 0};
}

LPL_HOST_DEVICE inline GridEntry entry_for(const Workspace& work, uint32_t slot) {
    const BodyState& state = work.resident[slot].state;
    if (work.building == Role::awake) {
        return grid_entry(swept_bounds_of(state, level_step_of(work, slot).free, work.params), state.layers);
    }
    const lpl_solid shape =
        box_solid(as_vector(state.half_size),
                  work.building == Role::rotated ? work.resident[slot].rotation : PackedQuat{});
    Obstacle obstacle;
    return grid_entry(read_obstacle(obstacle, state, shape.max, work.params), state.layers);
}

/// The rotated fixtures that a body can meet within a region.
struct RotatedNear {
    const Workspace& work;
    const BodyState& body;

    template <class Visit>
    LPL_HOST_DEVICE void operator()(const Box& region, Visit visit) const {
        for_each_near(work.rotated, grid_entry(region, body.layers), [&](uint32_t found) {
            const ResidentBody& other = work.resident[work.rotated.slots[found]];
            if (other.root != body.id) {
                visit(RotatedFixture{other.state.position, as_vector(other.state.half_size),
                                     as_vector(other.state.velocity), other.rotation, other.state.traits,
                                     other.state.id});
            }
        });
    }
};

LPL_HOST_DEVICE inline void add_pair(const Workspace& work, uint32_t a, uint32_t b) {
    append(work.links, work.tally->pairs, Link{{a, b, 0, 0, 0, no_axis, 0}, {none, none}});
}

namespace thread {

LPL_HOST_DEVICE inline void apply_update(const Workspace& work, uint32_t index) {
    const ResidentBody update = work.updates[index];
    work.resident[update.slot] = update;
}

LPL_HOST_DEVICE inline void flag_role(const Workspace& work, uint32_t slot) {
    work.flags[slot] = work.resident[slot].role == work.building ? 1 : 0;
}

LPL_HOST_DEVICE inline void list_role(const Workspace& work, uint32_t slot) {
    if (work.flags[slot] != 0) {
        grid_being_built(work).slots[work.places[slot]] = slot;
    }
}

LPL_HOST_DEVICE inline void meet_level(const Workspace& work, uint32_t index) {
    const uint32_t slot = work.awake.slots[index];
    const BodyState state = work.resident[slot].state;
    const FreeMotion free = integrate(state, work.params);
    Surroundings around(state, free, work.params, &work.level, RotatedNear{work, state});
    work.level_steps[slot] = lpl::meet_level(state, free, around, work.params);
}

LPL_HOST_DEVICE inline void choose_bucket(const Workspace& work, uint32_t index) {
    const Grid& grid = grid_being_built(work);
    const GridEntry entry = entry_for(work, grid.slots[index]);
    grid.buckets[index] = bucket_of(grid, entry);
    atomic_raise(grid.levels->widest[entry.level], width_of(entry));
    if ((peek(grid.levels->used) >> entry.level & 1) == 0) {
        atomic_or(grid.levels->used, 1U << entry.level);
    }
}

/// After the sort. Working the entry out again costs less than sorting it along.
LPL_HOST_DEVICE inline void enter_in_grid(const Workspace& work, uint32_t index) {
    const Grid& grid = grid_being_built(work);
    grid.entries[index] = entry_for(work, grid.slots[index]);
    if (index == 0 || grid.buckets[index] != grid.buckets[index - 1]) {
        grid.firsts[grid.buckets[index]] = index;
    }
    if (work.building == Role::awake) {
        work.nodes[index] = {0, 0, 0, {none, none}, 0, none, 0, {false, false}};
    }
}

/// The usual search. It gives up when one body finds so many pairs that the time could be quadratic, and the
/// host then runs the step again with the next two kernels.
LPL_HOST_DEVICE inline void find_pairs(const Workspace& work, uint32_t index) {
    if (peek(work.tally->gave_up) != 0) {
        return;
    }
    uint32_t found = 0;
    const bool too_many = search_partners(work.awake, index, [&](uint32_t other) {
        atomic_add(work.nodes[index].neighbours, 1U);
        atomic_add(work.nodes[other].neighbours, 1U);
        add_pair(work, index, other);
        return ++found > crowded_neighbours;
    });
    if (too_many) {
        atomic_raise(work.tally->gave_up, 1);
    }
}

/// Counts no further than it takes to know that the body is crowded.
LPL_HOST_DEVICE inline void count_neighbours(const Workspace& work, uint32_t index) {
    uint32_t count = 0;
    search_neighbours(work.awake, index, [&](uint32_t) { return ++count > crowded_neighbours; });
    work.nodes[index].neighbours = count;
}

/// As PairTree::find().
LPL_HOST_DEVICE inline void find_uncrowded_pairs(const Workspace& work, uint32_t index) {
    const auto is_crowded = [&](uint32_t body) { return work.nodes[body].neighbours > crowded_neighbours; };
    if (is_crowded(index)) {
        work.nodes[index].drifts = search_neighbours(work.awake, index, is_crowded) ? 1 : 0;
    } else if (work.nodes[index].neighbours != 0) {
        search_neighbours(work.awake, index, [&](uint32_t other) {
            if (other > index || is_crowded(other)) {
                add_pair(work, index, other);
            }
            return false;
        });
    }
}

} // namespace thread
} // namespace lpl::gpu
