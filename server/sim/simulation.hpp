#pragma once

#include "sim/effects.hpp"
#include "sim/events.hpp"
#include "sim/falls.hpp"
#include "sim/level_history.hpp"
#include "sim/offline_players.hpp"
#include "sim/players.hpp"
#include "sim/rewind.hpp"
#include "sim/scene_edit.hpp"
#include "sim/share.hpp"
#include "sim/starts.hpp"
#include "sim/tables.hpp"
#include "sim/tiers.hpp"
#include "sim/timers.hpp"
#include "sim/wander.hpp"

namespace lpl {

struct RowTerms;

[[nodiscard]] BodyDef to_body_def(const NewBody& body);

/// Values of System::order in the PreSwap phase. The simulation's own systems take some, and leave the rest.
namespace stage {
inline constexpr int before_frame = -3; ///< A game's: those who leave in this tick are still there.
inline constexpr int platforms = -2;
inline constexpr int frame = -1;
inline constexpr int before_physics = 0; ///< A game's.
inline constexpr int physics = 1;
inline constexpr int after_physics = 2; ///< A game's: the buffers are swapped, and the world is flushed.
inline constexpr int record = 3;
} // namespace stage

struct SimulationCounters {
    uint32_t entities = 0;
    uint32_t chunks = 0;
    WorldCounters world;
    /// Of the latest tick.
    StepCounts physics;
    /// Contacts and trigger overlaps that are being followed.
    uint64_t touches = 0;
    uint64_t touch_overflow_ticks = 0;
    TierCounts tiers;
    uint64_t refused_tier_changes = 0;
    BackendKind backend = BackendKind::cpu;
    GpuReadings gpu;
    /// Entities whose past positions are kept.
    uint32_t rewindable = 0;
    /// Rewindable entities that spawned at max_rewindable, and so have no history.
    uint64_t refused_rewindable = 0;
    uint32_t timers = 0;
    uint64_t refused_timers = 0;
    uint32_t table_entries = 0;
    uint64_t refused_table_entries = 0;
    uint64_t dropped_effects = 0;
    uint32_t pages = 0;
    uint64_t paged_entities = 0;
    /// All offline players, and those of them that are in the store.
    uint64_t absent_players = 0;
    uint64_t stored_players = 0;
    /// Joins that were refused because the saved avatar could not be decoded.
    uint64_t unreadable_avatars = 0;
    FallCounts falls{};
    /// Bodies that a change of level has moved.
    uint64_t displaced_bodies = 0;
};

/// The world and the systems that advance it: state(t + 1) = step(state(t), frame(t)). It reads no clock,
/// socket, file or unseeded random number, so the same settings and frames give the same hash everywhere.
class Simulation {
public:
    [[nodiscard]] static Result<std::unique_ptr<Simulation>> create(const SimulationSettings& settings,
                                                                    WorkerPool& pool);
    /// With this scene in place of the one that the settings name.
    [[nodiscard]] static Result<std::unique_ptr<Simulation>> create(const SimulationSettings& settings,
                                                                    Scene scene, WorkerPool& pool);

    /// Runs the PreSwap systems, swaps and flushes, and runs the PostSwap systems.
    void step(const Frame& frame);
    /// Its two halves. A tick that nobody is to be shown needs only the first.
    void advance(const Frame& frame);
    void publish(const Frame& frame);

    /// By default a system runs at stage::before_physics. Add systems before the first step.
    [[nodiscard]] Result<SystemId> add_system(System system);
    /// Applies the world's commands now. Only a system that writes "world" may call it.
    void flush();

