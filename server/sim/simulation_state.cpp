// Saving the simulation's state, and putting it back.

#include "sim/simulation.hpp"

#include "world/hash.hpp"
#include "world/parcel.hpp"

namespace lpl {
namespace {

Section absentee_section(size_t part) {
    return static_cast<Section>(static_cast<size_t>(Section::absentees) + part);
}

size_t absentee_part(Section section) {
    return static_cast<size_t>(section) - static_cast<size_t>(Section::absentees);
}

} // namespace

// In the order in which they must be restored.
void Simulation::for_each_section(FunctionRef<void(Section, std::optional<uint64_t>)> visit) const {
    visit(Section::scenery, platforms_.hash() + players_.spawn_areas_stamp() + scene_ledger_.edit_tick());
    visit(Section::relations, world_->relations().hash());
    for (const Section section : {Section::players, Section::events, Section::rewind, Section::tiers}) {
        visit(section, std::nullopt);
    }
    visit(Section::timers, timers_.hash());
    visit(Section::tables, tables_.hash());
    visit(Section::pages, pages_.stamp());
    visit(Section::starts, std::nullopt);
    visit(Section::level, world_->level().hash() + level_history_.hash());
    visit(Section::scene, scene_ledger_.hash() + (scene_ledger_.is_known() ? 1 : 0));
    for (size_t part = 0; part < absentee_sections; ++part) {
        visit(absentee_section(part), offline_.hash(part));
    }
}

uint64_t Simulation::hash_since_version_2() const {
    uint64_t anchors = 0;
    for (const auto& [name, at] : first_anchors_) {
        anchors += mix64(hash_text(name) + hash_text({reinterpret_cast<const char*>(&at), sizeof at}));
    }
    uint64_t hash = 0;
    for (const uint64_t part : {players_.connected_hash(), players_.spawn_areas_stamp(), anchors,
                                starts_.hash(), offline_.count(), offline_.stored().unread}) {
        hash = mix64(hash + part);
    }
    return hash;
}

void Simulation::save(Section section, Bytes& bytes) const {
    bytes.clear();
    ByteWriter out(bytes);
    switch (section) {
    case Section::scenery:
        platforms_.save(out);
        players_.save_spawn_areas(out);
        return write_anchors(out, first_anchors_);
    case Section::relations:
        return world_->relations().save(out);
    case Section::players:
        players_.save(out);
        return is_of_version_1_ ? void() : out.put(offline_.stored());
    case Section::events:
        return events_.save(out);
    case Section::rewind:
        return rewind_.save(out);
    case Section::tiers:
        return tiers_ ? tiers_->save(out) : void();
    case Section::timers:
        return timers_.save(out);
    case Section::tables:
        return tables_.save(out);
    case Section::pages:
        return pages_.save(out);
    case Section::starts:
        return starts_.save(out);
    case Section::scene:
        return scene_ledger_.save(out);
    case Section::level:
        if (world_->level().hash() != 0 || level_history_.changed_since(0)) {
            out.put(world_->level().hash());
        }
        return level_history_.save(out);
    default:
        return offline_.save(absentee_part(section), out);
    }
}

void Simulation::restore(Section section, ByteReader& in) {
    switch (section) {
    case Section::scenery:
        platforms_.restore(in);
        players_.restore_spawn_areas(in);
        first_anchors_ = read_anchors(in);
        return;
    case Section::relations:
        return world_->restore_relations(in);
    case Section::players:
        players_.restore(in);
        is_of_version_1_ = in.at_end();
        return offline_.restore(is_of_version_1_ ? OfflinePlayers::Ledger{}
                                                 : in.get<OfflinePlayers::Ledger>());
    case Section::events:
        return events_.restore(in);
    case Section::rewind:
        return rewind_.restore(in, tick_);
    case Section::tiers:
        if (!tiers_) {
            return void(in.take(in.left()));
        }
        return in.at_end() ? tiers_->restart(settings_.tiers.radii, first_anchors_) : tiers_->restore(in);
    case Section::timers:
        return timers_.restore(in);
    case Section::tables:
        return tables_.restore(in);
    case Section::pages:
        pages_.restore(in);
        return seal_tiles();
    case Section::starts:
        return starts_.restore(in);
    case Section::scene:
        return scene_ledger_.restore(in);
    case Section::level:
        in.require((in.at_end() ? 0 : in.get<uint64_t>()) == world_->level().hash());
        return level_history_.restore(in);
    default:
        return offline_.restore(absentee_part(section), in);
    }
}

Result<> Simulation::restore(Tick tick, std::span<const ChunkCoord> emptied,
                             std::span<const Rows* const> rows, std::span<const SectionView> sections) {
    if (!world_->restore(emptied, rows)) {
        return fail("it has an entity twice, or more than world.max_entities ({})",
                    settings_.world.max_entities);
    }
    tick_ = tick;
    effects_.discard_after(tick);
    pages_.forget_moves();
    offline_.forget_latest_tick();
    for (const auto& [section, bytes] : sections) {
        ByteReader in(bytes);
        restore(section, in);
        if (!in.finished()) {
            return fail("its section {} is malformed", static_cast<int>(section));
        }
    }
    return {};
}

Result<> Simulation::load(const Snapshot& snapshot) {
    std::vector<const Rows*> rows;
    for (const Rows& some : snapshot.rows) {
        rows.push_back(&some);
        if (std::ranges::any_of(std::span(some.chunk()[column::id], some.size()),
                                [&](EntityId id) { return id >= World::id_for(snapshot.tick + 1, 0); })) {
            return fail("it has an entity from a later tick");
        }
    }
    if (snapshot.tick >= tick_limit) {
        return fail("its tick is past any that a world can reach");
    }
    std::vector<ChunkCoord> emptied;
    world_->for_each_chunk([&](const Chunk& chunk) { emptied.push_back(chunk.coord()); });
    std::vector<SectionView> sections;
    for_each_section([&](Section section, std::optional<uint64_t>) {
        const auto found = snapshot.sections.find(section);
        sections.push_back({section, found != snapshot.sections.end() ? found->second : ByteView()});
    });
    world_->set_level(snapshot.level);
    if (Result<> restored = restore(snapshot.tick, emptied, rows, sections); !restored) {
        return restored;
    }
    if (!relations_fit(world_->relations(), snapshot.rows)) {
        return fail("its names and attachments do not fit its entities");
    }
    effects_.discard_after(0);
    if (tiers_) {
        tiers_->recount();
    }
    return {};
}

RowTerms Simulation::row_terms() const {
    return {world_->schema(), world_->chunk_shift(), settings_.world.max_entities,
            tiers_ ? 0 : trait::background | trait::hibernated};
}

} // namespace lpl
