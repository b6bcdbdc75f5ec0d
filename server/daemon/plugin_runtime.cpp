#include "daemon/plugin_runtime.hpp"

#include "daemon/settings.hpp"
#include "plugin_host/daemon_adapters.hpp"
#include "plugin_host/plugins.hpp"

namespace lpl {

Result<PluginRuntime> PluginRuntime::start(Plugins& plugins, const Settings& settings, Simulation& simulation,
                                           Server& server) {
    auto adapters = Adapters::start(plugins);
    if (!adapters) {
        return std::unexpected(adapters.error());
    }
    PluginRuntime runtime;
    runtime.adapters_ = std::move(*adapters);

    ServerHooks hooks;
    if (!runtime.adapters_->empty()) {
        runtime.feed_ = std::make_unique<DaemonAdapters>(
            *runtime.adapters_, plugins.declarations(), simulation, settings.server.replication.view_radius_m,
            settings.plugins.max_picture_entities);
        hooks.add_to_frame = [&feed = *runtime.feed_](Frame& frame) { feed.add_to_frame(frame); };
        hooks.after_tick = [&feed = *runtime.feed_] { feed.publish(); };
    }
    hooks.admit = std::bind_front(&Plugins::admit, &plugins);
    hooks.release = [&plugins, feed = runtime.feed_.get()](const Effect& effect,
                                                           std::span<const uint8_t> bytes) {
        plugins.release(effect, bytes);
        if (feed != nullptr) {
            feed->release(effect, bytes);
        }
    };
    server.set_hooks(std::move(hooks));
    return runtime;
}

PluginRuntime::PluginRuntime() = default;

PluginRuntime::PluginRuntime(PluginRuntime&&) noexcept = default;

PluginRuntime::~PluginRuntime() {
    if (adapters_) {
        stop_or_exit(*adapters_);
    }
}

PluginLog::PluginLog(Plugins& plugins, Log& log) : plugins_(plugins) {
    static_assert(LPL_LOG_DEBUG == static_cast<int>(LogLevel::debug) &&
                  LPL_LOG_ERROR == static_cast<int>(LogLevel::error));
    plugins.set_log([&log](lpl_log_level level, std::string_view plugin, std::string_view text) {
        log.at(static_cast<LogLevel>(level), "{}: {}", plugin, text);
    });
}

PluginLog::~PluginLog() {
    plugins_.set_log({});
}

void stop_or_exit(Adapters& adapters) {
    if (const Result<> stopped = adapters.stop(); !stopped) {
        (void)std::fprintf(stderr, "lplserverd: %s\n", stopped.error().message.c_str());
        std::_Exit(1);
    }
}

} // namespace lpl
