#include "store/records/player_records.hpp"

#include "sim/players/saved_avatar.hpp"
#include "sim/simulation.hpp"
#include "store/records/batch_writer.hpp"

namespace lpl {
namespace {

constexpr uint32_t players_listed_at_once = 4096;
// Each takes a search of the index, and a fetch may be waiting behind them.
constexpr uint32_t moves_expired_at_once = 256;

Record player_move(PlayerId player, Tick tick) {
    return {{RecordKind::player_move, tick, static_cast<uint64_t>(player)}};
}

void sort_by_player(std::vector<Listed>& records) {
    std::ranges::sort(records, {},
                      [](const Listed& each) { return std::pair(player_of(each.id), each.id.key); });
}

// The oldest first.
Result<std::vector<Listed>> list_history(Store& store, PlayerId player) {
    const Tick place = player_record(player, 0).tick;
    return then(store.list({RecordKind::player, place, place}), [&](std::vector<Listed> history) {
        std::erase_if(history, [&](const Listed& each) { return player_of(each.id) != player; });
        sort_by_player(history);
        return history;
    });
}

std::span<const Listed> history_up_to(std::span<const Listed> history, Tick tick) {
    return {history.begin(), std::ranges::upper_bound(history, tick, {}, [](const Listed& each) {
                return tick_of_player(each.id);
            })};
}

std::optional<RecordId> holding_after(std::span<const Listed> history, Tick tick) {
    const std::span<const Listed> past = history_up_to(history, tick);
    return past.empty() || past.back().bytes == 0 ? std::nullopt : std::optional(past.back().id);
}

// A batch has all the records under its last `tick`, so that no player is in two batches.
Result<std::vector<Listed>> list_batch(Store& store, Tick first) {
    auto batch = store.list({.kind = RecordKind::player, .first = first, .limit = players_listed_at_once});
    if (!batch || batch->empty()) {
        return batch;
    }
    const Tick last = batch->back().id.tick;
    return then(store.list({RecordKind::player, last, last}), [&](const std::vector<Listed>& rest) {
        std::erase_if(*batch, [&](const Listed& each) { return each.id.tick == last; });
        batch->insert(batch->end(), rest.begin(), rest.end());
        sort_by_player(*batch);
        return std::move(*batch);
    });
}

Result<> for_each_history(Store& store, FunctionRef<Result<>(std::span<const Listed>)> visit) {
    for (Tick first = 0; first <= Tick{INT64_MAX};) {
        const Result<std::vector<Listed>> batch = list_batch(store, first);
        if (!batch || batch->empty()) {
            return batch ? Result<>() : std::unexpected(batch.error());
        }
        for (auto begin = batch->begin(), end = begin; begin != batch->end(); begin = end) {
            end = std::find_if(begin, batch->end(), [&](const Listed& each) {
                return player_of(each.id) != player_of(begin->id);
            });
            if (Result<> done = visit({begin, end}); !done) {
                return done;
            }
        }
        first = batch->back().id.tick + 1;
    }
    return {};
}

Record copy_of_player(Store& from, const Listed& record, const StoreLog& log) {
    if (record.bytes == 0) {
        return {record.id};
    }
    Result<Bytes> blob = from.read(record.id);
    if (const Result<> intact = blob ? check_seal(record.id, *blob) : std::unexpected(blob.error());
        !intact) {
        log.warning(fmt::format("{}; the copy has it damaged too", intact.error().message));
    }
    return {record.id, blob ? std::move(*blob) : Bytes(1)};
}

// Whether the player is in the world or in memory. If so, an unreadable record of that player said only that
// the player had come back.
bool is_elsewhere(const Simulation& simulation, const RecordId& id) {
    return simulation.players().find(player_of(id)) != nullptr ||
           simulation.offline_players().find(player_of(id)) != nullptr;
}

std::unexpected<Error> unreadable_player(const RecordId& id, const Error& cause) {
    return fail("{} ({})", cause.message, unreadable_player_remedy(player_of(id)));
}

} // namespace

std::string unreadable_player_remedy(PlayerId player) {
    return fmt::format("restore a backup, or give the player up with 'lplserverd ctl delete-player {}'",
                       static_cast<uint64_t>(player));
}

void add_player_records(Tick tick, const OfflinePlayer& move, std::vector<Record>& records) {
    const RecordId id = player_record(move.id, tick);
    Bytes content;
    ByteWriter out(content);
    out.put(move.since);
    out.raw(move.avatar.data(), move.avatar.size());
    records.push_back(move.avatar.empty() ? Record{id} : seal(id, content));
    records.push_back(player_move(move.id, tick));
}

Result<OfflinePlayer> to_player(const Record& record) {
    return then(unseal(record.id, record.blob), [&](const Bytes& content) -> Result<OfflinePlayer> {
        ByteReader in(content);
        const auto since = in.get<Tick>();
        const ByteView avatar = in.take(in.left());
        if (avatar.empty() || since > tick_of_player(record.id)) {
            return fail("{} is malformed", describe(record.id));
        }
        return OfflinePlayer{player_of(record.id), since, {avatar.begin(), avatar.end()}};
    });
}

bool may_have_players(Store& store) {
    const auto first = store.list({.kind = RecordKind::player, .limit = 1});
    return !first || !first->empty();
}

Result<std::optional<RecordId>> find_player(Store& store, PlayerId player, Tick tick) {
    return then(list_history(store, player),
                [&](const std::vector<Listed>& history) { return holding_after(history, tick); });
}

Result<OfflinePlayer> read_player(Store& store, const RecordId& id) {
    return then(store.read(id), [&](Bytes blob) { return to_player({id, std::move(blob)}); });
}

Result<> for_each_stored_player(Store& store, Tick tick, FunctionRef<Result<>(const RecordId&)> visit) {
    return for_each_history(store, [&](std::span<const Listed> history) {
        const std::optional<RecordId> id = holding_after(history, tick);
        return id ? visit(*id) : Result<>();
    });
}

Result<> list_players_after(Store& store, Tick tick, std::vector<RecordId>& ids) {
    return then(store.list({RecordKind::player_move, tick + 1}), [&](const std::vector<Listed>& moves) {
        for (const Listed& move : moves) {
            ids.push_back(player_record(PlayerId{move.id.key}, move.id.tick));
            ids.push_back(move.id);
        }
    });
}

Result<std::vector<RecordId>> find_expired_players(Store& store) {
    std::vector<RecordId> expired;
    const auto oldest = store.list({.kind = RecordKind::checkpoint, .limit = 1});
    if (!oldest || oldest->empty()) {
        return then(oldest, [&](const auto&) { return expired; });
    }
    const Tick horizon = oldest->front().id.tick;
    const auto moves =
        store.list({.kind = RecordKind::player_move, .last = horizon, .limit = moves_expired_at_once});
    if (!moves) {
        return std::unexpected(moves.error());
    }
    for (const Listed& move : *moves) {
        // A player whose records cannot be listed keeps them all, and so holds up nobody else.
        const auto history = list_history(store, PlayerId{move.id.key}).value_or(std::vector<Listed>());
        const std::optional<RecordId> holding = holding_after(history, horizon);
        // The oldest first, or erasing an empty record would bring back the one before it.
        for (const Listed& record : history_up_to(history, horizon)) {
            if (record.id != holding) {
                expired.push_back(record.id);
            }
        }
        expired.push_back(move.id);
    }
    return expired;
}

Result<> copy_players(Store& from, Tick first, Tick last, BatchWriter& to, const StoreLog& log,
                      FunctionRef<Result<>()> go_on) {
    return for_each_history(from, [&](std::span<const Listed> history) {
        const std::optional<RecordId> holding = holding_after(history, first);
        for (const Listed& record : history_up_to(history, last)) {
            const Tick tick = tick_of_player(record.id);
            if (tick > first || record.id == holding) {
                to.add(copy_of_player(from, record, log));
            }
            if (tick > first) {
                to.add(player_move(player_of(record.id), tick));
            }
        }
        return then(to.status(), go_on);
    });
}

Result<> check_players(Store& store, const Simulation& simulation, const Progress& progress) {
    const OfflinePlayers::Ledger& expected = simulation.offline_players().stored();
    const RowConfiguration configuration = simulation.row_configuration();
    OfflinePlayers::Ledger found;
    const auto check = [&](const RecordId& id) -> Result<> {
        const Result<OfflinePlayer> player = read_player(store, id);
        if (!player) {
            return is_elsewhere(simulation, id) ? Result<>() : unreadable_player(id, player.error());
        }
        if (const Result<SavedAvatar> avatar = read_avatar(player->avatar, configuration); !avatar) {
            return unreadable_player(id, {fmt::format("{}: {}", describe(id), avatar.error().message)});
        }
        found.hash += OfflinePlayers::hash_of(*player);
        ++found.count;
        return progress(std::min(found.count, expected.count), expected.count);
    };
    return then(for_each_stored_player(store, simulation.tick(), check), [&]() -> Result<> {
        if (expected.unread == 0 ? found.count != expected.count || found.hash != expected.hash
                                 : found.count < expected.count) {
            return fail(
                "the store's {} records of offline players are not the {} that tick {} has (restore a "
                "backup)",
                found.count, expected.count, simulation.tick());
        }
        return {};
    });
}

Result<> recount_players(Store& store, Simulation& simulation) {
    OfflinePlayers& offline = simulation.state().offline;
    const Tick tick = simulation.tick();
    OfflinePlayers::Ledger found;
    const auto count = [&](std::span<const Listed> history) -> Result<> {
        const std::span<const Listed> later = history.subspan(history_up_to(history, tick).size());
        if (const std::optional<RecordId> id = holding_after(history, tick)) {
            const Result<OfflinePlayer> player = read_player(store, *id);
            if (player) {
                // A copy in memory is from an older checkpoint.
                offline.erase(player->id);
                found.hash += OfflinePlayers::hash_of(*player);
            }
            found.count += player || !is_elsewhere(simulation, *id) ? 1 : 0;
            found.unread += player ? 0 : 1;
        } else if (!later.empty() && later.front().bytes != 0) {
            // The player was in memory in this tick, and the record is a copy of what the section had.
            if (Result<OfflinePlayer> player = read_player(store, later.front().id);
                player && player->since <= tick) {
                offline.keep(std::move(*player));
            }
        }
        return {};
    };
    return then(for_each_history(store, count), [&] { offline.restore(found); });
}

Result<> take_in_players(Store& store, Simulation& simulation) {
    OfflinePlayers& offline = simulation.state().offline;
    return for_each_stored_player(store, simulation.tick(), [&](const RecordId& id) -> Result<> {
        const Result<OfflinePlayer> player = read_player(store, id);
        if (!player) {
            return is_elsewhere(simulation, id) ? Result<>() : unreadable_player(id, player.error());
        }
        offline.move_in(*player);
        offline.forget_latest_tick();
        return {};
    });
}

} // namespace lpl
