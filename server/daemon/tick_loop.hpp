#pragma once

#include "daemon/metrics.hpp"
#include "daemon/reporter.hpp"
#include "daemon/settings.hpp"
#include "daemon/tick_pacer.hpp"

#include <memory>

namespace lpl {

class Recorder;

/// Runs a server at its rate and keeps its readings. A steady tick allocates nothing here, and waits for
/// nothing but the clock.
class TickLoop {
public:
    /// All must outlive the loop.
    struct Parts {
        Clock& clock;
        Transport& transport;
        const Simulation& simulation;
        Server& server;
        Log& log;
        const Plugins* plugins = nullptr;
        const Recorder* recorder = nullptr;
    };

    TickLoop(const Settings& settings, Parts parts, bool status_line);

    /// Sleeps until a tick is due and runs it. It may return early, having run none.
    void advance();
    /// See Server::set_paused(). The loop keeps its rate, since the sockets still need reading.
    void set_paused(bool paused);
    [[nodiscard]] bool paused() const { return parts_.server.paused(); }
    /// Tells the clients that the server is stopping, and logs what has yet to be summarised.
    void finish();

    [[nodiscard]] const Readings& readings() const { return readings_; }
    /// It must not be collected once the simulation is gone.
    [[nodiscard]] const std::shared_ptr<Metrics>& metrics() const { return metrics_; }

private:
    /// Before read_counters(), since it looks for what has changed.
    void record_backend(const BackendStatus& now);
    void read_counters();
    /// Until the next tick is due.
    void push_output();
    void record_tick(uint64_t work_ns);

    Parts parts_;
    TickPacer pacer_;
    Readings readings_;
    std::shared_ptr<Metrics> metrics_;
    Reporter reporter_;
};

} // namespace lpl