    /// The number of steps begun, so within a step it is the tick being made.
    [[nodiscard]] Tick tick() const { return tick_; }
    /// Only within a step.
    [[nodiscard]] const Frame& frame() const { return *frame_; }
    [[nodiscard]] const SimulationSettings& settings() const { return settings_; }
    [[nodiscard]] const World& world() const { return *world_; }
    /// Commands that are queued between steps are applied at the start of the next.
    [[nodiscard]] World& world() { return *world_; }
    /// `none` if the player is not in, or was refused for lack of room.
    [[nodiscard]] EntityId avatar_of(PlayerId player) const { return players_.avatar_of(player); }
    [[nodiscard]] const Players& players() const { return players_; }
    /// Not for a game: whether a player is in memory or in the store depends on the disk's time.
    [[nodiscard]] const OfflinePlayers& offline_players() const { return offline_; }
    /// What became of each of the latest frame's `spawns`: `none` if it was refused.
    [[nodiscard]] std::span<const EntityId> new_bodies() const { return new_bodies_; }
    /// A system sees this tick's after physics, and none before it. It declares "events".
    [[nodiscard]] const Events& events() const { return events_; }
    /// After physics: the bodies that have fallen out of the world in this tick, by id. Those that are still
    /// out after the game's turn are removed, or if they are avatars respawned. It declares "events".
    [[nodiscard]] std::span<const EntityId> fallen() const { return falls_.fallen(); }
    [[nodiscard]] const BackendStatus& backend() const { return physics_->status(); }
    /// Only a system that writes "world" may change these four.
    [[nodiscard]] Starts& starts() { return starts_; }
    [[nodiscard]] Timers& timers() { return timers_; }
    [[nodiscard]] Tables& tables() { return tables_; }
    [[nodiscard]] Effects& effects() { return effects_; }
    /// Null when tiers are off.
    [[nodiscard]] const Tiers* tiers() const { return tiers_.get(); }

    /// As query_ray(), but into the world as the player saw it, by the `view_lag` of their input in force,
    /// and through their own avatar. Any worker may ask, in a system that reads "players" and what a query
    /// reads.
    [[nodiscard]] std::optional<Hit> ray_seen_by(PlayerId player, WideVec3 from, Vec3 by,
                                                 const QueryFilter& filter = {}) const {
        return rewind_.ray(tick_, players_.view_lag_of(player), avatar_of(player), from, by, filter);
    }
    /// As query_ray(), but with rewindable entities where they were `lag` 1/LPL_LAG_STEPS ticks before
    /// tick(), and at most Rewind::max_lag_ms. A lag of 0 rewinds nothing.
    [[nodiscard]] std::optional<Hit> ray_at_lag(uint32_t lag, WideVec3 from, Vec3 by,
                                                const QueryFilter& filter = {}) const {
        return rewind_.ray(tick_, lag, EntityId::none, from, by, filter);
    }

    // All from here to the counters is for between steps, with no command queued.

    /// Of all simulated state.
    [[nodiscard]] uint64_t hash() { return world_->entities_hash() + sections_hash(); }
    /// Of all but the entities in memory.
    [[nodiscard]] uint64_t sections_hash() const;

    /// Names each section. If it has a stamp, that differs whenever the section does.
    void for_each_section(FunctionRef<void(Section, std::optional<uint64_t> stamp)> visit) const;
    /// Replaces `bytes`.
    void save(Section section, Bytes& bytes) const;
    /// Replaces all of the state, and checks that it is sound. After an error the simulation is of no more
    /// use.
    [[nodiscard]] Result<> load(const Snapshot& snapshot);
    /// Goes back to an earlier state of its own, given all of it that differs. The world must have that
    /// state's level already. See World::restore().
    [[nodiscard]] Result<> restore(Tick tick, std::span<const ChunkCoord> emptied,
                                   std::span<const Rows* const> rows, std::span<const SectionView> sections);
    /// How to read stored entities for this world.
    [[nodiscard]] RowTerms row_terms() const;

    /// For a world that is being salvaged, or is leaving its store.
    [[nodiscard]] OfflinePlayers& edit_offline_players() { return offline_; }

