#pragma once

#include "daemon/admin/socket.hpp"
#include "daemon/run/engine.hpp"
#include "daemon/run/sources/playback_options.hpp"
#include "daemon/telemetry/log.hpp"
#include "sim/simulation.hpp"
#include "tick/driver.hpp"

namespace lpl {

class Clock;
class Recorder;
struct MetricValues;

/// What a daemon serves: a live world, a part of one, or a recording. It opens and closes that, and answers
/// for it to the operator. It has no part in a tick, which is its driver's job.
class WorldSource {
public:
    /// All must outlive the source.
    struct Host {
        WorkerPool& pool;
        Clock& clock;
        Log& log;
        /// For long work at the start. It fails when the daemon is told to stop.
        Progress progress;

        [[nodiscard]] StoreLog store_log() const {
            return {[&to = log](const std::string& line) { to.info("{}", line); },
                    [&to = log](const std::string& line) { to.warning("{}", line); }};
        }
    };

    struct Summary {
        uint64_t entities;
        uint64_t hash;
    };

    virtual ~WorldSource() = default;

    [[nodiscard]] virtual Engine& engine() = 0;
    /// For the log, such as "scene crowd".
    [[nodiscard]] virtual std::string describe() const = 0;
    /// Null if nothing is saved.
    [[nodiscard]] virtual const Recorder* recorder() const { return nullptr; }

    /// For Server::create(). The source keeps a pointer to the driver, so all that follows may be called only
    /// while the server lives.
    [[nodiscard]] virtual std::unique_ptr<TickDriver> make_driver(const TickContext& context) = 0;

    /// The count and the hash of the entities that this daemon owns.
    [[nodiscard]] virtual Summary summarise() {
        Simulation& simulation = *engine().simulation;
        const SimulationCounters now = simulation.counters();
        return {now.entities + now.paged_entities, simulation.hash()};
    }
    /// After each tick.
    virtual void add_metric_values(MetricValues& /*metric_values*/) const {}
    /// The `ctl` commands that only this kind of source has.
    [[nodiscard]] virtual AdminCommands commands() = 0;
    virtual void add_status(Report& report) const = 0;
    /// Set once the daemon is to stop, with the error if that is why.
    [[nodiscard]] virtual std::optional<Result<>> ended() const = 0;

    /// After the last tick, once the clients have been told.
    [[nodiscard]] virtual Result<> finish() { return {}; }
};

using OpenedSource = Result<std::unique_ptr<WorldSource>>;

/// The world in `storage.dir`, or else a new one from the scene.
[[nodiscard]] OpenedSource open_live_world(LoadedSettings& loaded, const WorldSource::Host& host);

/// For `check`: fails where opening the world would for a reason that only trying shows, and writes nothing.
/// The settings must have passed preflight(), and lose the scene that it read.
[[nodiscard]] Result<> rehearse_world(LoadedSettings& loaded);

/// A node's shard of the world in `mesh.postgres`. If there is no world yet, it stores the one that
/// open_live_world() would give.
[[nodiscard]] OpenedSource open_mesh_world(LoadedSettings& loaded, const WorldSource::Host& host);
/// `loaded` must be under the rules of the first tick that is played.
[[nodiscard]] OpenedSource open_playback(const LoadedSettings& loaded, const WorldSource::Host& host,
                                         Store& store, const Extent& extent, const PlaybackOptions& options);

} // namespace lpl
