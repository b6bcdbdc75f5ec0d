#pragma once

#include "store/replay/replayer.hpp"
#include "tick/driver.hpp"

namespace lpl {

/// Shows a recording to spectators. The simulation may stand still, run fast or jump back, so clients are
/// told ticks of the driver's own, which rise by one with each tick of the server.
class PlaybackDriver final : public TickDriver {
public:
    struct Options {
        Tick first = 0;
        Tick last = 0;
        /// Ticks of the recording for each tick of the server.
        double speed = 1;
        /// After the last tick: start again, or else stay there. With neither, the playback ends.
        bool loop = false;
        bool hold = false;
    };

    /// The replayer must step the context's simulation, and outlive the driver.
    PlaybackDriver(const TickContext& context, Replayer& replayer, const Options& options, StoreLog log);

    void receive() override;
    [[nodiscard]] Advance advance() override;
    void release(EffectSink sink) override;

    [[nodiscard]] bool is_read_only() const override { return true; }
    [[nodiscard]] Result<> check_editable() const override { return fail("a recording cannot be changed"); }
    [[nodiscard]] Result<EntityId> spawned(size_t /*index*/) const override { return EntityId::none; }

    [[nodiscard]] double speed() const { return options_.speed; }
    void set_speed(double factor) { options_.speed = factor; }
    /// It may take several ticks of the server, and goes on while paused.
    void seek(Tick tick) { seek_target_ = tick; }
    [[nodiscard]] bool is_seeking() const { return seek_target_.has_value(); }
    /// Set once the last tick has been played, or the recording has failed to load.
    [[nodiscard]] const std::optional<Result<>>& ended() const { return ended_; }

private:
    [[nodiscard]] Result<> continue_seek(uint64_t deadline_ns);
    [[nodiscard]] Result<> play(uint64_t deadline_ns);
    [[nodiscard]] Result<> step(bool watched);

    TickContext context_;
    Replayer& replayer_;
    Options options_;
    StoreLog log_;
    Tick client_tick_ = 0;
    std::optional<Tick> seek_target_;
    /// Ticks of the recording that are due and not yet played.
    double owed_ticks_ = 0;
    bool has_diverged_ = false;
    std::optional<Result<>> ended_;
};

} // namespace lpl
