#include "store/recovery/salvage.hpp"

#include "sim/simulation.hpp"
#include "sim/state/table.hpp"
#include "store/records/levels.hpp"
#include "store/writing/checkpoint_encoder.hpp"
#include "world/serial/entity_bundle.hpp"

#include <set>
#include <unordered_set>

namespace lpl {
namespace {

bool has_statics(const EntityBundle& bundle) {
    return std::ranges::any_of(bundle.rows, [](const Rows& rows) {
        for (uint32_t row = 0; row < rows.size(); ++row) {
            if ((EntityView{&rows.chunk(), row}[column::traits] & trait::fixed) != 0) {
                return true;
            }
        }
        return false;
    });
}

/// Pieces a state together from what can be read of one checkpoint.
class Salvage {
public:
    Salvage(Store& store, Simulation& simulation, const Rules& rules, const StoreLog& log)
        : store_(store), simulation_(simulation), rules_(rules), log_(log) {}

    Result<> run(const Checkpoint& checkpoint) {
        state_.tick = checkpoint.tick;
        const Result<> read = then(read_chunks(checkpoint), [&] { return read_sections(checkpoint); });
        if (!read) {
            return read;
        }
        choose_level();
        fit_relations();
        restart_position_history();
        log_.warning(
            fmt::format("salvaged {} entities from the checkpoint of tick {}", ids_.size(), state_.tick));
        return simulation_.load(state_);
    }

private:
    Result<> read_chunks(const Checkpoint& checkpoint) {
        return then(
            list_holding(store_, RecordKind::chunk, checkpoint.full_tick, checkpoint.tick),
            [&](std::vector<Listed> pieces) {
                std::ranges::sort(pieces, std::greater{},
                                  [](const Listed& piece) { return std::pair(piece.id.tick, piece.id.key); });
                for (const Listed& piece : pieces) {
                    if (const Result<> read = read_chunk(piece.id); !read) {
                        log_.warning(fmt::format("{}; its entities are given up", read.error().message));
                    }
                }
            });
    }

    // Where the checkpoint's own record is lost, pieces of earlier ones may repeat an entity.
    Result<> read_chunk(const RecordId& id) {
        std::vector<Rows> rows;
        const Result<> read = then(read_content(store_, id), [&](const Bytes& content) {
            ByteReader in(content);
            return read_rows(in, simulation_.row_configuration(), rows);
        });
        for (size_t index = 0; read && index < rows.size(); ++index) {
            Rows& some = rows[index];
            uint32_t kept = 0;
            for (uint32_t row = 0; row < some.size(); ++row) {
                if (!ids_.insert(some.chunk()[column::id][row]).second) {
                    continue;
                }
                if (kept != row) {
                    some.overwrite(kept, {&some.chunk(), row});
                }
                ++kept;
            }
            some.truncate(kept);
            state_.rows.push_back(std::move(some));
        }
        return read;
    }

    Result<> read_sections(const Checkpoint& checkpoint) {
        const auto all = store_.list({RecordKind::section, 0, checkpoint.tick});
        if (!all) {
            return std::unexpected(all.error());
        }
        bool lacks_pages = false;
        for (const Listed& piece : still_holding(*all)) {
            if (piece.id.tick < checkpoint.full_tick || piece.id.key >= section_bound) {
                continue;
            }
            const auto section = static_cast<Section>(piece.id.key);
            if (Result<Bytes> content = read_content(store_, piece.id)) {
                state_.sections[section] = std::move(*content);
            } else if (section == Section::pages) {
                lacks_pages = true;
            } else if (const std::optional<Tick> older = take_older(section, *all)) {
                log_.warning(
                    fmt::format("{}; that of tick {} takes its place", content.error().message, *older));
            } else {
                log_.warning(fmt::format("{}; it is given up", content.error().message));
                make_up(section);
            }
        }
        // Every checkpoint has these, unless the store has lost them without a trace.
        for (const Section section : {Section::scenery, Section::players, Section::events, Section::rewind,
                                      Section::timers, Section::tables}) {
            if (!state_.sections.contains(section)) {
                make_up(section);
            }
        }
        return lacks_pages || !state_.sections.contains(Section::pages) ? list_pages() : Result<>();
    }

    std::optional<Tick> take_older(Section section, std::span<const Listed> all) {
        // These sections describe the entities as they are in one tick, so an older copy would not fit.
        if (section == Section::events || section == Section::rewind || section == Section::tiers) {
            return std::nullopt;
        }
        for (size_t index = all.size(); index-- > 0;) {
            const auto& [id, bytes] = all[index];
            if (id.key != static_cast<uint64_t>(section)) {
                continue;
            }
            if (bytes == 0) {
                break;
            }
            if (Result<Bytes> content = read_content(store_, id)) {
                state_.sections[section] = std::move(*content);
                return id.tick;
            }
        }
        return std::nullopt;
    }

    // Gives a lost section the content that it has in a new world. But games count as started, so that none
    // builds its world a second time, and the tiers' section stays empty, so that tiers start afresh.
    void make_up(Section section) {
        Bytes& bytes = state_.sections[section];
        if (section == Section::starts) {
            for (const Rules::Plugin& plugin : rules_.plugins) {
                ByteWriter(bytes).list(plugin.name);
            }
        } else if (section != Section::tiers && is_declared(section)) {
            simulation_.save(section, bytes);
        }
    }

