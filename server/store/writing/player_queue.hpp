#pragma once

#include "sim/frame.hpp"
#include "sim/players/player_lookup.hpp"
#include "store/store.hpp"

#include <map>
#include <mutex>

namespace lpl {

/// Offline players on their way between the tick's thread and the store's. A fetch sees every move that was
/// added before it, written or not.
class PlayerQueue {
public:
    struct Fetch {
        OfflinePlayer player;
        /// Tells this fetch from an earlier fetch of the same player.
        uint64_t serial = 0;
        PlayerLookup::State state = PlayerLookup::State::waiting;
        Error error{};
    };

    // These four are for the tick's thread.

    /// Adds the moves of a final tick, before that tick's frame is handed to the writer.
    void add(Tick tick, std::span<const OfflinePlayer> moves);
    void ask(PlayerId player, uint64_t serial);
    [[nodiscard]] std::vector<Fetch> take_answers();
    /// Moves that are in memory only.
    [[nodiscard]] size_t backlog() const;

    // The rest is for the store's thread.

    /// Takes the moves, and answers the fetches. Call it after taking frames or a checkpoint to write, and it
    /// has all the moves of their ticks.
    void serve(Store& store);
    /// These records must be on the disk no later than the frames and checkpoints that were taken before.
    [[nodiscard]] std::span<const Record> unwritten() const { return unwritten_; }
    void note_written();

private:
    void answer(Store& store, Fetch& fetch) const;

    mutable std::mutex mutex_;
    std::vector<std::pair<Tick, OfflinePlayer>> moves_;
    std::vector<Fetch> asked_;
    std::vector<Fetch> answered_;
    size_t backlog_ = 0;

    // The store's thread's own.
    std::vector<Record> unwritten_;
    /// The index in `unwritten_` of each player's latest record.
    std::map<PlayerId, size_t> latest_;
};

} // namespace lpl
