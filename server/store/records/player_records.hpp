#pragma once

// An offline player is a record of their own. It holds from the tick in which the player left memory until
// the player's next record, which is empty if they came back or were deleted.
//
// A store lists records by their `tick`, so these records have the player's id there, and finding one of a
// million is one search of the index. Each has a `player_move` under its true tick, by which recovery and
// retention find it.

#include "core/function_ref.hpp"
#include "sim/frame.hpp"
#include "store/records/blob.hpp"

namespace lpl {

class BatchWriter;
class Simulation;

/// A player's id has one bit more than a record's tick, and the key takes that.
[[nodiscard]] inline RecordId player_record(PlayerId player, Tick tick) {
    const auto id = static_cast<uint64_t>(player);
    return {RecordKind::player, id >> 1, tick << 1 | (id & 1)};
}
[[nodiscard]] inline PlayerId player_of(const RecordId& id) {
    return PlayerId{id.tick << 1 | (id.key & 1)};
}
[[nodiscard]] inline Tick tick_of_player(const RecordId& id) {
    return id.key >> 1;
}

/// Appends the record for one of OfflinePlayers::moves(), and then its `player_move`. They must be written
/// together.
void add_player_records(Tick tick, const OfflinePlayer& move, std::vector<Record>& records);
[[nodiscard]] Result<OfflinePlayer> to_player(const Record& record);

/// False only if the store says that it has no record of any player.
[[nodiscard]] bool may_have_players(Store& store);
/// The record that holds after that tick, if the player has one.
[[nodiscard]] Result<std::optional<RecordId>> find_player(Store& store, PlayerId player, Tick tick);
[[nodiscard]] Result<OfflinePlayer> read_player(Store& store, const RecordId& id);
/// Visits each record that holds after that tick. Its memory does not grow with their number.
[[nodiscard]] Result<> for_each_stored_player(Store& store, Tick tick,
                                              FunctionRef<Result<>(const RecordId&)> visit);

/// Appends the records of later ticks, which must go when the world goes on from this one.
[[nodiscard]] Result<> list_players_after(Store& store, Tick tick, std::vector<RecordId>& ids);
/// Some of the records that hold after no checkpoint, or none if there are none. They can be erased a few at
/// a time, in this order.
[[nodiscard]] Result<std::vector<RecordId>> find_expired_players(Store& store);

/// Copies the records that hold after any tick from `first` to `last`. One that is damaged is logged, and is
/// damaged in the copy too: it must neither prevent a backup of the others, nor make its player a new one.
[[nodiscard]] Result<> copy_players(Store& from, Tick first, Tick last, BatchWriter& to, const StoreLog& log,
                                    FunctionRef<Result<>()> go_on);
/// Whether each of the simulation's stored players can be read, and they are the ones that its state has.
[[nodiscard]] Result<> check_players(Store& store, const Simulation& simulation, const Progress& progress);
/// For a state that has been pieced together from damaged checkpoints: it takes the records' word for who is
/// in the store, and gets those of a lost section back from their later records. Call it before the later
/// records are erased.
[[nodiscard]] Result<> recount_players(Store& store, Simulation& simulation);
/// Moves all stored players into the simulation's memory, for a world that goes on without this store.
[[nodiscard]] Result<> take_in_players(Store& store, Simulation& simulation);

/// The end of each message about a player who cannot be loaded.
[[nodiscard]] std::string unreadable_player_remedy(PlayerId player);

} // namespace lpl
