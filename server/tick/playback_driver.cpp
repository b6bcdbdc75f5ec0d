#include "tick/playback_driver.hpp"

#include "core/check.hpp"
#include "session/sessions.hpp"
#include "sim/simulation.hpp"
#include "tick/frame_builder.hpp"

namespace lpl {

PlaybackDriver::PlaybackDriver(const TickContext& context, Replayer& replayer, const Options& options,
                               StoreLog log)
    : context_(context), replayer_(replayer), options_(options), log_(std::move(log)) {}

// What spectators say is read and dropped, so that their channels do not fill.
void PlaybackDriver::receive() {
    context_.frames.read_inputs(++client_tick_);
    LPL_CHECK(context_.frames.frame().inputs.empty());
    context_.sessions.take_ended([](PlayerId, uint16_t) {});
    context_.sessions.take_messages([](const Session&) {}, [](PlayerId, const lpl_channel_message&) {});
}

TickDriver::Advance PlaybackDriver::advance() {
    // Of one tick of the server's, however fast the recording is played or however far a seek goes.
    constexpr uint64_t most_work_ns = 50 * ns_per_ms;
    if (!ended_) {
        const uint64_t deadline_ns = context_.clock.now_ns() + most_work_ns;
        if (const Result<> done = seek_target_ ? continue_seek(deadline_ns) : play(deadline_ns); !done) {
            ended_ = done;
        }
    }
    // Snapshots go on in a pause, since a spectator may move the camera or seek.
    return {!paused(), client_tick_};
}

Result<> PlaybackDriver::continue_seek(uint64_t deadline_ns) {
    const Simulation& simulation = context_.simulation;
    const Tick target = *seek_target_;
    Result<> done;
    if (const Tick from = replayer_.extent().checkpoint_for(target);
        simulation.tick() < from || simulation.tick() > target) {
        done = replayer_.load(from);
    }
    while (done && simulation.tick() < target && context_.clock.now_ns() < deadline_ns) {
        done = step(false);
    }
    if (simulation.tick() >= target) {
        seek_target_.reset();
    }
    return done;
}

Result<> PlaybackDriver::play(uint64_t deadline_ns) {
    Result<> done;
    owed_ticks_ += paused() ? 0 : options_.speed;
    while (done && owed_ticks_ >= 1) {
        if (context_.simulation.tick() < options_.last) {
            done = step(true);
        } else if (options_.loop) {
            seek_target_ = options_.first;
        } else if (!options_.hold) {
            ended_ = Result<>();
        }
        // A host that is too slow for the speed plays more slowly, and runs up no debt.
        owed_ticks_ = context_.clock.now_ns() < deadline_ns ? owed_ticks_ - 1 : 0;
    }
    return done;
}

Result<> PlaybackDriver::step(bool watched) {
    Simulation& simulation = context_.simulation;
    return then(replayer_.step(watched), [&](const Replayer::Step& made) {
        if (made.jumped) {
            log_.warning(fmt::format("the journal has a gap up to tick {}", simulation.tick()));
        } else if (made.recorded_hash && *made.recorded_hash != simulation.hash() &&
                   !std::exchange(has_diverged_, true)) {
            log_.warning(
                fmt::format("{}: what follows is not what happened",
                            hash_differs(simulation.tick(), simulation.hash(), *made.recorded_hash).message));
        }
    });
}

void PlaybackDriver::release(EffectSink sink) {
    context_.simulation.effects().release(
        UINT64_MAX,
        [&](const Effect& effect, std::span<const uint8_t> bytes) { sink(client_tick_, effect, bytes); });
}

} // namespace lpl