    [[nodiscard]] const SceneLedger& scene_ledger() const { return scene_ledger_; }
    /// As the scene last gave them, whatever an operator has done since.
    [[nodiscard]] std::span<const Anchor> scene_anchors() const { return first_anchors_; }

    [[nodiscard]] const Pages& pages() const { return pages_; }
    /// The entities that would leave with the tile.
    [[nodiscard]] std::vector<EntityId> pageable(TierMap::TileCoord tile) {
        return pageable(tile, statics_must_leave(tile));
    }
    /// Of the static boxes in memory.
    [[nodiscard]] uint64_t static_count() const;
    /// Pages out all that it can of a scene that has yet to be saved, for a world that is to hold at most
    /// `max_entities`.
    void page_out_scene(uint32_t max_entities, FunctionRef<void(const Page&)> save_page);

    // The rest of a mesh's needs are in simulation_share.cpp. The first five may be asked within a step.

    /// Null unless it is a node's.
    [[nodiscard]] Share* share() { return share_ ? &*share_ : nullptr; }
    [[nodiscard]] const Share* share() const { return share_ ? &*share_ : nullptr; }
    [[nodiscard]] bool leads() const { return !share_ || share_->leads; }
    /// Whether a game's handlers run here for this entity, of which `none` is the world, or for this player.
    [[nodiscard]] bool acts_for(EntityId id) const {
        return id == EntityId::none ? leads() : !world_->is_ghost(id);
    }
    [[nodiscard]] bool acts_for(PlayerId player) const { return !share_ || acts_for(avatar_of(player)); }

    void set_share(Share share) { share_ = std::move(share); }
    /// The game's reader of Share::orders.
    void set_order_reader(std::function<void(ByteReader&)> read) { read_orders_ = std::move(read); }
    /// Applies what one node's step left in its Share. False if that is malformed.
    [[nodiscard]] bool take_mail(ByteView orders, ByteView absences);

    /// Whether every node has the same of a section, as save_common() gives it.
    [[nodiscard]] static bool is_common(Section section);
    void save_common(Section section, Bytes& bytes) const;
    /// Replaces all of the state with these, and no entity.
    [[nodiscard]] Result<> load_common(Tick tick, std::map<Section, Bytes> sections,
                                       std::shared_ptr<const Level> level);

    /// Writes the timers and touches of these entities, whose ids must rise, and makes them ghosts.
    void give_up(std::span<const EntityId> ids, ByteWriter& out);
    /// Writes the same for all entities that are no ghosts, and changes nothing.
    void save_belongings(ByteWriter& out) const;
    /// Reads either, once the entities are here.
    void take_belongings(ByteReader& in);
    /// See World::mirror().
    [[nodiscard]] bool mirror(std::span<const ForeignRows> rows, std::span<const uint32_t> kept,
                              const Relations& relations);
    /// The sum of this over all nodes is hash(), as one simulation of the whole world has it.
    [[nodiscard]] uint64_t hash_share();

    [[nodiscard]] SimulationCounters counters() const;
    [[nodiscard]] std::span<const SystemTiming> timings() const { return scheduler_.timings(); }
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(*world_, *physics_, events_, rewind_, timers_, tables_, effects_, pages_) +
               (tiers_ ? tiers_->memory_bytes() : 0) + scene_ledger_.memory_bytes();
    }

private:
    /// A body that may be inside or under something static.
    struct Unsettled {
        /// Of several, the first counts.
        enum class Cause : uint8_t { level, spawn, boxes };

        EntityId id;
        Cause cause;
        WideVec3 place{};
    };

    Simulation(const SimulationSettings& settings, std::unique_ptr<World> world,
               std::unique_ptr<PhysicsBackend> physics, std::unique_ptr<Tiers> tiers, Wander wander,
               Platforms platforms, Rewind rewind, Scene scene);
    void add_systems();
    void after_flush();
    void restore(Section section, ByteReader& in);
    /// Of the state that simulation version 1 saved and did not hash.
    [[nodiscard]] uint64_t hash_since_version_2() const;

