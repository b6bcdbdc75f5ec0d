#pragma once

#include "tick/driver.hpp"

#include <memory>
#include <string>
#include <vector>

namespace lpl {

class MessageRouter;
class LevelStreamer;
class Tracker;
class Transport;

/// Runs one tick at a time: receive, advance, replicate, send. The daemon runs it over the host's clock and
/// sockets, and tests over simulated ones. Use it from the thread that opened the transport.
class Server {
public:
    using DriverFactory = FunctionRef<std::unique_ptr<TickDriver>(const TickContext& context)>;

    /// The clock, the transport and the simulation must outlive the server.
    [[nodiscard]] static Result<std::unique_ptr<Server>> create(const ServerSettings& settings, Clock& clock,
                                                                Transport& transport, Simulation& simulation,
                                                                DriverFactory make_driver);
    /// With a LiveDriver that has no store.
    [[nodiscard]] static Result<std::unique_ptr<Server>> create(const ServerSettings& settings, Clock& clock,
                                                                Transport& transport, Simulation& simulation);
    ~Server();

    void set_hooks(ServerHooks hooks);

    /// Never sleeps, since the caller keeps the rate, though a driver may wait a short while for its peers.
    /// While ServerCounters::hold is set, it acts as if paused.
    void tick();

    // The rest is for between ticks.

    /// While paused, tick() only keeps the connections: no system runs, and the tick number stands still.
    /// Joins, leaves and messages wait for the first tick after the pause; inputs are dropped.
    void set_paused(bool pause) { driver_->set_paused(pause); }
    [[nodiscard]] bool paused() const { return driver_->paused(); }

    [[nodiscard]] TickDriver& driver() { return *driver_; }
    [[nodiscard]] Sessions& sessions() { return *sessions_; }
    /// For an operator's changes to the simulation. They wait out a pause. Null if the world is read-only.
    [[nodiscard]] Frame* next_frame();
    /// See Timeline::look_up().
    [[nodiscard]] PlayerLookup look_up(PlayerId player) { return driver_->look_up(player); }
    /// See Replicator::set_thinned().
    void thin_snapshots(bool thinned);

    /// Has the driver settle the world before a stop, and sends the messages which that releases. The caller
    /// goes on ticking while TickDriver::is_settling().
    void settle();
    /// Tells every client that the server is stopping, and admits no more.
    void shut_down();

    [[nodiscard]] ServerCounters counters() const;
    /// What ReplicationCounters::component_bits counts.
    [[nodiscard]] std::vector<std::string> component_names() const;
    /// What is kept for each client, summed over them. It takes time in proportion to their number.
    [[nodiscard]] size_t session_memory_bytes() const;

private:
    Server(const ServerSettings& settings, const Clock& clock, Simulation& simulation,
           std::unique_ptr<Tracker> tracker, std::unique_ptr<Sessions> opened, DriverFactory make_driver);

    void replicate(Tick client_tick);
    void send();
    void send_messages_and_level();

    ServerSettings settings_;
    const Clock& clock_;
    Simulation& simulation_;
    ServerHooks hooks_;
    ServerCounters counters_;
    std::unique_ptr<Sessions> sessions_;
    std::unique_ptr<FrameBuilder> frames_;
    std::unique_ptr<Replicator> replicator_;
    std::unique_ptr<LevelStreamer> streamer_;
    std::unique_ptr<MessageRouter> message_router_;
    /// Last, since it borrows the others.
    std::unique_ptr<TickDriver> driver_;
};

} // namespace lpl
