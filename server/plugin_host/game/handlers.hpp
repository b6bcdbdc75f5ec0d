#pragma once

#include "plugin_host/game/call.hpp"

namespace lpl {

/// Hands a tick's events to a plugin's handlers, in an order that does not depend on when they arrived.
///
/// Each of the `on_` functions calls the handler of the pass's plugin, which must exist, for each event.
class Handlers {
public:
    /// Call it before the frame is applied.
    void prepare(const Simulation& simulation);
    [[nodiscard]] bool anyone_goes() const { return !leaves_.empty() || !disconnections_.empty(); }

    /// The messages of the players who leave or disconnect in this tick.
    void on_parting_message(Pass& pass) const { deliver_messages(pass, true); }
    void on_disconnect(Pass& pass) const;
    void on_leave(Pass& pass) const;
    void on_start(Pass& pass) const;
    void on_join(Pass& pass) const;
    void on_lost_ride(Pass& pass) const;
    void on_connect(Pass& pass) const;
    void on_input(Pass& pass) const;
    void on_message(Pass& pass) const { deliver_messages(pass, false); }
    void on_tick(Pass& pass) const;
    void on_contact(Pass& pass) const;
    void on_trigger(Pass& pass) const;
    void on_fall(Pass& pass) const;
    void on_crush(Pass& pass) const;

    /// Takes the timers of a kind that have run out, for on_timer().
    void take_timers(Simulation& simulation, uint32_t kind);
    void on_timer(Pass& pass, lpl_timer_fn* handler) const;

private:
    /// An item of the frame.
    struct Entry {
        PlayerId player;
        uint32_t index;

        friend constexpr auto operator<=>(const Entry&, const Entry&) = default;
    };

    struct HeldButtons {
        PlayerId player;
        uint32_t buttons;
    };

    using JoinHandler = decltype(lpl_handlers::join);

    [[nodiscard]] bool goes(PlayerId player) const;
    void deliver_messages(Pass& pass, bool parting) const;
    /// `connection` may be null.
    static void greet(Pass& pass, JoinHandler handler, PlayerId id, const NewConnection* connection);

    // All sorted by player.
    Scratch<PlayerId> leaves_;
    Scratch<Entry> connections_;
    Scratch<Entry> disconnections_;
    Scratch<Entry> messages_;
    /// The buttons that each player held in the tick before.
    Scratch<HeldButtons> held_;
    Scratch<Timers::Timer> due_;
};

} // namespace lpl
