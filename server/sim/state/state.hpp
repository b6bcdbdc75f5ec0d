#pragma once

#include "sim/authority.hpp"
#include "sim/events.hpp"
#include "sim/game/effects.hpp"
#include "sim/game/starts.hpp"
#include "sim/game/tables.hpp"
#include "sim/game/timers.hpp"
#include "sim/lag_compensation/rewind.hpp"
#include "sim/players/players.hpp"
#include "sim/scene_edits/edit.hpp"
#include "sim/scene_edits/level_history.hpp"
#include "sim/tiers/tiers.hpp"

namespace lpl {

struct RowConfiguration;

/// All that one tick leaves for the next. The step's systems change it, and hold no state of their own.
struct SimulationState {
    SimulationState(const SimulationSettings& given, std::unique_ptr<World> populated,
                    std::unique_ptr<Tiers> first_tiers, Platforms first_platforms, Rewind first_rewind,
                    Scene scene);
    /// The world has pointers to the members that observe it.
    SimulationState(const SimulationState&) = delete;
    SimulationState& operator=(const SimulationState&) = delete;

    /// Whether this simulation decides for the entity. `none` stands for the world itself.
    [[nodiscard]] bool acts_for(EntityId id) const {
        return id == EntityId::none ? authority->leads() : !world->is_ghost(id);
    }
    /// Frees the blobs that nothing holds any more, if that is due. Call it at the end of a step.
    void sweep_blobs();
    /// How to read stored entities for this world.
    [[nodiscard]] RowConfiguration row_configuration() const;

    /// Replaces all of the state, and checks that it is sound. After an error the state is of no more use.
    [[nodiscard]] Result<> load(const SavedState& saved);
    /// Goes back to an earlier state of its own, given all of it that differs. The world must have that
    /// state's level already. See World::restore().
    [[nodiscard]] Result<> restore(Tick earlier, std::span<const ChunkCoord> emptied,
                                   std::span<const Rows* const> rows, std::span<const SectionView> sections);

    const SimulationSettings settings;
    /// The number of steps begun, so within a step it is the tick being made.
    Tick tick = 0;
    const std::unique_ptr<World> world;

    // Each of these is saved, restored and hashed by its row in state/table.cpp.

    /// Null when tiers are off.
    const std::unique_ptr<Tiers> tiers;
    Platforms platforms;
    Players players;
    Rewind rewind;
    Events events{settings.max_touches};
    Timers timers{settings.game.timers, settings.game.max_timers};
    Tables tables{settings.game.tables, settings.game.max_table_entries, settings.game.table_infos,
                  &world->blobs()};
    OfflinePlayers offline;
    Pages pages;
    Starts starts;
    LevelHistory level_history;
    SceneLedger scene_ledger;
    /// As the scene last gave them, for when tiers are turned on later in the world's life.
    std::vector<Anchor> scene_anchors;
    /// Simulation version 1 saved the state, and no tick has been made since. Such a state keeps the hash
    /// that version 1 gave it.
    bool is_of_version_1 = false;

    // These are neither saved nor hashed.

    /// What ticks have sent out, until it is released. A tick that is undone takes its effects back.
    Effects effects{settings.game.max_effect_bytes};
    SoleAuthority sole_authority{offline};
    /// Never null.
    Authority* authority = &sole_authority;
};

} // namespace lpl
