#include "daemon/run/sources/world_source.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "tick/playback_driver.hpp"

namespace lpl {
namespace {

Error other_rules_at(Tick tick) {
    return {fmt::format(
        "the recording has other rules at tick {0}, and so must be played from there (use --from {0})",
        tick)};
}

/// A recording, served to spectators and adapters.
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

    std::unique_ptr<TickDriver> make_driver(const TickContext& context) override {
        LPL_ASSERT(driver_ == nullptr);
        auto driver = std::make_unique<PlaybackDriver>(
            context, replayer_,
            PlaybackDriver::Options{first_, last_, options_.speed, options_.loop, options_.hold},
            host_.store_log());
        driver->set_paused(options_.paused);
        driver_ = driver.get();
        return driver;
    }

    AdminCommands commands() override {
        return {{"speed", "a factor", 1, 1,
                 [this](AdminRequest& request) { return set_speed(request.words[1]); }},
                {"seek", "a tick", 1, 1, [this](AdminRequest& request) { return seek(request); }}};
    }

    void add_status(Report& report) const override {
        report.add("speed", driver_->speed()).add("first_tick", first_).add("last_tick", last_);
    }

    [[nodiscard]] std::optional<Result<>> ended() const override { return driver_->ended(); }

private:
    [[nodiscard]] Tick now() const { return engine_->simulation->tick(); }

    // Fails if called a second time, since the server and its clients are bound to one simulation.
    Result<std::shared_ptr<Simulation>> make(const LoadedSettings& loaded) {
        if (engine_) {
            return std::unexpected(other_rules_at(now() + 1));
        }
        return then(Engine::create(loaded, {}, host_.pool),
                    [&](std::shared_ptr<Engine> made) { return simulation_of(engine_ = std::move(made)); });
    }

    AdminAnswer set_speed(const std::string& text) {
        const auto speed =
            read_value(number_type(PlaybackOptions::least_speed, PlaybackOptions::most_speed), text);
        if (!speed) {
            return fail("the speed {}", speed.error().message);
        }
        driver_->set_speed(std::get<double>(*speed));
        return Report().add("speed", driver_->speed());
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
        driver_->seek(std::get<uint64_t>(*tick));
        request.later = [this] {
            return driver_->is_seeking() ? std::nullopt : AdminAnswer(Report().add("tick", now()));
        };
        return std::nullopt;
    }

    Host host_;
    Store& store_;
    PlaybackOptions options_;
    Tick first_;
    Tick last_;
    std::shared_ptr<Engine> engine_;
    Replayer replayer_;
    PlaybackDriver* driver_ = nullptr;
};

} // namespace

OpenedSource open_playback(const LoadedSettings& loaded, const WorldSource::Host& host, Store& store,
                           const Extent& extent, const PlaybackOptions& options) {
    auto playback = std::make_unique<Playback>(loaded, host, store, extent, options);
    return then(playback->open(), [&] { return std::unique_ptr<WorldSource>(std::move(playback)); });
}

} // namespace lpl
