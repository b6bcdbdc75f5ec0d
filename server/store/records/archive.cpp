#include "store/records/archive.hpp"

#include "core/check.hpp"
#include "sim/frame_codec.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "sim/simulation.hpp"
#include "store/records/levels.hpp"
#include "world/serial/entity_bundle.hpp"

#include <unordered_set>

namespace lpl {
namespace {

constexpr size_t pieces_at_once = 64;

Result<std::vector<Tick>> list_ticks(Store& store, RecordKind kind) {
    return then(store.list({kind}), [](const std::vector<Listed>& listed) {
        std::vector<Tick> ticks(listed.size());
        std::ranges::transform(listed, ticks.begin(), [](const Listed& each) { return each.id.tick; });
        return ticks;
    });
}

Tick at_or_before(const std::vector<Tick>& ticks, Tick tick) {
    LPL_ASSERT(!ticks.empty());
    const auto after = std::ranges::upper_bound(ticks, tick);
    return after == ticks.begin() ? *after : after[-1];
}

Result<> decode_piece(const Record& record, const RowConfiguration& configuration,
                      std::atomic<int64_t>& rows_left, SavedState& into) {
    return then(unseal(record.id, record.blob), [&](Bytes content) -> Result<> {
        if (record.id.kind == RecordKind::section) {
            if (record.id.key >= section_bound) {
                return fail("{} is of no known kind", describe(record.id));
            }
            into.sections[static_cast<Section>(record.id.key)] = std::move(content);
            return {};
        }
        ByteReader in(content);
        rows_left -= static_cast<int64_t>(count_rows(in));
        if (rows_left < 0) {
            return fail("it has more entities than it says");
        }
        const Result<> read = read_rows(in, configuration, into.rows);
        return read && in.finished()
                   ? read
                   : fail("{}: {}", describe(record.id), read ? "it is too long" : read.error().message);
    });
}

Result<SavedState> read_saved_state(Store& store, const Checkpoint& checkpoint,
                                    const RowConfiguration& configuration, WorkerPool& pool) {
    SavedState whole;
    whole.tick = checkpoint.tick;
    std::atomic<int64_t> rows_left = static_cast<int64_t>(checkpoint.entities);
    const auto take = [&](std::span<Record> records) -> Result<> {
        std::vector<SavedState> parts(records.size());
        std::vector<Result<>> results(records.size());
        pool.parallel_for(records.size(), [&](size_t index, unsigned) {
            results[index] = decode_piece(records[index], configuration, rows_left, parts[index]);
        });
        for (size_t index = 0; index < records.size(); ++index) {
            if (!results[index]) {
                return results[index];
            }
            std::ranges::move(parts[index].rows, std::back_inserter(whole.rows));
            whole.sections.merge(parts[index].sections);
        }
        return {};
    };
    return then(read_pieces(store, checkpoint, take), [&] { return std::move(whole); });
}

Result<> load_saved_state(Store& store, SavedState saved_state, Simulation& simulation) {
    return then(read_level(store, level_named_by(saved_state.sections), simulation.world().shared_level()),
                [&](std::shared_ptr<const Level> level) {
                    saved_state.level = std::move(level);
                    return simulation.load(saved_state);
                });
}

} // namespace

Tick Extent::checkpoint_for(Tick tick) const {
    return at_or_before(checkpoints, tick);
}

Tick Extent::rules_after(Tick tick) const {
    return at_or_before(rules, tick);
}

Result<Extent> read_extent(Store& store) {
    const auto checkpoints = list_ticks(store, RecordKind::checkpoint);
    const auto rules = list_ticks(store, RecordKind::rules);
    const auto starts = list_ticks(store, RecordKind::start);
    const auto tail = store.list({.kind = RecordKind::journal, .limit = 2, .newest_first = true});
    if (!checkpoints || !rules || !starts || !tail) {
        return std::unexpected(!checkpoints ? checkpoints.error()
                               : !rules     ? rules.error()
                               : !starts    ? starts.error()
                                            : tail.error());
    }
    if (checkpoints->empty() || rules->empty()) {
        return fail("the store has no {}", checkpoints->empty() ? "checkpoint" : "record of its rules");
    }
    Extent extent{*checkpoints, *rules, checkpoints->front(), checkpoints->back(), std::nullopt};
    if (!tail->empty() && tail->front().id.tick > extent.last) {
        const RecordId newest = tail->front().id;
        const Result<Bytes> blob = store.read(newest);
        if (!blob) {
            return std::unexpected(blob.error());
        }
        if (const Result<> intact = check_seal(newest, *blob)) {
            extent.last = newest.tick;
        } else {
            extent.torn_tail = intact.error();
            extent.last = std::max(extent.last, tail->size() > 1 ? tail->back().id.tick : 0);
        }
    }
    extent.first = std::clamp(starts->empty() ? 0 : starts->back(), extent.first, extent.last);
    return extent;
}

std::vector<Listed> still_holding(std::span<const Listed> pieces) {
    std::unordered_set<uint64_t> seen;
    std::vector<Listed> holding;
    for (size_t index = pieces.size(); index-- > 0;) {
        if (seen.insert(pieces[index].id.key).second && pieces[index].bytes != 0) {
            holding.push_back(pieces[index]);
        }
    }
    // For chunks that is Morton order, which keeps neighbours together in memory.
    std::ranges::sort(holding, {}, [](const Listed& piece) { return piece.id.key; });
    return holding;
}

Result<std::vector<Listed>> list_holding(Store& store, RecordKind kind, Tick first, Tick last) {
    return then(store.list({kind, first, last}),
                [](const std::vector<Listed>& all) { return still_holding(all); });
}

Result<> read_pieces(Store& store, const Checkpoint& checkpoint,
                     FunctionRef<Result<>(std::span<Record>)> take) {
    uint64_t count = 0;
    uint64_t seals = 0;
    for (const RecordKind kind : {RecordKind::section, RecordKind::chunk}) {
        const auto pieces = list_holding(store, kind, checkpoint.full_tick, checkpoint.tick);
        if (!pieces) {
            return std::unexpected(pieces.error());
        }
        count += pieces->size();
        std::vector<Record> some;
        for (const Listed& piece : *pieces) {
            Result<Bytes> blob = store.read(piece.id);
            if (Result<> intact = blob ? check_seal(piece.id, *blob) : std::unexpected(blob.error());
                !intact) {
                return intact;
            }
            seals += seal_of(*blob);
            some.push_back({piece.id, std::move(*blob)});
            if (some.size() == pieces_at_once || &piece == &pieces->back()) {
                if (Result<> taken = take(some); !taken) {
                    return taken;
                }
                some.clear();
            }
        }
    }
    return count == checkpoint.pieces && seals == checkpoint.seals
               ? Result<>()
               : fail("its {} pieces are not the {} that were written", count, checkpoint.pieces);
}

Result<> load_checkpoint(Store& store, Tick tick, Simulation& simulation, const Rules& rules) {
    return then(read_checkpoint(store, tick), [&](const Checkpoint& checkpoint) -> Result<> {
        const RowConfiguration configuration = simulation.row_configuration();
        Result<> loaded =
            checkpoint.entities > configuration.max_rows
                ? fail("it has {} entities, and world.max_entities is {}", checkpoint.entities,
                       configuration.max_rows)
                : then(read_saved_state(store, checkpoint, configuration, simulation.world().pool()),
                       [&](SavedState saved_state) {
                           return load_saved_state(store, std::move(saved_state), simulation);
                       });
        if (loaded && checkpoint.rules_digest == rules.digest() && simulation.hash() != checkpoint.hash) {
            loaded = fail("it gives the hash {:016x}, not {:016x}", simulation.hash(), checkpoint.hash);
        }
        return loaded ? loaded
                      : fail("cannot load the checkpoint of tick {}: {}", tick, loaded.error().message);
    });
}

Result<std::shared_ptr<const EntityBundle>> read_page(Store& store, const Page& page,
                                                      const RowConfiguration& configuration) {
    const RecordId id{RecordKind::page, page.tick, page.tile.key()};
    return then(
        read_content(store, id), [&](const Bytes& content) -> Result<std::shared_ptr<const EntityBundle>> {
            ByteReader in(content);
            Result<EntityBundle> bundle = read_bundle(in, configuration);
            if (!bundle || !in.finished()) {
                return fail("{}: {}", describe(id), bundle ? "it is too long" : bundle.error().message);
            }
            return std::make_shared<EntityBundle>(std::move(*bundle));
        });
}

Result<bool> JournalReader::read(Tick tick, const RowConfiguration& configuration, Frame& frame,
                                 std::optional<uint64_t>& hash) {
    if (tick < part_.first || tick >= part_.end()) {
        const auto next = store_.list({.kind = RecordKind::journal, .first = tick, .limit = 1});
        if (!next || next->empty() || next->front().id.key > tick) {
            return then(next, [](const auto&) { return false; });
        }
        Result<JournalPart> part = read_journal(store_, next->front().id);
        if (!part) {
            return std::unexpected(part.error());
        }
        part_ = std::move(*part);
        entries_ = part_.entries();
    }
    LPL_ASSERT(entries_.size() == part_.count && tick - part_.first < part_.count);
    ByteReader in(entries_[tick - part_.first]);
    hash = in.flag() ? std::optional(in.get<uint64_t>()) : std::nullopt;
    static const auto placeholder = std::make_shared<const EntityBundle>();
    read_frame(in, frame, placeholder);
    if (!in.finished() || frame.page_ins.size() > Pages::most_in_a_tick) {
        return fail("the frame of tick {} is malformed", tick);
    }
    if (frame.level_change) {
        auto level = read_level(store_, frame.level_change->hash);
        if (!level) {
            return std::unexpected(level.error());
        }
        frame.level_change = LevelChange::to(std::move(*level), frame.level_change->spawn_areas);
    }
    for (Page& page : frame.page_ins) {
        if (!page.bundle) {
            continue;
        }
        auto bundle = read_page(store_, page, configuration);
        if (!bundle) {
            return std::unexpected(bundle.error());
        }
        page.bundle = std::move(*bundle);
    }
    return true;
}

} // namespace lpl
