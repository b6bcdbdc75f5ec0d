#pragma once

#include "physics/backend_status.hpp"
#include "physics/chain_solver.hpp"
#include "physics/pairs.hpp"
#include "physics/stages/body_stages.hpp"
#include "world/resting_search.hpp"
#include "world/world.hpp"

namespace lpl {

class LevelWalk;
class StaticBoxes;

/// What rests near the rows of one chunk, for a back end that has looked for all of them at once.
struct NearRows {
    /// By row. Null if nothing rests anywhere but what `statics` has.
    const RestingIndex::Search* search = nullptr;
    /// If set, `search` has left out the upright static boxes, and the next two say by row which are near.
    const StaticBoxes* statics = nullptr;
    const uint32_t* static_hits = nullptr;
    const uint32_t* static_walls = nullptr;
    LevelWalk* level_walk = nullptr;
};

/// Takes a set of bodies through a whole tick, from the current buffers to the next. The set must hold every
/// pair of each of its bodies. The result is then the same however the world is cut into such sets.
class alignas(64) Solver {
public:
    Solver(World& world, const StepParams& params, unsigned worker, uint32_t max_touches)
        : world_(world), params_(params), worker_(worker), touches_(max_touches) {}

    /// The pairs are indices into `entities`. Without `near`, the solver looks for obstacles itself. Where
    /// the world has anything slanted, the rows must have been through move_through_level().
    void solve(std::span<const EntityRow> entities, std::span<const Pair> pairs,
               const NearRows* near = nullptr);

    /// The counts and touches build up over calls of solve(), until their reader resets them.
    [[nodiscard]] StepCounts& counts() { return counts_; }
    [[nodiscard]] TouchSet& touches() { return touches_; }

    [[nodiscard]] size_t memory_bytes() const;

private:
    /// Where the stages put what they find.
    struct Out {
        Solver* solver;

        void wake(uint32_t slot) const { solver->world_.wake(solver->worker_, slot); }
        void touch(const Touch& touch) const { solver->touches_.add(touch); }
    };

    struct PendingRecheck {
        uint32_t body;
        Recheck recheck;
        ObstacleQuery query;
    };

    /// The two states that a contact works on.
    struct Sides {
        AxisState* low;
        AxisState* high;
    };

    /// A body's place in the graph of contacts on y.
    struct Stacking {
        uint32_t first_above;
        uint32_t waiting_below;
        uint32_t level;
    };

    template <bool slanted>
    void start(std::span<const EntityRow> entities, const NearRows* near);
    void wall_in(uint32_t index, uint32_t row, const ObstacleQuery& query, const NearRows* near);
    void conclude(std::span<const EntityRow> entities, LevelWalk* level_walk);
    [[nodiscard]] std::span<const Pair> thin_out(std::span<const Pair> pairs);
    void make_contacts(std::span<const Pair> pairs);
    void stop_at_impacts();
    void iterate();
    void stack();
    void store(std::span<const EntityRow> entities);

    World& world_;
    const StepParams& params_;
    unsigned worker_;
    StepCounts counts_;
    TouchSet touches_;
    bool any_reports_ = false;

    Scratch<SolverBody> bodies_;
    Scratch<Contact> contacts_;
    Scratch<AxisState*> changed_axes_;
    Scratch<Sides> sides_;
    Scratch<uint32_t> neighbours_;
    Scratch<Pair> kept_pairs_;
    Scratch<uint32_t> drifting_;
    ChainSolver chains_;
    Scratch<Stacking> stacking_;
    Scratch<uint32_t> next_above_;
    Scratch<uint32_t> ready_;
    Scratch<PendingRecheck> rechecks_;
    /// By body, or empty in a world with nothing slanted.
    Scratch<LevelStep> level_steps_;
};

} // namespace lpl
