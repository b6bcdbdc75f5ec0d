#pragma once

#include "core/bytes.hpp"
#include "sim/game/effects.hpp"

namespace lpl {

/// Takes each step's messages and kicks to all nodes, since any of them may have the recipient's session.
class EffectExchange {
public:
    using Sink = FunctionRef<void(Tick client_tick, const Effect& effect, ByteView bytes)>;

    /// See Effects for the limit.
    explicit EffectExchange(size_t limit_bytes) : unreliable_(limit_bytes), reliable_(limit_bytes) {}

    /// For a state that the node has loaded: keeps only the reliable effects up to this tick.
    void reset(Tick last_kept);
    /// Empties the simulation's effects after a step. Log lines and measures go to the sink at once, and the
    /// rest into the next tick message.
    void collect(Effects& own, Tick tick, Tick tick_offset, Sink sink);
    /// The bytes last until the next call.
    [[nodiscard]] ByteView write();
    /// Call it for each member, this node included. False if the bytes are malformed.
    [[nodiscard]] bool read(ByteView bytes, Tick tick, Tick client_tick);

    void release_unreliable(Sink sink);
    void release_reliable(Tick durable_tick, Sink sink);
    /// All nodes' reliable messages and kicks that wait for their tick to be durable.
    [[nodiscard]] const Effects& unsaved() const { return reliable_; }

private:
    Bytes collected_;
    Bytes written_;
    // The `value` of each effect in these two is its tick as clients count it.
    Effects unreliable_;
    Effects reliable_;
};

} // namespace lpl
