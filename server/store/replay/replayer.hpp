#pragma once

#include "sim/frame.hpp"
#include "store/records/archive.hpp"

namespace lpl {

/// Makes an empty world that steps by these rules, and keeps alive whatever that takes.
using SimulationMaker = std::function<Result<std::shared_ptr<Simulation>>(const Rules& rules)>;

/// Resimulates the ticks of a store or a recording.
class Replayer {
public:
    struct Step {
        /// The journal has a gap there, and the next checkpoint has been loaded.
        bool jumped = false;
        /// What the store says the hash of this tick was, if it does.
        std::optional<uint64_t> recorded_hash;
    };

    /// The store must outlive it.
    Replayer(Store& store, Extent extent, SimulationMaker make);

    [[nodiscard]] const Extent& extent() const { return extent_; }
    /// The simulation is replaced where the rules change, and is null until the first load and after one that
    /// failed.
    [[nodiscard]] const std::shared_ptr<Simulation>& simulation() const { return simulation_; }
    [[nodiscard]] const Rules& rules() const { return rules_; }
    [[nodiscard]] bool at_end() const;
    [[nodiscard]] bool at_checkpoint() const;

    /// Takes the state of a checkpoint.
    [[nodiscard]] Result<> load(Tick checkpoint);
    /// Loads the last checkpoint before the tick, unless the state is already nearer, and steps from there. A
    /// hash that differs on the way is an error.
    [[nodiscard]] Result<> seek(Tick tick, const Progress& progress = no_progress);
    /// Makes the next tick, which there must be. The tick's effects happened in the original run, so they are
    /// dropped unless `keep_effects` is set.
    [[nodiscard]] Result<Step> step(bool keep_effects = false);

private:
    Store& store_;
    Extent extent_;
    SimulationMaker make_;
    JournalReader journal_;
    std::shared_ptr<Simulation> simulation_;
    Rules rules_;
    Tick rules_tick_ = 0;
    Frame frame_;
};

[[nodiscard]] Error hash_differs(Tick tick, uint64_t replayed, uint64_t recorded);

} // namespace lpl