    void apply_players(SystemId system);
    void apply_edits(SystemId system);
    void keep_avatar(PlayerId player);
    void despawn_leftovers(SystemId system);
    [[nodiscard]] EntityId bring_back(PlayerId player);

    /// For an entity that every node has just made.
    void assign_owner(EntityId id);

    // simulation_level.cpp
    void change_level();
    /// For entities that have come back into the world, which they left in that tick.
    void note_return(const Parcel& parcel, Tick left);
    void note_if_on_change(EntityView body, Tick since);
    void note_waiting_avatars();
    void note_respawned_avatars();
    [[nodiscard]] WideVec3 respawn_place(EntityView avatar) const;
    [[nodiscard]] WideVec3 settled_place(EntityView body, Unsettled::Cause cause) const;
    /// Flushes whenever `queued` fills the queue, so that none is refused.
    void queue_edit(SystemId system, EntityId target, const Edit& edit, size_t& queued);
    void place_bodies(SystemId system);
    void resolve_falls(SystemId system);

    // simulation_scene.cpp
    void take_scene_edit();
    /// Makes the ledger's pending changes, as far as their bodies are in memory and there is room.
    void change_fixtures(SystemId system);
    void remove_fixture(SystemId system, EntityId id, size_t& queued);
    void add_fixtures(std::span<const FixtureChange> changes);
    void reshape_fixture(SystemId system, const FixtureChange& change, size_t& queued);
    void set_fixture_values(SystemId system, const SceneFixture& fixture, size_t& queued);
    void note_bodies_in(EntityView fixture);
    void note_return_to_scene(const Parcel& parcel, Tick left);

    void turn_pages();
    void page_in(const Page& page);
    /// Nothing if the tile is near an avatar or an anchor, is paged out already, or has nothing that may
    /// leave.
    [[nodiscard]] std::optional<Page> page_out(TierMap::TileCoord tile, bool with_statics);
    [[nodiscard]] std::vector<EntityId> pageable(TierMap::TileCoord tile, bool with_statics);
    [[nodiscard]] bool statics_must_leave(TierMap::TileCoord tile) const;
    void seal_tiles();
    [[nodiscard]] bool list_family(EntityView entity, const Box& bounds, std::vector<EntityId>& ids) const;

    SimulationSettings settings_;
    std::unique_ptr<World> world_;
    std::unique_ptr<PhysicsBackend> physics_;
    std::unique_ptr<Tiers> tiers_;
    Wander wander_;
    Platforms platforms_;
    Players players_;
    Rewind rewind_;
    Events events_{settings_.max_touches};
    Timers timers_{settings_.game.timers, settings_.game.max_timers};
    Tables tables_{settings_.game.tables, settings_.game.max_table_entries};
    Effects effects_{settings_.game.max_effect_bytes};
    OfflinePlayers offline_;
    Scratch<EntityId> leaving_avatars_;
    Pages pages_;
    Starts starts_;
    LevelHistory level_history_;
    SceneLedger scene_ledger_;
    Falls falls_;
    /// Empty but from the frame to place_bodies().
    Scratch<Unsettled> unsettled_;
    uint64_t displaced_bodies_ = 0;
    /// The scene's, for when tiers are turned on later in the world's life.
    std::vector<Anchor> first_anchors_;
    std::vector<EntityId> new_bodies_;
    /// By slot. Only pageable() fills it.
    Bitset touching_;
    std::optional<Share> share_;
    std::function<void(ByteReader&)> read_orders_;
    Scratch<EntityId> mirrored_;
    Scheduler scheduler_;
    Tick tick_ = 0;
    /// Simulation version 1 saved the state, and no tick has been made since. It keeps the hash that it had.
    bool is_of_version_1_ = false;
    const Frame* frame_ = nullptr;
};

} // namespace lpl
