#pragma once

#include "core/host/clock.hpp"
#include "sim/storage_hooks.hpp"
#include "tick/hold.hpp"
#include "tick/rollback_settings.hpp"

namespace lpl {

class Simulation;
class StateRing;

/// Steps a simulation, and knows which ticks are final. With rollback, a tick can be resimulated with a late
/// input until it is a window old. Without, each tick is final as soon as it has been stepped.
class Timeline {
public:
    Timeline(Simulation& simulation, const RollbackSettings& settings, const Clock& clock);
    ~Timeline();

    void set_storage(StorageHooks hooks) { storage_ = std::move(hooks); }

    /// Offers the input that a player meant for a tick that has been made. It replaces the player's input in
    /// that frame, and stands for the guesses in the later ones. False leaves all as it was.
    [[nodiscard]] bool amend(Tick tick, const PlayerInput& late);
    /// Until the next step, no rollback is begun that would likely take longer than this.
    void limit_rollback(uint64_t spare_ns) { spare_ns_ = spare_ns; }

    /// Resimulates from the first amended tick, and then steps the next. The frame has at most one input for
    /// each player.
    void step(Frame& frame);
    /// Has what is paged out around a camera brought back, and kept for a while.
    void watch(WideVec3 place) const {
        if (storage_.watch) {
            storage_.watch(place);
        }
    }
    /// Has the store fetch an offline player, and says how far that is. It never waits. A join or a deletion
    /// that the answer does not allow is dropped from the next frame.
    [[nodiscard]] PlayerLookup look_up(PlayerId player) const {
        return storage_.look_up ? storage_.look_up(player) : PlayerLookup{};
    }
    /// Makes every tick so far final.
    void settle();
    /// Waits until the final ticks are durable, but not for long.
    void flush_storage() const {
        if (storage_.flush) {
            storage_.flush();
        }
    }
    /// Call it after each step, and also while paused, which takes a settle(). Returns the last tick that is
    /// durable, or with no store final.
    [[nodiscard]] Tick between_ticks(bool paused);
    /// Unless this is `none`, the caller must make no step. Only final ticks are saved, so a hold takes a
    /// settle() to end.
    [[nodiscard]] Hold hold() const;

    [[nodiscard]] Tick final_tick() const { return final_tick_; }
    [[nodiscard]] const TimelineCounters& counters() const { return counters_; }
    /// How long the latest step spent resimulating, by the clock.
    [[nodiscard]] uint64_t repeat_ns() const { return repeat_ns_; }

private:
    struct Recent {
        Frame frame;
        TickRecord record;
    };

    /// A player who has caused a rollback, and the tick from which they may cause the next.
    struct Cooldown {
        EntityId id;
        Tick until = 0;
    };

    [[nodiscard]] Recent& recent(Tick tick) { return recent_[tick % recent_.size()]; }
    [[nodiscard]] lpl_player_input* input_of(Tick tick, PlayerId player);
    [[nodiscard]] bool afford(Tick from, PlayerId player);
    void repeat_amended();
    void record(const Frame& frame);
    void finalise(Tick last);
    void time_storage(FunctionRef<void()> work);

    Simulation& simulation_;
    RollbackSettings settings_;
    const Clock& clock_;
    StorageHooks storage_;
    /// Null without rollback.
    std::unique_ptr<StateRing> states_;
    std::vector<Recent> recent_;
    Tick final_tick_;

    /// The first tick that has been amended since the last step.
    std::optional<Tick> amended_;
    /// How many ticks the budget allows to be resimulated now.
    uint32_t credit_;
    IdMap<Cooldown> cooldowns_;
    uint64_t spare_ns_ = UINT64_MAX;
    uint64_t repeat_ns_ = 0;
    /// What resimulating one tick is expected to take.
    uint64_t tick_ns_ = 0;
    TimelineCounters counters_;
};

} // namespace lpl