    // Rebuilds the list of pages from the pages' own records.
    Result<> list_pages() {
        return then(
            list_holding(store_, RecordKind::page, 0, state_.tick), [&](const std::vector<Listed>& all) {
                Pages pages;
                for (const auto& [id, bytes] : all) {
                    const Page page{{static_cast<int32_t>(id.key >> 32), static_cast<int32_t>(id.key)},
                                    id.tick};
                    if (const auto bundle = read_page(store_, page, simulation_.row_configuration())) {
                        pages.note_out(page, (*bundle)->size(), (*bundle)->hash(simulation_.world().schema()),
                                       !has_statics(**bundle));
                    } else {
                        log_.warning(fmt::format("{}; its entities are given up", bundle.error().message));
                    }
                }
                ByteWriter out(state_.sections[Section::pages]);
                pages.save(out);
            });
    }

    void choose_level() {
        const std::shared_ptr<const Level>& offered = simulation_.world().shared_level();
        const auto level = read_level(store_, level_named_by(state_.sections), offered);
        state_.level = level.value_or(offered);
        if (!level) {
            log_.warning(fmt::format("{}; the level of world.scene takes its place", level.error().message));
            simulation_.save(Section::level, state_.sections[Section::level]);
        }
    }

    // Keeps the names and links of the entities that are there, and lets go of a child whose parent is not.
    void fit_relations() {
        Relations stored;
        Bytes& bytes = state_.sections[Section::relations];
        ByteReader in(bytes);
        stored.restore(in);
        Relations kept;
        stored.for_each_entity([&](EntityId id) {
            if (!ids_.contains(id)) {
                return;
            }
            if (const std::string_view name = stored.name_of(id); !name.empty() && kept.name_of(id).empty()) {
                kept.rename(id, *Name::from(name));
            }
            if (const Attachment* link = stored.attachment_of(id);
                link != nullptr && ids_.contains(link->parent) && kept.attachment_of(id) == nullptr) {
                kept.attach(id, *link);
            }
        });
        for (Rows& some : state_.rows) {
            for (uint32_t row = 0; row < some.size(); ++row) {
                uint32_t& traits = some.chunk()[column::traits][row];
                traits = (traits & ~(trait::attached | trait::parent)) |
                         link_traits(kept, some.chunk()[column::id][row]);
            }
        }
        bytes.clear();
        ByteWriter out(bytes);
        kept.save(out);
    }

    // The stored history may follow entities that are gone. This writes a history of depth 0, which the load
    // fills from where the entities are now.
    void restart_position_history() {
        std::vector<std::array<uint64_t, 2>> stored;
        Bytes& bytes = state_.sections[Section::rewind];
        ByteReader in(bytes);
        in.number();
        in.list(stored);
        std::set<EntityId> followed;
        for (const auto& [id, first_tick] : stored) {
            if (ids_.contains(EntityId{id})) {
                followed.insert(EntityId{id});
            }
        }
        for (const Rows& some : state_.rows) {
            for (uint32_t row = 0; row < some.size(); ++row) {
                if ((some.chunk()[column::traits][row] & trait::rewindable) != 0 &&
                    followed.size() < simulation_.settings().max_rewindable) {
                    followed.insert(some.chunk()[column::id][row]);
                }
            }
        }
        bytes.clear();
        ByteWriter out(bytes);
        out.number(0);
        out.number(followed.size());
        for (const EntityId id : followed) {
            out.put(id, state_.tick);
        }
        out.number(0);
    }

    Store& store_;
    Simulation& simulation_;
    const Rules& rules_;
    const StoreLog& log_;
    SavedState state_;
    std::unordered_set<EntityId> ids_;
};

/// Gathers what is written to it, for one write to the store that it reads from.
struct GatheringStore final : Store {
    explicit GatheringStore(Store& real) : inner(real) {}

    Result<> write(std::span<const Record> more, std::span<const RecordId> gone) override {
        records.insert(records.end(), more.begin(), more.end());
        erased.insert(erased.end(), gone.begin(), gone.end());
        return {};
    }
    Result<std::vector<Listed>> list(const Listing& which) override { return inner.list(which); }
    Result<Bytes> read(const RecordId& id) override { return inner.read(id); }
    Result<uint64_t> size_bytes() override { return inner.size_bytes(); }

    Store& inner;
    std::vector<Record> records;
    std::vector<RecordId> erased;
};

} // namespace

Result<> salvage_checkpoint(Store& store, const Extent& extent, Simulation& simulation, const Rules& rules,
                            const StoreLog& log) {
    // Without its record, a checkpoint is taken to be the latest piece of each key.
    Checkpoint chosen{.tick = extent.checkpoints.back()};
    for (const Tick tick : extent.checkpoints) {
        chosen = read_checkpoint(store, tick).value_or(chosen);
    }
    return Salvage(store, simulation, rules, log).run(chosen);
}

Result<> replace_checkpoint(Store& store, Simulation& simulation, const Rules& rules, uint64_t unix_seconds) {
    const Tick tick = simulation.tick();
    GatheringStore gathered(store);
    for (const RecordKind kind : {RecordKind::chunk, RecordKind::section}) {
        const auto pieces = store.list({kind, tick, tick});
        if (!pieces) {
            return std::unexpected(pieces.error());
        }
        std::ranges::transform(*pieces, std::back_inserter(gathered.erased), &Listed::id);
    }
    const Level& level = simulation.world().level();
    const auto uses = list_level_uses(store, tick, tick);
    if (!uses) {
        return std::unexpected(uses.error());
    }
    if ((uses->empty() ? 0 : uses->back().id.key) != level.hash()) {
        if (!uses->empty() && uses->back().id.tick == tick) {
            gathered.erased.push_back(uses->back().id);
        }
        gathered.records.push_back(level_use(tick, level.hash()));
    }
    const Result<> encoded = then(write_level(gathered, level),
                                  [&] { return save_checkpoint(gathered, simulation, rules, unix_seconds); });
    return then(encoded, [&] { return store.write(gathered.records, gathered.erased); });
}

} // namespace lpl
