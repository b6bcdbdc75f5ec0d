#pragma once

#include "core/error.hpp"
#include "core/function_ref.hpp"
#include "core/ids.hpp"
#include "replication/settings.hpp"
#include "session/counters.hpp"
#include "session/settings.hpp"
#include "sim/hold.hpp"
#include "sim/rollback_settings.hpp"

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

namespace lpl {

class Clock;
class Session;
class Sessions;
class Simulation;
class Transport;
class Effects;
struct Effect;
struct Frame;
struct PlayerLookup;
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
    /// Just before the step, and never on a mesh.
    std::function<void(Frame& frame)> add_to_frame;
    /// Sees each effect once its tick is final, and a reliable message or a kick once it is durable too. The
    /// server itself carries out messages and kicks.
    std::function<void(const Effect& effect, std::span<const uint8_t> bytes)> release;
    /// After all has been sent, and also while paused.
    std::function<void()> after_tick;
};

/// How a node of a mesh takes part in its server's ticks.
class Lockstep {
public:
    enum class State : uint8_t {
        moving,  ///< The latest round ended in a step.
        held,    ///< It did not, or the node takes part in none.
        waiting, ///< The node has sent its frame, and waits for the others'.
    };
    using Sink = FunctionRef<void(Tick tick, const Effect& effect, std::span<const uint8_t> bytes)>;

    virtual ~Lockstep() = default;

    [[nodiscard]] virtual State state() const = 0;
    /// Begins or goes on with a round. Gives all nodes' frames as one if there is to be a step, and then has
    /// taken from `own` what is in that.
    [[nodiscard]] virtual Frame* exchange(Frame& own, bool paused) = 0;
    /// Of the latest exchange().
    [[nodiscard]] virtual uint64_t waited_ns() const = 0;
    /// Where the node's own spawns start in that frame.
    [[nodiscard]] virtual size_t first_own_spawn() const = 0;
    /// What clients' ticks are ahead of the world's, since theirs must not go back after a failure.
    [[nodiscard]] virtual Tick tick_offset() const = 0;
    /// After each exchange() and its step. The sink gets clients' ticks.
    virtual void release(Sink sink) = 0;
    /// All nodes' reliable messages and kicks that have yet to be released. No node steps while they are
    /// full.
    [[nodiscard]] virtual const Effects& shared_effects() const = 0;
};

struct ServerCounters {
    SessionCounters session;
    ReplicationCounters replication;
    LevelStreamCounters level;
    TimelineCounters timeline;
    uint64_t refused_joins = 0; ///< The world had no room for the avatar.
    /// As of the end of the last tick.
    Hold hold = Hold::none;
    /// How many have begun, by their reason.
    std::array<uint64_t, hold_names.size()> holds{};
    /// Of reliable messages and kicks whose ticks are not yet durable.
    uint64_t unsaved_message_bytes = 0;
    /// False if the last tick was paused or held, or waited for another node in vain.
    bool stepped = false;
    /// Time that the last tick spent outside the simulation's systems.
    uint64_t last_receive_ns = 0;
    uint64_t last_exchange_ns = 0;
    uint64_t last_wait_ns = 0; ///< For other nodes, which is no work.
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

    /// Makes it a node of a mesh. Rollback must be off.
    void set_lockstep(Lockstep& lockstep);
    /// Null unless it is one.
    [[nodiscard]] const Lockstep* lockstep() const;
    /// See Replicator::fresh_view().
    [[nodiscard]] std::optional<std::vector<EntityId>> fresh_view(const Session& session) const;

    /// Never sleeps: the caller keeps the rate. A node waits a short while for the others. While
    /// ServerCounters::hold is set, it acts as if paused.
    void tick();
    /// While paused, tick() only keeps the connections: no system runs, no snapshot is sent, and the tick
    /// number stands still. Joins, leaves and messages wait for the first tick after the pause; inputs are
    /// dropped.
    void set_paused(bool paused);
    [[nodiscard]] bool paused() const;

    // These are for between ticks too.
    [[nodiscard]] Sessions& sessions();
    /// For an operator's changes to the simulation. They wait out a pause. Null for a recording.
    [[nodiscard]] Frame* next_frame();
    /// See Timeline::look_up().
    [[nodiscard]] PlayerLookup look_up(PlayerId player);
    /// See Replicator::set_thinned().
    void thin_snapshots(bool thinned);
    /// What ReplicationCounters::field_bits counts.
    [[nodiscard]] std::vector<std::string> field_names() const;

    /// Makes every tick so far final, calls `wait` to make them durable, and releases the effects that may
    /// go.
    void settle(const std::function<void()>& wait);
    /// Tells every client that the server is stopping, and admits no more.
    void shut_down();

    [[nodiscard]] ServerCounters counters() const;
    /// What is kept for each client, summed over them. It takes time in proportion to their number.
    [[nodiscard]] size_t session_memory_bytes() const;

private:
    struct Parts;
    explicit Server(std::unique_ptr<Parts> parts);
    void receive(Tick tick, bool with_messages);
    void hold_back_joins();
    void refuse_unplaced(Frame& frame, bool after_rollback);
    void carry_out(Tick tick, const Effect& effect, std::span<const uint8_t> bytes);
    void tick_in_lockstep();
    void watch_cameras();
    void tick_alone();
    void release(Tick final_tick, Tick durable_tick);
    void note_hold(Hold hold, const Effects& waiting);
    void play();

    std::unique_ptr<Parts> parts_;
};

} // namespace lpl
