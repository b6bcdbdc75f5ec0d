#include "sim/state/table.hpp"

#include "core/check.hpp"
#include "sim/state/state.hpp"
#include "world/hash.hpp"

namespace lpl {
namespace {

uint64_t hash_scene_anchors(std::span<const Anchor> anchors) {
    uint64_t sum = 0;
    for (const auto& [name, at] : anchors) {
        sum += mix64(hash_text(name) + hash_text({reinterpret_cast<const char*>(&at), sizeof at}));
    }
    return sum;
}

// docs/development.md shows how to add a row.
constexpr StatePiece state_pieces[] = {
    {
        .section = Section::scenery,
        .name = "scenery",
        .scope = StateScope::global,
        .save =
            [](const SimulationState& state, ByteWriter& out) {
                state.platforms.save(out);
                state.players.save_spawn_areas(out);
                write_anchors(out, state.scene_anchors);
            },
        .restore =
            [](SimulationState& state, ByteReader& in) {
                state.platforms.restore(in);
                state.players.restore_spawn_areas(in);
                state.scene_anchors = read_anchors(in);
            },
        .hash =
            [](const SimulationState& state, StateHasher& hasher) {
                hasher.add(state.platforms.hash());
                hasher.chain(StateHasher::Link::spawn_areas, state.players.spawn_areas_stamp());
                hasher.chain(StateHasher::Link::anchors, hash_scene_anchors(state.scene_anchors));
            },
        .stamp =
            [](const SimulationState& state) {
                return state.platforms.hash() + state.players.spawn_areas_stamp() +
                       state.scene_ledger.edit_tick();
            },
    },
    {
        .section = Section::relations,
        .name = "relations",
        .scope = StateScope::per_entity,
        .save = [](const SimulationState& state, ByteWriter& out) { state.world->relations().save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.world->restore_relations(in); },
        // Names and links travel with their entities' rows. Whoever leaves rows out of a hash subtracts both.
        .hash = [](const SimulationState& state,
                   StateHasher& hasher) { hasher.add(state.world->relations().hash()); },
        .stamp = [](const SimulationState& state) { return state.world->relations().hash(); },
        .save_without_entities = [](const SimulationState&, ByteWriter& out) { Relations().save(out); },
    },
    {
        .section = Section::players,
        .name = "players",
        .scope = StateScope::global,
        .save =
            [](const SimulationState& state, ByteWriter& out) {
                state.players.save(out);
                if (!state.is_of_version_1) {
                    out.put(state.offline.stored());
                }
            },
        .restore =
            [](SimulationState& state, ByteReader& in) {
                state.players.restore(in);
                state.is_of_version_1 = in.at_end();
                state.offline.restore(state.is_of_version_1 ? OfflinePlayers::Ledger{}
                                                            : in.get<OfflinePlayers::Ledger>());
            },
        .hash =
            [](const SimulationState& state, StateHasher& hasher) {
                hasher.add(mix64(state.players.hash() + mix64(state.tick)));
                hasher.chain(StateHasher::Link::connections, state.players.connected_hash());
                hasher.chain(StateHasher::Link::offline_count, state.offline.count());
                hasher.chain(StateHasher::Link::unread_records, state.offline.stored().unread);
            },
    },
    {
        .section = Section::events,
        .name = "touches",
        .scope = StateScope::per_entity,
        .save = [](const SimulationState& state, ByteWriter& out) { state.events.save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.events.restore(in); },
        .hash = [](const SimulationState& state, StateHasher& hasher) { hasher.add(state.events.hash()); },
        .save_without_entities = [](const SimulationState&, ByteWriter& out) { Events(0).save(out); },
        .give_up = [](SimulationState& state, std::span<const EntityId> ids,
                      ByteWriter& out) { state.events.give_up(*state.world, ids, out); },
        .take_over = [](SimulationState& state, ByteReader& in) { state.events.take_over(in); },
    },
    {
        .section = Section::rewind,
        .name = "position history",
        .scope = StateScope::per_entity,
        .save = [](const SimulationState& state, ByteWriter& out) { state.rewind.save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.rewind.restore(in, state.tick); },
        .hash = [](const SimulationState& state,
                   StateHasher& hasher) { hasher.add(state.rewind.hash(hasher.covers)); },
        .save_without_entities = [](const SimulationState&, ByteWriter& out) { Rewind::save_empty(out); },
    },
    {
        .section = Section::tiers,
        .name = "tiers",
        .scope = StateScope::global,
        .save =
            [](const SimulationState& state, ByteWriter& out) {
                if (state.tiers) {
                    state.tiers->save(out);
                }
            },
        // Tiers may have been turned on or off since the world was saved.
        .restore =
            [](SimulationState& state, ByteReader& in) {
                if (!state.tiers) {
                    (void)in.take(in.left());
                } else if (in.at_end()) {
                    state.tiers->restart(state.settings.tiers.radii, state.scene_anchors);
                } else {
                    state.tiers->restore(in);
                }
            },
        .hash = [](const SimulationState& state,
                   StateHasher& hasher) { hasher.add(state.tiers ? state.tiers->hash() : 0); },
    },
    {
        .section = Section::timers,
        .name = "timers",
        .scope = StateScope::mixed,
        .save = [](const SimulationState& state, ByteWriter& out) { state.timers.save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.timers.restore(in); },
        .hash =
            [](const SimulationState& state, StateHasher& hasher) {
                hasher.add(state.timers.hash() -
                           (hasher.covers(EntityId::none) ? 0 : state.timers.hash_of(EntityId::none)));
            },
        .stamp = [](const SimulationState& state) { return state.timers.hash(); },
        .save_without_entities =
            [](const SimulationState& state, ByteWriter& out) {
                state.timers.save_of(std::array{EntityId::none}, 0, out);
            },
        .give_up =
            [](SimulationState& state, std::span<const EntityId> ids, ByteWriter& out) {
                state.timers.save_of(ids, 0, out);
                state.timers.forget(ids);
            },
        .take_over = [](SimulationState& state, ByteReader& in) { state.timers.resume(in, 0); },
    },
    {
        .section = Section::tables,
        .name = "tables",
        .scope = StateScope::global,
        .save = [](const SimulationState& state, ByteWriter& out) { state.tables.save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.tables.restore(in); },
        .hash = [](const SimulationState& state, StateHasher& hasher) { hasher.add(state.tables.hash()); },
        .stamp = [](const SimulationState& state) { return state.tables.stamp(); },
    },
    {
        .section = Section::pages,
        .name = "pages",
        .scope = StateScope::per_entity,
        .save = [](const SimulationState& state, ByteWriter& out) { state.pages.save(out); },
        .restore =
            [](SimulationState& state, ByteReader& in) {
                state.pages.restore(in);
                state.pages.seal_tiles(state.world->paged_tiles());
            },
        // Only the entities in the pages count, so that the hash does not show when tiles leave memory.
        .hash = [](const SimulationState& state, StateHasher& hasher) { hasher.add(state.pages.hash()); },
        .stamp = [](const SimulationState& state) { return state.pages.stamp(); },
        .save_without_entities = [](const SimulationState&, ByteWriter& out) { Pages().save(out); },
    },
    {
        .section = Section::starts,
        .name = "games that have started",
        .scope = StateScope::global,
        .save = [](const SimulationState& state, ByteWriter& out) { state.starts.save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.starts.restore(in); },
        .hash = [](const SimulationState& state,
                   StateHasher& hasher) { hasher.chain(StateHasher::Link::starts, state.starts.hash()); },
    },
    {
        .section = Section::level,
        .name = "level",
        .scope = StateScope::global,
        // A world that has only ever been flat saves no bytes.
        .save =
            [](const SimulationState& state, ByteWriter& out) {
                if (state.world->level().hash() != 0 || state.level_history.changed_since(0)) {
                    out.put(state.world->level().hash());
                }
                state.level_history.save(out);
            },
        .restore =
            [](SimulationState& state, ByteReader& in) {
                in.require((in.at_end() ? 0 : in.get<uint64_t>()) == state.world->level().hash());
                state.level_history.restore(in);
            },
        .hash =
            [](const SimulationState& state, StateHasher& hasher) {
                hasher.add(state.world->level().hash() + state.level_history.hash());
            },
        .stamp =
            [](const SimulationState& state) {
                return state.world->level().hash() + state.level_history.hash();
            },
    },
    {
        .section = Section::scene,
        .name = "scene",
        .scope = StateScope::global,
        .save = [](const SimulationState& state, ByteWriter& out) { state.scene_ledger.save(out); },
        .restore = [](SimulationState& state, ByteReader& in) { state.scene_ledger.restore(in); },
        .hash = [](const SimulationState& state,
                   StateHasher& hasher) { hasher.add(state.scene_ledger.hash()); },
        .stamp =
            [](const SimulationState& state) {
                return state.scene_ledger.hash() + (state.scene_ledger.is_known() ? 1 : 0);
            },
    },
    {
        .section = Section::offline_players,
        .section_count = offline_player_sections,
        .name = "absent players",
        .scope = StateScope::global,
        .save = [](const SimulationState& state, ByteWriter& out,
                   size_t part) { state.offline.save(part, out); },
        .restore = [](SimulationState& state, ByteReader& in,
                      size_t part) { state.offline.restore(part, in); },
        .hash = [](const SimulationState& state, StateHasher& hasher) { hasher.add(state.offline.hash()); },
        .stamp = [](const SimulationState& state, size_t part) { return state.offline.hash(part); },
    },
};

constexpr bool sections_rise() {
    size_t next = 0;
    for (const StatePiece& piece : state_pieces) {
        if (static_cast<size_t>(piece.section) < next) {
            return false;
        }
        next = static_cast<size_t>(piece.section) + piece.section_count;
    }
    return next <= section_bound;
}

static_assert(
    std::ranges::all_of(state_pieces, [](const StatePiece& piece) { return piece.is_complete(); }),
    "a piece of state needs a save, a restore and a hash, and the functions that its scope asks for");
static_assert(sections_rise(), "rollback restores sections by number, so the table must have that order");

// For a section before the piece's first, it wraps round to a number past any count.
size_t part_within(const StatePiece& piece, Section section) {
    return static_cast<size_t>(section) - static_cast<size_t>(piece.section);
}

const StatePiece* find_state_piece(Section section) {
    for (const StatePiece& piece : state_pieces) {
        if (part_within(piece, section) < piece.section_count) {
            return &piece;
        }
    }
    return nullptr;
}

} // namespace

std::span<const StatePiece> state_table() {
    return state_pieces;
}

bool is_declared(Section section) {
    return find_state_piece(section) != nullptr;
}

const StatePiece& piece_with(Section section) {
    const StatePiece* const piece = find_state_piece(section);
    LPL_CHECK(piece != nullptr);
    return *piece;
}

void for_each_section(const SimulationState& state,
                      FunctionRef<void(Section, std::optional<uint64_t>)> visit) {
    for (const StatePiece& piece : state_pieces) {
        for (size_t part = 0; part < piece.section_count; ++part) {
            visit(static_cast<Section>(static_cast<size_t>(piece.section) + part),
                  piece.stamp.is_set() ? std::optional(piece.stamp(state, part)) : std::nullopt);
        }
    }
}

void save_section(const SimulationState& state, Section section, Bytes& bytes) {
    const StatePiece& piece = piece_with(section);
    bytes.clear();
    ByteWriter out(bytes);
    piece.save(state, out, part_within(piece, section));
}

bool restore_section(SimulationState& state, Section section, ByteView bytes) {
    const StatePiece& piece = piece_with(section);
    ByteReader in(bytes);
    piece.restore(state, in, part_within(piece, section));
    return in.finished();
}

uint64_t hash_sections(const SimulationState& state, FunctionRef<bool(EntityId)> covers) {
    const bool with_global = covers(EntityId::none);
    StateHasher hasher(covers);
    for (const StatePiece& piece : state_pieces) {
        if (with_global || piece.scope != StateScope::global) {
            piece.hash(state, hasher);
        }
    }
    return hasher.sum() + (with_global && !state.is_of_version_1 ? hasher.chained() : 0);
}

} // namespace lpl
