#pragma once

#include "store/writing/writer.hpp"

#include <map>

namespace lpl {

/// Decides when offline players move to the store, and fetches them for their joins. What it decides goes
/// into frames, each record with its bytes, so a replay depends neither on the disk's timing nor on the
/// records.
class PlayerPager {
public:
    PlayerPager(const Simulation& simulation, StoreWriter& writer, const StorageSettings& settings,
                StoreLog log, bool store_has_players);

    /// Starts a fetch if one is needed. An answer is kept for some seconds, or until a frame uses it.
    [[nodiscard]] PlayerLookup look_up(PlayerId player);
    /// Adds the records that the frame's joins and deletions need, and the players who are to leave memory. A
    /// join or a deletion that look_up() does not allow is taken out, since the step would take the player
    /// for a new one.
    void add_to_frame(Frame& frame);
    /// Call it for each final tick, once the writer has that tick.
    void finalised(Tick tick);
    /// No player leaves memory while the store cannot be written.
    void set_can_write(bool can_write) { can_write_ = can_write; }
    /// Fills in the counters that concern offline players.
    void count(StorageCounters& counters) const;

private:
    struct Request {
        PlayerQueue::Fetch fetch;
        Tick answered = 0;
    };

    void take_answers();
    /// Has the frame bring the player's record, if there is one.
    void bring_in(PlayerId player, Frame& frame);
    void choose_outs(Frame& frame) const;

    const Simulation& simulation_;
    StoreWriter& writer_;
    StoreLog log_;
    uint32_t tick_rate_;
    Tick idle_ticks_;
    Tick final_tick_;
    bool can_write_ = false;
    /// While this is false, no join waits for the disk.
    bool store_has_players_;

    std::map<PlayerId, Request> requests_;
    uint64_t serial_ = 0;
    size_t on_their_way_ = 0;
    /// Players whom a tick that is not final moves out or deletes, and that tick. The store cannot answer for
    /// them yet, and a rollback may change where they are.
    std::map<PlayerId, Tick> unsettled_;
    uint64_t errors_ = 0;
};

} // namespace lpl
