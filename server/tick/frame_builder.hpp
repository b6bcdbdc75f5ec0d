#pragma once

#include "core/function_ref.hpp"
#include "sim/frame.hpp"
#include "sim/players/player_lookup.hpp"

#include <set>

namespace lpl {

class Sessions;
class Simulation;

/// Fills the next frame from this server's sessions, and turns away the players whom the world cannot take.
class FrameBuilder {
public:
    using LookUp = FunctionRef<PlayerLookup(PlayerId player)>;

    FrameBuilder(Sessions& sessions, const Simulation& simulation, size_t max_sessions);

    /// Whoever steps with it clears it afterwards. Until then it keeps all but its inputs from tick to tick.
    [[nodiscard]] Frame& frame() { return frame_; }

    /// Reads the transport, and replaces the frame's inputs with those for this tick. Call it also when no
    /// step follows, since it keeps the connections alive.
    void read_inputs(Tick client_tick);
    /// Adds the joins, leaves, connections and messages that have gathered. Call it after read_inputs(), and
    /// only if a step is to follow. Until `look_up` allows a join, the game hears nothing of that player.
    void take_events(LookUp look_up);
    /// After a step: ends the session of a player who should have an avatar and has none. True if so.
    bool refuse_if_unplaced(PlayerId player);

    /// Joins that were refused for lack of room in the world.
    [[nodiscard]] uint64_t refused_joins() const { return refused_joins_; }

private:
    void take_joins_and_leaves(LookUp look_up);

    Sessions& sessions_;
    const Simulation& simulation_;
    Frame frame_;
    /// Players who have a session, and whose joins wait for the store. They are sorted.
    std::vector<PlayerId> held_joins_;
    /// Within take_events(): players whose joins have waited or been refused. The game has not met them, and
    /// so gets none of the messages that their ended sessions leave behind.
    std::set<PlayerId> unmet_;
    uint64_t refused_joins_ = 0;
};

} // namespace lpl
