#pragma once

#include "core/check.hpp"
#include "scene/wander.hpp"
#include "sim/falls.hpp"
#include "sim/paging/paging.hpp"
#include "sim/players/avatars.hpp"
#include "sim/players/steering.hpp"
#include "sim/scene_edits/editor.hpp"
#include "sim/state/state.hpp"

#include <functional>

namespace lpl {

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

/// A simulation's figures, for metrics and status.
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
    GpuMetricValues gpu;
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
///
/// This class only runs the systems in order. The data is a SimulationState, and each job has a class of its
/// own.
class Simulation {
public:
    [[nodiscard]] static Result<std::unique_ptr<Simulation>> create(const SimulationSettings& settings,
                                                                    WorkerPool& pool);
    /// With this scene in place of the one that the settings name.
    [[nodiscard]] static Result<std::unique_ptr<Simulation>> create(const SimulationSettings& settings,
                                                                    Scene scene, WorkerPool& pool);

    /// Runs the PreSwap systems, swaps and flushes, and runs the PostSwap systems.
    void step(const Frame& frame);
    /// The two halves of step(). A tick that nobody is to be shown, such as a resimulated one, needs only
    /// advance().
    void advance(const Frame& frame);
    void publish(const Frame& frame);

    /// By default a system runs at stage::before_physics. Add systems before the first step.
    [[nodiscard]] Result<SystemId> add_system(System system);
    /// Applies the world's commands now. Only a system that writes "world" may call it.
    void flush() { state_.world->flush(state_.tick); }

    /// The number of steps begun, so within a step it is the tick being made.
    [[nodiscard]] Tick tick() const { return state_.tick; }
    /// Only within a step.
    [[nodiscard]] const Frame& frame() const {
        LPL_ASSERT(frame_ != nullptr);
        return *frame_;
    }
    [[nodiscard]] const SimulationSettings& settings() const { return state_.settings; }
    [[nodiscard]] const World& world() const { return *state_.world; }
    /// Commands that are queued between steps are applied at the start of the next.
    [[nodiscard]] World& world() { return *state_.world; }
    /// `none` if the player is not in, or was refused for lack of room.
    [[nodiscard]] EntityId avatar_of(PlayerId player) const { return state_.players.avatar_of(player); }
    [[nodiscard]] const Players& players() const { return state_.players; }
    [[nodiscard]] const Steering& steering() const { return steering_; }
    [[nodiscard]] Steering& steering() { return steering_; }
    /// Not for a game: whether a player is in memory or in the store depends on the disk's time.
    [[nodiscard]] const OfflinePlayers& offline_players() const { return state_.offline; }
    /// What became of each of the latest frame's `spawns`: `none` if it was refused.
    [[nodiscard]] std::span<const EntityId> new_bodies() const { return new_bodies_; }
    /// A system sees this tick's events after physics, and none before physics. The system must read
    /// "events".
    [[nodiscard]] const Events& events() const { return state_.events; }
    /// After physics: the bodies that have fallen out of the world in this tick, by id. Those that are still
    /// out after the game's turn are removed, or if they are avatars respawned. A system that asks must read
    /// "events".
    [[nodiscard]] std::span<const EntityId> fallen() const { return falls_.fallen(); }
    [[nodiscard]] const BackendStatus& backend() const { return physics_->status(); }
    /// Only a system that writes "world" may change these four.
    [[nodiscard]] Starts& starts() { return state_.starts; }
    [[nodiscard]] Timers& timers() { return state_.timers; }
    [[nodiscard]] Tables& tables() { return state_.tables; }
    [[nodiscard]] Effects& effects() { return state_.effects; }
    /// Null when tiers are off.
    [[nodiscard]] const Tiers* tiers() const { return state_.tiers.get(); }

