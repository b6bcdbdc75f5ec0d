#include "store/replay/export.hpp"

#include "store/records/batch_writer.hpp"
#include "store/records/levels.hpp"
#include "store/records/player_records.hpp"
#include "store/writing/checkpoint_encoder.hpp"

namespace lpl {
namespace {

// The levels of those ticks, and the records of their use.
Result<std::vector<Listed>> list_levels(Store& from, Tick first, Tick last) {
    Result<std::vector<Listed>> uses = list_level_uses(from, first, last);
    Result<std::vector<Listed>> all = then(uses, [&](const auto&) { return from.list({RecordKind::level}); });
    if (!all) {
        return all;
    }
    std::erase_if(*all, [&](const Listed& part) {
        return std::ranges::none_of(*uses, [&](const Listed& use) { return use.id.key == part.id.key; });
    });
    for (const Listed& use : *uses) {
        if (const Result<> whole = check_level(from, use.id.key); !whole) {
            return std::unexpected(whole.error());
        }
        all->push_back(use);
    }
    return all;
}

// Lists all records but the first checkpoint's chunks and sections, and the journal's last record.
Result<std::vector<Listed>> list_the_rest(Store& from, const Extent& extent, Tick base, Tick last) {
    Result<std::vector<Listed>> all = list_holding(from, RecordKind::page, 0, base);
    const Tick last_checkpoint = extent.checkpoint_for(last);
    for (const Listing& which :
         {Listing{RecordKind::rules, extent.rules_after(base - std::min<Tick>(base, 1)), last},
          {RecordKind::checkpoint, base, last},
          {RecordKind::chunk, base + 1, last_checkpoint},
          {RecordKind::section, base + 1, last_checkpoint},
          {RecordKind::page, base + 1, last},
          {RecordKind::journal, base + 1, last}}) {
        auto more = then(all, [&](const auto&) { return from.list(which); });
        if (!more) {
            return more;
        }
        all->insert(all->end(), more->begin(), more->end());
    }
    return then(list_levels(from, base, last), [&](const std::vector<Listed>& levels) {
        all->insert(all->end(), levels.begin(), levels.end());
        return std::move(*all);
    });
}

// Whether the journal leads to the tick from the checkpoint before it.
Result<> check_reachable(Store& from, const Extent& extent, Tick tick) {
    for (Tick reached = extent.checkpoint_for(tick); reached < tick;) {
        const auto next = from.list({.kind = RecordKind::journal, .first = reached + 1, .limit = 1});
        if (!next || next->empty() || next->front().id.key > reached + 1) {
            return next ? fail("tick {} cannot be replayed: the journal has a gap after tick {}", tick,
                               reached)
                        : std::unexpected(next.error());
        }
        reached = next->front().id.tick;
    }
    return {};
}

// The frames up to `last` of a record that goes on past it.
Result<> copy_straddling(Store& from, const Extent& extent, Tick last, BatchWriter& writer) {
    const auto next =
        from.list({.kind = RecordKind::journal, .first = last, .last = extent.last, .limit = 1});
    if (!next || next->empty() || next->front().id.key > last || next->front().id.tick == last) {
        return then(next, [](const auto&) {});
    }
    return then(read_journal(from, next->front().id), [&](JournalPart part) {
        part.cut_after(last);
        writer.add(seal(part.id(), part.content));
    });
}

} // namespace

uint32_t export_format(Store& from, const Extent& extent, Tick last) {
    const Result<Rules> rules = read_rules(from, extent.rules_after(last - std::min<Tick>(last, 1)));
    return rules && rules->simulation_version == 1 ? 1 : store_format;
}

Result<> export_ticks(Store& from, const Extent& extent, Tick first, Tick last, Store& to,
                      const Progress& progress, const StoreLog& log) {
    if (first > last || first < extent.first || last > extent.last) {
        return fail("there are no ticks {} to {}: the ticks go from {} to {}", first, last, extent.first,
                    extent.last);
    }
    if (Result<> whole =
            then(check_reachable(from, extent, first), [&] { return check_reachable(from, extent, last); });
        !whole) {
        return whole;
    }
    const Tick base = extent.checkpoint_for(first);
    const Result<Checkpoint> checkpoint = read_checkpoint(from, base);
    const auto rest = list_the_rest(from, extent, base, last);
    if (!checkpoint || !rest) {
        return std::unexpected(checkpoint ? rest.error() : checkpoint.error());
    }
    BatchWriter writer(to);
    uint64_t done = 0;
    const auto copy = [&](Record record) {
        writer.add(std::move(record));
        return then(writer.status(), [&] { return progress(++done, checkpoint->pieces + rest->size()); });
    };
    Result<> copied = read_pieces(from, *checkpoint, [&](std::span<Record> pieces) {
        Result<> each;
        for (size_t index = 0; each && index < pieces.size(); ++index) {
            each = copy(std::move(pieces[index]));
        }
        return each;
    });
    for (size_t index = 0; copied && index < rest->size(); ++index) {
        const RecordId id = (*rest)[index].id;
        copied = then(from.read(id), [&](Bytes blob) {
            const bool is_gone = blob.empty() && id.kind >= RecordKind::chunk;
            return then(is_gone ? Result<>() : check_seal(id, blob),
                        [&] { return copy({id, std::move(blob)}); });
        });
    }
    copied = then(copied, [&] {
        return copy_players(from, base, last, writer, log, [&] { return progress(done, done); });
    });
    copied = then(copied, [&] { return copy_straddling(from, extent, last, writer); });
    writer.add({{RecordKind::start, first}});
    return then(copied, [&] { return writer.finish(); });
}

} // namespace lpl
