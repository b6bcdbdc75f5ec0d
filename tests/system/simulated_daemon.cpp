#include "system/simulated_daemon.hpp"

#include "store/recorder.hpp"
#include "tick/live_driver.hpp"

namespace lpl::test {

SimulatedDaemon::SimulatedDaemon(SettingsSource source, LoadedSettings loaded, SimulatedClock& clock,
                                 Transport& transport, Log& log)
    : source_(std::move(source)), loaded_(std::move(loaded)), clock_(clock), transport_(transport), log_(log),
      plugin_log_(*loaded_.plugins, log), workers_(loaded_.settings.threads), bans_("", {}, clock) {}

Result<> SimulatedDaemon::start(System watcher) {
    OpenedSource opened = open_live_world(loaded_, {workers_, *this, log_, no_progress});
    if (!opened) {
        return std::unexpected(opened.error());
    }
    world_ = std::move(*opened);
    return then(simulation().add_system(std::move(watcher)), [&](SystemId) { return start_server(); });
}

Result<> SimulatedDaemon::start_server() {
    const Settings& settings = loaded_.settings;
    Clock& clock = *this;
    auto server = Server::create(settings.server, clock, transport_, simulation(),
                                 [&](const TickContext& context) { return world_->make_driver(context); });
    if (!server) {
        return std::unexpected(server.error());
    }
    server_ = std::move(*server);
    intercept_fetches();
    auto plugins = PluginRuntime::start(*loaded_.plugins, settings, simulation(), *server_);
    if (!plugins) {
        return std::unexpected(plugins.error());
    }
    plugins_.emplace(std::move(*plugins));
    loop_.emplace(
        settings,
        TickLoop::Parts{clock, transport_, simulation(), *server_, log_, loaded_.plugins.get(), world_.get()},
        false);
    reloader_.emplace(source_, loaded_, *loop_, clock, log_);
    admin_.emplace(Admin::Parts{clock, log_, *loop_, *server_, simulation(), *world_, bans_, *reloader_});
    return {};
}

// The store has no thread here, and so would answer every fetch within its tick.
void SimulatedDaemon::intercept_fetches() {
    if (world_->recorder() == nullptr) {
        return;
    }
    StorageHooks hooks = const_cast<Recorder*>(world_->recorder())->hooks();
    hooks.look_up = [this, look_up = hooks.look_up](PlayerId player) {
        const PlayerLookup stored = look_up(player);
        if (clock_.now_ns() >= fetches_resume_ns_ || simulation().players().find(player) != nullptr ||
            simulation().offline_players().find(player) != nullptr) {
            return stored;
        }
        ++stalled_fetches_;
        return PlayerLookup{PlayerLookup::State::waiting};
    };
    static_cast<LiveDriver&>(server_->driver()).set_storage(std::move(hooks));
}

void SimulatedDaemon::sleep_until(uint64_t deadline_ns) {
    clock_.sleep_until(deadline_ns);
    if (meanwhile_) {
        meanwhile_();
    }
}

void SimulatedDaemon::turn() {
    loop_->advance();
    waiting_.remove_if([](const AdminRequest& request) { return request.later().has_value(); });
}

AdminAnswer SimulatedDaemon::ctl(std::vector<std::string> words) {
    AdminRequest request{std::move(words)};
    AdminAnswer answer = admin_->answer(request);
    if (!answer) {
        waiting_.push_back(std::move(request));
    }
    return answer;
}

// No virtual time passes while the other thread reads the file, so the seed decides in which tick it applies.
Result<Report> SimulatedDaemon::reload() {
    const std::shared_ptr<const AdminAnswer> outcome = reloader_->ask();
    for (reloader_->update(); !*outcome; reloader_->update()) {
        std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
    return **outcome;
}

Result<> SimulatedDaemon::stop(std::function<void()> meanwhile) {
    meanwhile_ = std::move(meanwhile);
    loop_->begin_stop();
    loop_->settle();
    loop_->linger();
    loop_->finish();
    return world_->finish();
}

} // namespace lpl::test
