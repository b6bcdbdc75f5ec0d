#pragma once

#include "session/sessions.hpp"
#include "sim/game/effects.hpp"

namespace lpl {

class Simulation;

/// Carries a game's messages and kicks to the sessions that they are for.
class MessageRouter {
public:
    MessageRouter(Sessions& sessions, const Simulation& simulation, uint32_t view_radius_m);

    /// Call it before each run of deliver(), since sessions come, go and move.
    void begin() { listed_ = false; }
    /// Ignores any other kind of effect. A message passes over connections that began after its tick.
    void deliver(Tick tick, const Effect& effect, std::span<const uint8_t> bytes);

private:
    struct Listener {
        PlayerId player;
        WideVec3 place;
    };

    void list_listeners();
    void add_recipient(PlayerId player, Tick tick);

    Sessions& sessions_;
    const Simulation& simulation_;
    int64_t view_radius_;
    bool listed_ = false;
    Scratch<Listener> listeners_;
    Scratch<PlayerId> recipients_;
};

} // namespace lpl
