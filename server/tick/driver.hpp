#pragma once

#include "core/error.hpp"
#include "core/function_ref.hpp"
#include "core/ids.hpp"
#include "sim/players/player_lookup.hpp"
#include "tick/counters.hpp"
#include "tick/settings.hpp"

#include <functional>
#include <optional>
#include <span>

namespace lpl {

class Clock;
class FrameBuilder;
class Replicator;
class Sessions;
class Simulation;
struct Effect;
struct Frame;

/// Where plugins take part in a tick, outside the step. Any may be empty.
struct ServerHooks {
    /// Gives 0, or the reason for which the client is denied.
    std::function<uint16_t(PlayerId player, bool spectator, std::span<const uint8_t> user_data)> admit;
    /// Just before the step. Only the live driver calls it: a recording takes no input, and every node of a
    /// mesh would bring the same local player.
    std::function<void(Frame& frame)> add_to_frame;
    /// Sees each effect once its tick is final, and a reliable message or a kick once it is durable too. The
    /// server itself carries out messages and kicks.
    std::function<void(const Effect& effect, std::span<const uint8_t> bytes)> release;
    /// After all has been sent, and also while paused.
    std::function<void()> after_tick;
};

/// What a server lends to its driver. All of it outlives the driver.
struct TickContext {
    const ServerSettings& settings;
    const Clock& clock;
    Simulation& simulation;
    Sessions& sessions;
    Replicator& replicator;
    FrameBuilder& frames;
    const ServerHooks& hooks;
    ServerCounters& counters;
};

/// The part of a tick that depends on where the next state comes from: this server's own clients
/// (LiveDriver), a recording (PlaybackDriver), or the clients of all nodes (MeshDriver).
class TickDriver {
public:
    struct Advance {
        bool stepped = false;
        /// The number by which clients know the state that is to be replicated, or nothing if they get no
        /// snapshot. It never goes back, even where the simulation's tick does.
        std::optional<Tick> client_tick{};
    };
    using EffectSink =
        FunctionRef<void(Tick client_tick, const Effect& effect, std::span<const uint8_t> bytes)>;

    TickDriver() = default;
    TickDriver(const TickDriver&) = delete;
    TickDriver& operator=(const TickDriver&) = delete;
    virtual ~TickDriver() = default;

    // Server::tick() calls these five in this order.

    /// Reads the clients' packets, into the next frame if there is to be one.
    virtual void receive() = 0;
    /// Takes the simulation to its next state, unless it must stand still.
    [[nodiscard]] virtual Advance advance() = 0;
    /// Gives the store its turn. The snapshots have left by then, so a checkpoint does not delay them.
    virtual void persist() {}
    /// Hands over the effects that can no longer be undone.
    virtual void release(EffectSink sink) = 0;
    virtual void end_tick(uint64_t /*duration_ns*/) {}

    // The rest is for between ticks.

    /// See Server::set_paused().
    virtual void set_paused(bool pause) { paused_ = pause; }
    [[nodiscard]] bool paused() const { return paused_; }
    /// Starts to bring the world to a state in which the server can stop with no loss.
    virtual void settle() {}
    /// After settle(): whether that takes more ticks.
    [[nodiscard]] virtual bool is_settling() const { return false; }

    /// Whether nothing from outside can change the world. Only spectators are admitted then.
    [[nodiscard]] virtual bool is_read_only() const { return false; }
    /// Whether other servers wait for this one in each tick, so that ticks must keep to the wall clock.
    [[nodiscard]] virtual bool has_peers() const { return false; }
    /// Fails, with the reason, if an operator's edit cannot go into the next frame now.
    [[nodiscard]] virtual Result<> check_editable() const { return {}; }
    /// Right after a step: the entity that came of this index of the server's own Frame::spawns, or `none`
    /// if the world refused it.
    [[nodiscard]] virtual Result<EntityId> spawned(size_t index) const = 0;
    /// See Timeline::look_up().
    [[nodiscard]] virtual PlayerLookup look_up(PlayerId /*player*/) { return {}; }

private:
    bool paused_ = false;
};

} // namespace lpl
