#include "sim/state/state.hpp"

#include "sim/state/table.hpp"
#include "world/serial/entity_bundle.hpp"

namespace lpl {

SimulationState::SimulationState(const SimulationSettings& given, std::unique_ptr<World> populated,
                                 std::unique_ptr<Tiers> first_tiers, Platforms first_platforms,
                                 Rewind first_rewind, Scene scene)
    : settings(given), world(std::move(populated)), tiers(std::move(first_tiers)),
      platforms(std::move(first_platforms)), players(*world, given, std::move(scene.spawn_areas)),
      rewind(std::move(first_rewind)), scene_ledger(scene, given), scene_anchors(std::move(scene.anchors)) {
    world->add_observer(rewind);
    world->add_observer(timers);
}

RowConfiguration SimulationState::row_configuration() const {
    return {world->schema(), world->chunk_shift(), settings.world.max_entities,
            tiers ? 0 : trait::background | trait::hibernated};
}

void SimulationState::sweep_blobs() {
    // A command that waits for the next flush may hold an id.
    if (world->blobs().wants_sweep() && !world->has_commands()) {
        world->mark_blobs();
        tables.mark_blobs();
        world->blobs().sweep();
    }
}

Result<> SimulationState::restore(Tick earlier, std::span<const ChunkCoord> emptied,
                                  std::span<const Rows* const> rows, std::span<const SectionView> sections) {
    if (!world->restore(emptied, rows)) {
        return fail("it has an entity twice, or more than world.max_entities ({})",
                    settings.world.max_entities);
    }
    tick = earlier;
    effects.discard_after(tick);
    pages.forget_moves();
    offline.forget_latest_tick();
    for (const auto& [section, bytes] : sections) {
        if (!restore_section(*this, section, bytes)) {
            return fail("its section {} is malformed", static_cast<int>(section));
        }
    }
    return {};
}

Result<> SimulationState::load(const SavedState& saved) {
    std::vector<const Rows*> rows;
    for (const Rows& some : saved.rows) {
        rows.push_back(&some);
        if (std::ranges::any_of(std::span(some.chunk()[column::id], some.size()),
                                [&](EntityId id) { return id >= World::id_for(saved.tick + 1, 0); })) {
            return fail("it has an entity from a later tick");
        }
    }
    if (saved.tick >= tick_limit) {
        return fail("its tick is past any that a world can reach");
    }
    std::vector<ChunkCoord> emptied;
    world->for_each_chunk([&](const Chunk& chunk) { emptied.push_back(chunk.coord()); });
    std::vector<SectionView> sections;
    for_each_section(*this, [&](Section section, std::optional<uint64_t>) {
        const auto found = saved.sections.find(section);
        sections.push_back({section, found != saved.sections.end() ? found->second : ByteView()});
    });
    world->set_level(saved.level);
    if (Result<> restored = restore(saved.tick, emptied, rows, sections); !restored) {
        return restored;
    }
    if (!relations_fit(world->relations(), saved.rows)) {
        return fail("its names and attachments do not fit its entities");
    }
    effects.discard_after(0);
    if (tiers) {
        tiers->recount();
    }
    return {};
}

} // namespace lpl
