#pragma once

// Joins the names of the kernels to their code, for both kinds of device. nvcc reads this header, so it
// stays C++20.

#include "physics/cuda/solver_kernels.hpp"

namespace lpl::gpu {

/// How many of a launch's threads have work. Only the device knows the numbers of pairs and of chained
/// contacts, so the kernels that take one each are launched for as many as there is room for.
LPL_HOST_DEVICE inline uint32_t busy_threads(Kernel kernel, const Workspace& work, uint32_t launched) {
    if (kernel == Kernel::look_ahead || kernel == Kernel::push_head || kernel == Kernel::hold_chain) {
        return work.tally->strained != 0 ? work.tally->chain_links : 0;
    }
    const bool by_pair = kernel == Kernel::make_contact || kernel == Kernel::count_contact ||
                         kernel == Kernel::correct_contact || kernel == Kernel::apply_corrections ||
                         kernel == Kernel::link_chain || kernel == Kernel::report_contact;
    return by_pair && work.tally->pairs < launched ? static_cast<uint32_t>(work.tally->pairs) : launched;
}

/// The GPU's kernels call it with a constant, which leaves each with its own code alone.
[[gnu::always_inline]] LPL_HOST_DEVICE inline void run_thread(Kernel kernel, const Workspace& work,
                                                              uint32_t index) {
    // clang-format off
    switch (kernel) {
    case Kernel::apply_update:         return thread::apply_update(work, index);
    case Kernel::flag_role:            return thread::flag_role(work, index);
    case Kernel::list_role:            return thread::list_role(work, index);
    case Kernel::meet_level:           return thread::meet_level(work, index);
    case Kernel::choose_bucket:        return thread::choose_bucket(work, index);
    case Kernel::enter_in_grid:        return thread::enter_in_grid(work, index);
    case Kernel::find_pairs:           return thread::find_pairs(work, index);
    case Kernel::count_neighbours:     return thread::count_neighbours(work, index);
    case Kernel::find_uncrowded_pairs: return thread::find_uncrowded_pairs(work, index);
    case Kernel::start_body:           return thread::start_body(work, index);
    case Kernel::make_contact:         return thread::make_contact(work, index);
    case Kernel::stop_or_drift:        return thread::stop_or_drift(work, index);
    case Kernel::count_contact:        return thread::count_contact(work, index);
    case Kernel::correct_contact:      return thread::correct_contact(work, index);
    case Kernel::apply_corrections:    return thread::apply_corrections(work, index);
    case Kernel::link_chain:           return thread::link_chain(work, index);
    case Kernel::look_ahead:           return thread::look_ahead(work, index);
    case Kernel::push_head:            return thread::push_head(work, index);
    case Kernel::hold_chain:           return thread::hold_chain(work, index);
    case Kernel::climb_stack:          return thread::climb_stack(work, index);
    case Kernel::finish_body:          return thread::finish_body(work, index);
    case Kernel::report_contact:       return thread::report_contact(work, index);
    case Kernel::commit_body:          return thread::commit_body(work, index);
    }
    // clang-format on
}

} // namespace lpl::gpu
