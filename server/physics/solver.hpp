#pragma once

#include "physics/backend_status.hpp"
#include "physics/body_stages.hpp"
#include "physics/pairs.hpp"
#include "world/resting_search.hpp"
#include "world/world.hpp"

namespace lpl {

/// Takes a set of bodies through a whole tick, from the current buffers to the next. The set must hold every
/// pair of each of its bodies. The result is then the same however the world is cut into such sets.
class alignas(64) Solver {
public:
    Solver(World& world, const StepParams& params, unsigned worker, uint32_t max_touches)
        : world_(world), params_(params), worker_(worker), touches_(max_touches) {}

    /// The pairs are indices into `entities`. If those are all in one chunk, `near` may hold, by row, what
    /// rests near them; otherwise the solver looks for itself.
    void solve(std::span<const EntityRow> entities, std::span<const Pair> pairs,
               const RestingIndex::Search* near = nullptr);

    /// These build up over calls of solve(), until their reader resets them.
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

    struct PendingLook {
        uint32_t body;
        SecondLook look;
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

    void start(std::span<const EntityRow> entities, const RestingIndex::Search* near);
    void wall_in(uint32_t index, const Seeker& seeker, const RestingIndex::Search* near, uint32_t first_hit);
    [[nodiscard]] std::span<const Pair> thin_out(std::span<const Pair> pairs);
    void make_contacts(std::span<const Pair> pairs);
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
    Scratch<Stacking> stacking_;
    Scratch<uint32_t> next_above_;
    Scratch<uint32_t> ready_;
    Scratch<PendingLook> second_looks_;
};

} // namespace lpl