    /// As query_ray(), but into the world as the player saw it, by the `view_lag` of their input in force,
    /// and through their own avatar. Any worker may ask, in a system that reads "players" and what a query
    /// reads.
    [[nodiscard]] std::optional<Hit> ray_seen_by(PlayerId player, WideVec3 from, Vec3 by,
                                                 const QueryFilter& filter = {}) const {
        return state_.rewind.ray(state_.tick, state_.players.view_lag_of(player), avatar_of(player), from, by,
                                 filter);
    }
    /// As query_ray(), but with rewindable entities where they were `lag` 1/LPL_LAG_STEPS ticks before
    /// tick(), and at most Rewind::max_lag_ms. A lag of 0 rewinds nothing.
    [[nodiscard]] std::optional<Hit> ray_at_lag(uint32_t lag, WideVec3 from, Vec3 by,
                                                const QueryFilter& filter = {}) const {
        return state_.rewind.ray(state_.tick, lag, EntityId::none, from, by, filter);
    }

    [[nodiscard]] const Pages& pages() const { return state_.pages; }
    [[nodiscard]] const SceneLedger& scene_ledger() const { return state_.scene_ledger; }
    /// All of the state, for whatever stores it or divides it among nodes. A system uses the accessors above.
    [[nodiscard]] const SimulationState& state() const { return state_; }
    [[nodiscard]] SimulationState& state() { return state_; }

    /// Which part of the world this simulation decides for: all, unless it is a node's.
    [[nodiscard]] Authority& authority() const { return *state_.authority; }
    /// Whether a game's handlers run here for this entity, of which `none` is the world, or for this player.
    [[nodiscard]] bool acts_for(EntityId id) const { return state_.acts_for(id); }
    [[nodiscard]] bool acts_for(PlayerId player) const {
        return !authority().is_partial() || acts_for(avatar_of(player));
    }

    // All from here to the counters is for between steps, with no command queued.

    /// The state hash.
    [[nodiscard]] uint64_t hash() { return state_.world->entities_hash() + sections_hash(); }
    /// The hash of all state except the entities in memory.
    [[nodiscard]] uint64_t sections_hash() const;

    /// Names each section. If it has a stamp, that differs whenever the section does.
    void for_each_section(FunctionRef<void(Section, std::optional<uint64_t> stamp)> visit) const;
    /// Replaces `bytes`.
    void save(Section section, Bytes& bytes) const;
    /// See SimulationState for these three.
    [[nodiscard]] Result<> load(const SavedState& saved_state) { return state_.load(saved_state); }
    [[nodiscard]] Result<> restore(Tick tick, std::span<const ChunkCoord> emptied,
                                   std::span<const Rows* const> rows, std::span<const SectionView> sections) {
        return state_.restore(tick, emptied, rows, sections);
    }
    [[nodiscard]] RowConfiguration row_configuration() const;

    [[nodiscard]] Paging& paging() { return paging_; }

    /// The game's reader of what it has written to Authority::forwarded_commands().
    void set_command_reader(std::function<void(ByteReader&)> read) { read_commands_ = std::move(read); }
    /// Has the game apply such commands, from any simulation of the world. False if they are malformed.
    [[nodiscard]] bool apply_commands(ByteView commands);

    [[nodiscard]] SimulationCounters counters() const;
    [[nodiscard]] std::span<const SystemTiming> timings() const { return scheduler_.timings(); }
    [[nodiscard]] size_t memory_bytes() const;

private:
    Simulation(const SimulationSettings& settings, std::unique_ptr<World> world,
               std::unique_ptr<PhysicsBackend> physics, std::unique_ptr<Tiers> tiers, Wander wander,
               Platforms platforms, Rewind rewind, Scene scene);
    void add_systems();
    void apply_frame(SystemId system);
    /// Applies the frame's spawns and despawns, which are an operator's.
    void apply_edits(SystemId system);

    SimulationState state_;
    std::unique_ptr<PhysicsBackend> physics_;
    Wander wander_;
    Steering steering_{*state_.world, state_.players, state_.settings};
    Falls falls_;
    BodyPlacement placement_{state_};
    Avatars avatars_{state_, placement_};
    SceneEditor scene_editor_{state_, placement_};
    Paging paging_{state_, placement_};
    std::vector<EntityId> new_bodies_;
    std::function<void(ByteReader&)> read_commands_;
    Scheduler scheduler_;
    const Frame* frame_ = nullptr;
};

} // namespace lpl
