#pragma once

#include "sim/simulation.hpp"
#include "store/recorder.hpp"
#include "tick/timeline.hpp"

namespace lpl::bench {

/// A world in a store in the temporary folder, with the daemon's threads but its time counted in ticks.
class KeptWorld {
public:
    KeptWorld(SimulationSettings settings, StorageSettings storage, WorkerPool& pool);
    KeptWorld(const KeptWorld&) = delete;
    KeptWorld& operator=(const KeptWorld&) = delete;
    ~KeptWorld();

    [[nodiscard]] Result<> create(Scene scene);
    /// As a daemon starts.
    [[nodiscard]] Result<> load();
    /// As in a crash.
    void close();

    void step(Frame& frame);

    [[nodiscard]] Simulation& simulation() { return *simulation_; }
    [[nodiscard]] Recorder& recorder() { return *recorder_; }
    [[nodiscard]] Timeline& timeline() { return *timeline_; }

private:
    SimulationSettings settings_;
    StorageSettings storage_;
    WorkerPool& pool_;
    Rules rules_;
    SimulatedClock clock_;
    std::unique_ptr<Store> store_;
    std::shared_ptr<Simulation> simulation_;
    std::unique_ptr<Recorder> recorder_;
    std::optional<Timeline> timeline_;
};

} // namespace lpl::bench
