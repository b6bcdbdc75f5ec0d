#pragma once

// What the kernels work on. nvcc reads this header, so it stays C++20.

#include "core/maths/quat.hpp"
#include "physics/stages/body_stages.hpp"
#include "physics/stages/chain.hpp"
#include "proto/geometry/level.h"

namespace lpl::gpu {

inline constexpr uint32_t none = UINT32_MAX;

/// What a slot is to physics.
enum class Role : uint8_t {
    absent,   ///< Empty, or a body that nothing collides with: a child, or one in a far tier.
    awake,    ///< An active row.
    obstacle, ///< An upright fixture or a sleeper.
    rotated,  ///< A rotated fixture.
};

/// The device's copy of a slot, and what goes up when the host has changed it.
struct alignas(16) ResidentBody {
    BodyState state;
    /// The root of an attached body, which it is never in the way of.
    EntityId root;
    PackedQuat rotation;
    uint32_t slot;
    Role role;
    /// The host's two buffers may differ, so the next outcome must go down even if it changes nothing.
    bool unsettled;
};

/// A body at the end of a tick.
struct alignas(16) Outcome {
    uint32_t slot;
    uint32_t motion;
    /// The low 32 bits of the world coordinates.
    uint32_t position[3];
    int32_t velocity[3];
};

/// Cells are from 25 cm to 16 km wide, twice as wide at each level.
inline constexpr int level_count = 17;

struct GridLevels {
    /// A bit for each level that has an entry.
    uint32_t used;
    uint32_t widest[level_count];
};

struct alignas(16) GridEntry {
    int64_t min_x, min_z;
    uint32_t width_x, width_z;
    int32_t min_y, max_y;
    uint32_t layers;
    int32_t level;
};

/// The bodies of one role, sorted by the bucket of their cell. See grid.hpp.
struct Grid {
    Role role;
    uint32_t count;
    uint32_t bucket_mask;
    uint32_t* slots;
    uint32_t* buckets;
    GridEntry* entries;
    /// For each bucket its first entry, or `none`.
    uint32_t* firsts;
    GridLevels* levels;
};

/// An awake body's place among its pairs and contacts. Like the other arrays of awake bodies, it is indexed
/// by the body's place in the grid.
struct alignas(16) Node {
    uint32_t neighbours;
    uint32_t drifts;
    /// A bit for each axis whose sums are still to be applied.
    uint32_t corrected;
    /// The first of its contacts on y with bodies under it, and with bodies over it.
    uint32_t first[2];
    uint32_t waiting_below;
    uint32_t next_ready;
    uint16_t level;
    Recheck recheck;
};

/// A pair, and then its contact, whose axis is `no_axis` if it has none.
struct alignas(16) Link {
    Contact contact;
    /// The next contact under `contact.high`, and over `contact.low`.
    uint32_t next[2];
};

/// The type of CUDA's 64-bit atomics.
using Count = unsigned long long;

/// What a step counts. A list's count goes on past its room, which tells the host how much to make.
struct Tally {
    Count pairs;
    Count touches;
    Count wakes;
    Count contacts;
    Count crowded_bodies;
    Count outcomes;
    uint32_t chain_links;
    /// Flags: a chain is strained; find_pairs has given up among crowded bodies.
    uint32_t strained;
    uint32_t gave_up;
};

template <class T>
struct List {
    T* items;
    uint32_t room;
};

/// Every kernel gets this by value.
struct Workspace {
    StepParams params;
    /// By slot.
    ResidentBody* resident;
    uint32_t slot_count;
    const ResidentBody* updates;
    /// The level's slots and tiles are on the device.
    lpl_level level;
    /// By slot. Null in a world with nothing slanted.
    LevelStep* level_steps;

    Grid awake;
    Grid obstacles;
    Grid rotated;
    /// Which of the three grids the kernels that build a grid work on.
    Role building;

    /// Compaction: a 0 or 1 for each item, and the sum of those before it.
    uint32_t* flags;
    uint32_t* places;

    Node* nodes;
    /// Written only for bodies that have a pair.
    SolverBody* bodies;
    Outcome* outcomes;
    List<Link> links;
    bool first_iteration;
    /// Beside `bodies`, and with as much room as `links`.
    ChainNode* chain_nodes;
    ChainLink* chain_links;
    uint32_t chain_round;

    Tally* tally;
    List<Touch> touches;
    List<uint32_t> wakes;
    /// The outcomes that the host needs.
    Outcome* downloads;
};

LPL_HOST_DEVICE inline bool all_fits(const Tally& tally, const Workspace& work) {
    return tally.pairs <= work.links.room && tally.touches <= work.touches.room &&
           tally.wakes <= work.wakes.room && tally.gave_up == 0;
}

/// In the order of a step. kernels.hpp says what each runs.
enum class Kernel : uint8_t {
    apply_update,
    flag_role,
    list_role,
    meet_level,
    choose_bucket,
    enter_in_grid,
    find_pairs,
    count_neighbours,
    find_uncrowded_pairs,
    start_body,
    make_contact,
    stop_or_drift,
    count_contact,
    correct_contact,
    apply_corrections,
    link_chain,
    look_ahead,
    push_head,
    hold_chain,
    climb_stack,
    finish_body,
    report_contact,
    commit_body,
};

inline constexpr int kernel_count = static_cast<int>(Kernel::commit_body) + 1;

} // namespace lpl::gpu
