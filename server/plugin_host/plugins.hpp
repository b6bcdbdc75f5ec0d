#pragma once

#include "plugin_host/settings.hpp"
#include "plugin_host/setup/system_plan.hpp"
#include "sim/game/effects.hpp"

#include <mutex>

namespace lpl {

/// The loaded plugins, set up and checked. Game and Adapters run them.
class Plugins {
public:
    static constexpr size_t max_plugins = 16;
    static constexpr size_t max_log_line_bytes = 900;

    using Loaded = std::expected<std::unique_ptr<Plugins>, std::vector<Error>>;
    /// Called from any thread, so it must not wait.
    using LogSink = std::function<void(lpl_log_level level, std::string_view plugin, std::string_view text)>;

    /// Opens the libraries of `settings.load`. An error names the plugin and the cause, or else starts with
    /// the place of a wrong setting.
    [[nodiscard]] static Loaded load(const PluginSettings& settings, const SimulationSettings& base);
    /// The same for entries that are in memory already.
    [[nodiscard]] static Loaded set_up(std::span<const lpl_plugin> entries, const PluginSettings& settings,
                                       const SimulationSettings& base);
    ~Plugins();

    /// In the order of their setups: that of `plugins.load`, but each after those that it needs.
    [[nodiscard]] std::span<const std::unique_ptr<lpl_instance>> all() const { return instances_; }
    [[nodiscard]] Declarations& declarations() { return declarations_; }
    [[nodiscard]] const Declarations& declarations() const { return declarations_; }
    [[nodiscard]] std::span<const SystemPlan> systems() const { return systems_; }
    [[nodiscard]] uint32_t tick_rate() const { return tick_rate_; }

    /// Until there is a sink, the first few lines are kept for it. Set it while no plugin is running.
    void set_log(LogSink sink);
    void log(lpl_log_level level, const lpl_instance& plugin, std::string_view text);

    /// 0 if every plugin admits the client, and otherwise the first reason given.
    [[nodiscard]] uint16_t admit(PlayerId player, bool spectator, std::span<const uint8_t> user_data) const;
    /// Carries out a log line or a measurement, and ignores any other effect.
    void release(const Effect& effect, std::span<const uint8_t> bytes);

private:
    struct KeptLine {
        lpl_log_level level;
        const lpl_instance* plugin;
        std::string text;
    };

    explicit Plugins(const SimulationSettings& base);
    void run_setup(lpl_instance& plugin, std::vector<Error>& errors);

    uint32_t tick_rate_;
    Declarations declarations_;
    std::vector<std::unique_ptr<lpl_instance>> instances_;
    std::vector<SystemPlan> systems_;
    LogSink log_;
    std::mutex kept_mutex_;
    std::vector<KeptLine> kept_lines_;
};

} // namespace lpl
