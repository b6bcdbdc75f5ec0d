#pragma once

#include "core/error.hpp"
#include "sim/frame.hpp"
#include "sim/state/saved_state.hpp"

#include <set>

namespace lpl {

/// The players who have left. The ones in memory are spread over many sections, so that one player's leaving
/// does not have all the others saved again. Of the players in a store the state has only the count and the
/// hash: a frame that needs such a player brings the record along. Nothing but erase() loses a player.
class OfflinePlayers {
public:
    /// What the store's records must add up to. It is for checks and metrics, and decides no join.
    struct Ledger {
        uint64_t count = 0;
        uint64_t hash = 0;
        /// Records that were deleted or counted unread. With any, the sum of the hashes cannot be checked.
        uint64_t unread = 0;
    };

    struct Refusal {
        PlayerId player;
        Error cause;
    };

    void keep(OfflinePlayer player);
    /// Null unless the player is in memory.
    [[nodiscard]] const OfflinePlayer* find(PlayerId player) const;
    /// For a player in memory who comes back or is deleted.
    void erase(PlayerId player);

    /// Moves a player from memory to the store. It does nothing unless the player is in memory.
    void move_out(PlayerId player);
    /// Moves a player from the store to memory, unless the player is there already. See Frame::player_ins.
    void move_in(const OfflinePlayer& player);
    void refuse(PlayerId player, Error cause);

    /// What the store must do for the latest tick: write these records, and drop those that have no avatar.
    [[nodiscard]] const std::vector<OfflinePlayer>& moves() const { return moves_; }
    /// The joins of the latest tick whose avatars could not be read.
    [[nodiscard]] std::span<const Refusal> refusals() const { return refusals_; }
    void forget_latest_tick();

    /// The players in memory, by the tick in which they left.
    [[nodiscard]] const std::set<std::pair<Tick, PlayerId>>& by_age() const { return by_age_; }
    [[nodiscard]] const Ledger& stored() const { return stored_; }
    /// All offline players, in memory and in the store.
    [[nodiscard]] uint64_t count() const { return by_age_.size() + stored_.count; }
    [[nodiscard]] uint64_t refused_joins() const { return refused_joins_; }

    void save(size_t part, ByteWriter& out) const;
    void restore(size_t part, ByteReader& in);
    void restore(const Ledger& stored) { stored_ = stored; }
    [[nodiscard]] uint64_t hash(size_t part) const { return hashes_[part]; }
    /// The sum of hash_of() over all offline players, so that a move to or from the store does not show in
    /// it.
    [[nodiscard]] uint64_t hash() const;
    [[nodiscard]] static uint64_t hash_of(const OfflinePlayer& player);

private:
    struct Entry {
        OfflinePlayer player;
        uint64_t hash = 0;
    };

    std::array<std::map<PlayerId, Entry>, offline_player_sections> parts_;
    std::array<uint64_t, offline_player_sections> hashes_{};
    std::set<std::pair<Tick, PlayerId>> by_age_;
    Ledger stored_;
    std::vector<OfflinePlayer> moves_;
    std::vector<Refusal> refusals_;
    uint64_t refused_joins_ = 0;
};

} // namespace lpl
