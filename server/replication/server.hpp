#pragma once

#include "core/error.hpp"
#include "core/ids.hpp"
#include "replication/settings.hpp"
#include "session/counters.hpp"
#include "session/settings.hpp"
#include "sim/rollback_settings.hpp"

#include <functional>
#include <memory>
#include <span>
#include <string>

namespace lpl {

class Clock;
class Sessions;
class Simulation;
class Transport;
struct Effect;
struct Frame;
struct StorageHooks;

struct ServerSettings {
    /// How often the caller runs tick(). It must be the simulation's rate.
    uint32_t tick_rate = 60;
    SessionSettings session;
    ReplicationSettings replication;
    RollbackSettings rollback;
};

/// Where plugins take part in a tick, outside the step. Any may be empty.
struct ServerHooks {
    /// Gives 0, or the reason for which the client is denied.
    std::function<uint16_t(PlayerId player, bool spectator, std::span<const uint8_t> user_data)> admit;
    /// Just before the step.
    std::function<void(Frame& frame)> add_to_frame;
    /// Sees each effect once its tick is durable, or with no store final. The server itself carries out
    /// messages and kicks.
    std::function<void(const Effect& effect, std::span<const uint8_t> bytes)> release;
    /// After all has been sent, and also while paused.
    std::function<void()> after_tick;
};

struct ServerCounters {
    SessionCounters session;
    ReplicationCounters replication;
    TimelineCounters timeline;
    uint64_t refused_joins = 0; ///< The world had no room for the avatar.
    /// Time that the last tick spent outside the simulation's systems.
    uint64_t last_receive_ns = 0;
    uint64_t last_send_ns = 0;
    uint64_t last_after_tick_ns = 0;
    /// By stopwatch_ns(). The store's work between ticks lies between the two.
    uint64_t last_send_began_ns = 0;
    uint64_t last_send_ended_ns = 0;
};

/// A whole tick: receive, sessions, frame, step, replication, send. The daemon runs it over the host's clock
/// and sockets, and tests over simulated ones. Use it from the thread that opened the transport.
class Server {
public:
    /// Adds the system "replication" to the simulation, which must not step once the server is gone. All
    /// three references must outlive the server. Whoever the state has as connected leaves in the first tick.
    [[nodiscard]] static Result<std::unique_ptr<Server>> create(const ServerSettings& settings, Clock& clock,
                                                                Transport& transport, Simulation& simulation);
    ~Server();

    void set_hooks(ServerHooks hooks);
    void set_storage(StorageHooks hooks);
    /// Has the server show a recording: it admits only spectators, and calls this in place of each step. That
    /// may take the simulation anywhere, since clients are told ticks of the server's own.
    void set_playback(std::function<void(bool paused)> play);

    /// Never sleeps: the caller keeps the rate.
    void tick();
    /// While paused, tick() only keeps the connections: no system runs, no snapshot is sent, and the tick
    /// number stands still. Joins, leaves and messages wait for the first tick after the pause; inputs are
    /// dropped.
    void set_paused(bool paused);
    [[nodiscard]] bool paused() const;
    /// Queues a message for a player or a spectator. Call it between ticks. Theirs arrive in the frame.
    [[nodiscard]] SendResult send_message(PlayerId player, bool reliable, std::span<const uint8_t> bytes);

    // These are for between ticks too.
    [[nodiscard]] Sessions& sessions();
    /// For an operator's changes to the simulation. They wait out a pause. Null for a recording.
    [[nodiscard]] Frame* next_frame();
    /// See Replicator::set_thinned().
    void thin_snapshots(bool thinned);
    /// What ReplicationCounters::field_bits counts.
    [[nodiscard]] std::vector<std::string> field_names() const;

    /// Makes every tick so far final, calls `wait` to make them durable, and releases their effects.
    void settle(const std::function<void()>& wait);
    /// Tells every client that the server is stopping, and admits no more.
    void shut_down();

    [[nodiscard]] ServerCounters counters() const;
    /// What is kept for each client, summed over them. It takes time in proportion to their number.
    [[nodiscard]] size_t session_memory_bytes() const;

private:
    struct Parts;
    explicit Server(std::unique_ptr<Parts> parts);
    void receive();
    void refuse_unplaced(bool after_rollback);
    void watch_cameras();
    void release(Tick last);
    void play();

    std::unique_ptr<Parts> parts_;
};

} // namespace lpl
