#include "daemon/world_source.hpp"

#include "core/clock.hpp"
#include "sim/simulation.hpp"

namespace lpl {
namespace {

// Of one tick of the server's, however fast the recording is played or however far a seek goes.
constexpr uint64_t most_work_ns = 50 * ns_per_ms;

Error other_rules_at(Tick tick) {
    return {fmt::format(
        "the recording has other rules at tick {0}, and so must be played from there (use --from {0})",
        tick)};
}

class Playback final : public WorldSource {
public:
    Playback(const LoadedSettings& loaded, Host host, Store& store, const Extent& extent,
             const PlaybackOptions& options)
        : host_(std::move(host)), store_(store), options_(options),
          first_(options.from.value_or(extent.first)), last_(options.to.value_or(extent.last)),
          replayer_(store, extent, [this, &loaded](const Rules&) { return make(loaded); }) {}

    Result<> open() { return replayer_.seek(first_, host_.progress); }

    Engine& engine() override { return *engine_; }
    [[nodiscard]] std::string describe() const override {
        return fmt::format("a recording of ticks {} to {}", first_, last_);
    }

    void attach(Server& server) override {
        server.set_playback([this](bool paused) {
            if (const Result<> played = end_ ? Result<>() : play(paused); !played) {
                end_ = played;
            }
        });
        server.set_paused(options_.paused);
    }

    AdminCommands commands() override {
        return {{"speed", "a factor", 1, 1,
                 [this](AdminRequest& request) { return set_speed(request.words[1]); }},
                {"seek", "a tick", 1, 1, [this](AdminRequest& request) { return seek(request); }}};
    }

    void add_status(Report& report) const override {
        report.add("speed", options_.speed).add("first_tick", first_).add("last_tick", last_);
    }

    [[nodiscard]] std::optional<Result<>> ended() const override { return end_; }

private:
    [[nodiscard]] Tick now() const { return engine_->simulation->tick(); }

    // The server and its clients are bound to one simulation.
    Result<std::shared_ptr<Simulation>> make(const LoadedSettings& loaded) {
        if (engine_) {
            return std::unexpected(other_rules_at(now() + 1));
        }
        return then(Engine::create(loaded, {}, host_.pool),
                    [&](std::shared_ptr<Engine> made) { return simulation_of(engine_ = std::move(made)); });
    }

    Result<> step(bool watched) {
        return then(replayer_.step(watched), [&](const Replayer::Step& made) {
            if (made.jumped) {
                host_.log.warning("the journal has a gap up to tick {}", now());
            } else if (made.recorded_hash && *made.recorded_hash != engine_->simulation->hash() &&
                       !std::exchange(strayed_, true)) {
                host_.log.warning(
                    "{}: what follows is not what happened",
                    hash_differs(now(), engine_->simulation->hash(), *made.recorded_hash).message);
            }
        });
    }

    Result<> play(bool paused) {
        const uint64_t end_ns = host_.clock.now_ns() + most_work_ns;
        Result<> done;
        if (target_) {
            if (const Tick from = replayer_.extent().checkpoint_for(*target_);
                now() < from || now() > *target_) {
                done = replayer_.load(from);
            }
            while (done && now() < *target_ && host_.clock.now_ns() < end_ns) {
                done = step(false);
            }
            target_ = now() < *target_ ? target_ : std::nullopt;
            return done;
        }
        for (owed_ += paused ? 0 : options_.speed; done && owed_ >= 1;
             owed_ = host_.clock.now_ns() < end_ns ? owed_ - 1 : 0) {
            if (now() < last_) {
                done = step(true);
            } else if (options_.loop) {
                target_ = first_;
            } else if (!options_.hold) {
                end_ = Result<>();
            }
        }
        return done;
    }

    AdminAnswer set_speed(const std::string& text) {
        const auto speed =
            read_value(number_type(PlaybackOptions::least_speed, PlaybackOptions::most_speed), text);
        if (!speed) {
            return fail("the speed {}", speed.error().message);
        }
        return Report().add("speed", options_.speed = std::get<double>(*speed));
    }

    AdminAnswer seek(AdminRequest& request) {
        const auto tick = read_value(integer_type(first_, last_), request.words[1]);
        if (!tick) {
            return fail("the tick {}", tick.error().message);
        }
        const Extent& extent = replayer_.extent();
        const Result<Rules> rules =
            read_rules(store_, extent.rules_to_load(extent.checkpoint_for(std::get<uint64_t>(*tick))));
        if (!rules || !rules->same_step(replayer_.rules())) {
            return std::unexpected(rules ? other_rules_at(std::get<uint64_t>(*tick)) : rules.error());
        }
        target_ = std::get<uint64_t>(*tick);
        request.later = [this] { return target_ ? std::nullopt : AdminAnswer(Report().add("tick", now())); };
        return std::nullopt;
    }

    Host host_;
    Store& store_;
    PlaybackOptions options_;
    Tick first_;
    Tick last_;
    std::shared_ptr<Engine> engine_;
    Replayer replayer_;
    /// Of a seek that is under way.
    std::optional<Tick> target_;
    /// Ticks of the recording.
    double owed_ = 0;
    bool strayed_ = false;
    std::optional<Result<>> end_;
};

} // namespace

OpenedSource open_playback(const LoadedSettings& loaded, const WorldSource::Host& host, Store& store,
                           const Extent& extent, const PlaybackOptions& options) {
    auto playback = std::make_unique<Playback>(loaded, host, store, extent, options);
    return then(playback->open(), [&] { return std::unique_ptr<WorldSource>(std::move(playback)); });
}

} // namespace lpl
