#pragma once

#include "tick/driver.hpp"
#include "tick/timeline.hpp"

namespace lpl {

/// Steps a world that this server has to itself, with the frames that its own clients fill.
class LiveDriver final : public TickDriver {
public:
    /// Whoever the state has as connected leaves in the first tick.
    explicit LiveDriver(const TickContext& context);

    /// Without a store, a tick counts as durable as soon as it is final.
    void set_storage(StorageHooks hooks) { timeline_.set_storage(std::move(hooks)); }

    void receive() override;
    [[nodiscard]] Advance advance() override;
    void persist() override;
    void release(EffectSink sink) override;
    void end_tick(uint64_t duration_ns) override;

    void set_paused(bool pause) override;
    /// Makes every tick so far final, and waits a short while for them to be durable.
    void settle() override;
    [[nodiscard]] Result<EntityId> spawned(size_t index) const override;
    [[nodiscard]] PlayerLookup look_up(PlayerId player) override { return timeline_.look_up(player); }

private:
    /// The answer stays the same from receive() until end_tick().
    [[nodiscard]] bool may_step() const { return !paused() && context_.counters.hold == Hold::none; }
    void step();
    void watch_cameras();

    TickContext context_;
    Timeline timeline_;
    Tick durable_tick_ = 0;
    /// This tick has left no room for the next, and so has been made final.
    bool was_full_ = false;
};

} // namespace lpl
