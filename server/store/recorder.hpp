#pragma once

#include "core/host/clock.hpp"
#include "store/records/records.hpp"
#include "store/settings.hpp"

#include <memory>

namespace lpl {

class Simulation;
struct StorageHooks;

/// Keeps a running world in its store: the journal, checkpoints and pages. Use it from the tick's thread.
class Recorder {
public:
    /// The store must be as found() or recover() left it for this simulation. The store, the simulation and
    /// the clock must outlive the recorder.
    [[nodiscard]] static Result<std::unique_ptr<Recorder>>
    start(Store& store, Simulation& simulation, const Rules& rules, const StorageSettings& settings,
          const Clock& clock, const StoreLog& log = {});
    /// What has not been written yet is lost, as in a crash.
    ~Recorder();

    /// For the timeline that steps the simulation, which must not step once the recorder is gone.
    [[nodiscard]] StorageHooks hooks();

    /// Asks for a checkpoint soon. The checkpoint is written once StorageCounters::checkpoint_tick has
    /// reached the result.
    Tick save();
    /// Waits until the final ticks are durable, but not for long.
    [[nodiscard]] Result<> flush();
    /// Writes a last checkpoint, and waits for it. Every tick must be final.
    [[nodiscard]] Result<> finish();

    [[nodiscard]] StorageCounters counters() const;

private:
    class Parts;
    explicit Recorder(std::unique_ptr<Parts> parts);

    std::unique_ptr<Parts> parts_;
};

} // namespace lpl
