#include "store/writing/retention.hpp"

#include "store/records/archive.hpp"
#include "store/records/levels.hpp"

#include <set>

namespace lpl {
namespace {

// Adds the records of a kind up to `last`, but for the pieces from `since` on that still hold there.
Result<> add_expired(Store& store, RecordKind kind, Tick since, Tick last, std::vector<RecordId>& expired) {
    return then(store.list({kind, 0, last}), [&](const std::vector<Listed>& all) {
        std::set<RecordId> kept;
        for (const Listed& piece : still_holding(all)) {
            if (piece.id.tick >= since) {
                kept.insert(piece.id);
            }
        }
        for (const Listed& record : all) {
            if (!kept.contains(record.id)) {
                expired.push_back(record.id);
            }
        }
    });
}

// Adds the uses that have ended by `first`, and each level that no other use names.
Result<> add_expired_levels(Store& store, Tick first, std::vector<RecordId>& expired) {
    const auto holding = list_level_uses(store, first, INT64_MAX);
    if (!holding) {
        return std::unexpected(holding.error());
    }
    for (const RecordKind kind : {RecordKind::level, RecordKind::level_use}) {
        const auto all = store.list({kind});
        if (!all) {
            return std::unexpected(all.error());
        }
        for (const Listed& record : *all) {
            if (std::ranges::none_of(*holding, [&](const Listed& use) {
                    return kind == RecordKind::level ? use.id.key == record.id.key : use.id == record.id;
                })) {
                expired.push_back(record.id);
            }
        }
    }
    return {};
}

// The newest checkpoint before which all may be erased. It reads nothing older.
std::optional<Checkpoint> find_horizon(Store& store, const Retention& retention) {
    const bool too_large = store.size_bytes().value_or(0) > retention.max_bytes;
    std::optional<Checkpoint> newest;
    for (Tick before = INT64_MAX; before != 0;) {
        const auto listed = store.list({RecordKind::checkpoint, 0, before - 1, 1, true});
        if (!listed || listed->empty()) {
            break;
        }
        before = listed->front().id.tick;
        const Result<Checkpoint> checkpoint = read_checkpoint(store, before);
        if (checkpoint && !newest) {
            newest = *checkpoint;
        } else if (checkpoint && before < newest->full_tick &&
                   (too_large || newest->tick - before >= retention.keep_ticks)) {
            return *checkpoint;
        }
    }
    return std::nullopt;
}

bool erase_newest_before(Store& store, RecordKind kind, Tick end) {
    for (uint32_t limit = 256; limit != 0 && end != 0; limit /= 4) {
        const auto listed = store.list({kind, 0, end - 1, limit, true});
        if (!listed) {
            continue;
        }
        std::vector<RecordId> ids(listed->size());
        std::ranges::transform(*listed, ids.begin(), &Listed::id);
        if (ids.empty() || store.write({}, ids)) {
            return !ids.empty();
        }
    }
    return false;
}

} // namespace

bool erase_back_to_damage(Store& store, const Retention& retention) {
    const std::optional<Checkpoint> horizon = find_horizon(store, retention);
    return horizon && (erase_newest_before(store, RecordKind::checkpoint, horizon->tick) ||
                       erase_newest_before(store, RecordKind::journal, horizon->tick + 1) ||
                       erase_newest_before(store, RecordKind::chunk, horizon->full_tick) ||
                       erase_newest_before(store, RecordKind::section, horizon->full_tick));
}

Result<std::vector<RecordId>> find_expired(Store& store, const Retention& retention) {
    const auto checkpoints = store.list({RecordKind::checkpoint});
    const Result<uint64_t> bytes = store.size_bytes();
    if (!checkpoints || !bytes) {
        return std::unexpected(checkpoints ? bytes.error() : checkpoints.error());
    }
    std::vector<RecordId> expired;
    if (checkpoints->size() <= 2) {
        return expired;
    }
    const Tick oldest_kept = (*checkpoints)[1].id.tick;
    if (checkpoints->back().id.tick - oldest_kept < retention.keep_ticks && *bytes <= retention.max_bytes) {
        return expired;
    }
    if (const Result<Checkpoint> newest = read_checkpoint(store, checkpoints->back().id.tick);
        !newest || oldest_kept >= newest->full_tick) {
        return expired;
    }
    expired.push_back(checkpoints->front().id);
    // A damaged checkpoint does not say which pieces it needs, and so keeps all. It will go in its turn.
    const Result<Checkpoint> next = read_checkpoint(store, oldest_kept);
    const Tick full_tick = next ? next->full_tick : 0;
    for (const auto& [kind, since] : {std::pair<RecordKind, Tick>{RecordKind::journal, UINT64_MAX},
                                      {RecordKind::chunk, full_tick},
                                      {RecordKind::section, full_tick},
                                      {RecordKind::page, 0},
                                      {RecordKind::rules, 0}}) {
        if (Result<> added = add_expired(store, kind, since, oldest_kept, expired); !added) {
            return std::unexpected(added.error());
        }
    }
    return then(add_expired_levels(store, oldest_kept, expired), [&] { return std::move(expired); });
}

} // namespace lpl
