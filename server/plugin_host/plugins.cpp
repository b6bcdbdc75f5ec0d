#include "plugin_host/plugins.hpp"

#include "core/check.hpp"
#include "core/host/signal_mask.hpp"
#include "core/parsing/spelling.hpp"
#include "plugin_host/abi.hpp"
#include "plugin_host/dependencies.hpp"
#include "plugin_host/library.hpp"

namespace lpl {
namespace {

using Errors = std::vector<Error>;

constexpr size_t max_kept_lines = 64;

size_t place_of(std::span<const lpl_plugin> entries, std::string_view name) {
    const auto name_of = [](const lpl_plugin& entry) { return std::string_view(entry.name); };
    return static_cast<size_t>(std::ranges::find(entries, name, name_of) - entries.begin());
}

Result<std::vector<Dependent>> list_needs(std::span<const lpl_plugin> entries) {
    if (entries.size() > Plugins::max_plugins) {
        return fail("at most {} plugins can be loaded, not {}", Plugins::max_plugins, entries.size());
    }
    std::vector<Dependent> graph;
    for (const lpl_plugin& entry : entries) {
        if (place_of(entries, entry.name) != graph.size()) {
            return fail("plugin '{}': two of the loaded plugins have this name", entry.name);
        }
        Dependent& plugin = graph.emplace_back(Dependent{entry.name});
        for (const std::string& name : split_names(text_of(entry.needs))) {
            plugin.after.push_back(place_of(entries, name));
            if (plugin.after.back() == entries.size()) {
                return fail("plugin '{}': it needs '{}' (add that to plugins.load)", entry.name, name);
            }
        }
    }
    return graph;
}

// The table of an installed plugin may stay while the plugin is not loaded. Any other unknown table is a
// typing mistake.
void check_tables(std::span<const lpl_plugin> entries, const std::vector<GivenOption>& options,
                  Errors& errors) {
    std::vector<std::string> known = options.empty() ? std::vector<std::string>() : installed_plugins();
    for (const lpl_plugin& entry : entries) {
        known.emplace_back(entry.name);
    }
    const std::vector<std::string_view> names(known.begin(), known.end());
    std::string_view previous;
    for (const GivenOption& option : options) {
        const std::string_view name = std::string_view(option.key).substr(0, option.key.find('.'));
        if (std::exchange(previous, name) != name && std::ranges::count(names, name) == 0) {
            errors.push_back({fmt::format(
                "{}: unknown table 'plugins.{}': no such plugin is loaded or installed{}", option.origin,
                name,
                names.empty() ? ""
                              : fmt::format(" (did you mean 'plugins.{}'?)", nearest_name(name, names)))});
        }
    }
}

} // namespace

Plugins::Loaded Plugins::load(const PluginSettings& settings, const SimulationSettings& base) {
    // A plugin, or a library of its, may start a thread.
    const SignalsBlocked blocked;
    std::vector<lpl_plugin> entries;
    Errors errors;
    for (const std::string& name_or_path : settings.load) {
        if (const Result<lpl_plugin> entry = open_plugin(name_or_path, settings.apart)) {
            entries.push_back(*entry);
        } else {
            errors.push_back(entry.error());
        }
    }
    return errors.empty() ? set_up(entries, settings, base) : std::unexpected(std::move(errors));
}

Plugins::Loaded Plugins::set_up(std::span<const lpl_plugin> entries, const PluginSettings& settings,
                                const SimulationSettings& base) {
    const auto graph = list_needs(entries);
    if (!graph) {
        return std::unexpected(Errors{graph.error()});
    }
    const auto order = order_by_dependencies(*graph);
    if (!order) {
        return std::unexpected(Errors{{"the plugins' needs have " + order.error().message}});
    }
    std::unique_ptr<Plugins> plugins(new Plugins(base));
    std::vector<const lpl_instance*> by_entry(entries.size());
    Errors errors;
    check_tables(entries, settings.options, errors);
    for (const size_t index : *order) {
        const lpl_plugin& entry = entries[index];
        lpl_instance& plugin = *plugins->instances_.emplace_back(
            new lpl_instance{*plugins, static_cast<uint32_t>(plugins->instances_.size()), entry, entry.name,
                             Options(entry.name, settings.options)});
        by_entry[index] = &plugin;
        for (const size_t needed : (*graph)[index].after) {
            // A plugin is set up after those that it needs.
            LPL_ASSERT(by_entry[needed] != nullptr);
            plugin.needs.push_back(by_entry[needed]);
        }
        plugins->run_setup(plugin, errors);
    }
    if (!errors.empty()) {
        return std::unexpected(std::move(errors));
    }
    auto systems = plan_systems(plugins->declarations_);
    if (!systems) {
        return std::unexpected(Errors{systems.error()});
    }
    plugins->systems_ = std::move(*systems);
    return plugins;
}

Plugins::Plugins(const SimulationSettings& base) : tick_rate_(base.world.tick_rate_hz), declarations_(base) {}

Plugins::~Plugins() {
    std::for_each(instances_.rbegin(), instances_.rend(), [](const auto& plugin) {
        if (plugin->entry.teardown != nullptr) {
            const PluginCall running(CallSite::of(plugin->name, "its teardown", CallSite::Kind::brief));
            plugin->entry.teardown(plugin->user);
        }
    });
    // No log was opened, as in `check` or after a refused start.
    for (const KeptLine& line : kept_lines_) {
        if (line.level >= LPL_LOG_WARNING) {
            (void)std::fprintf(stderr, "%s: %s\n", line.plugin->name.c_str(), printable(line.text).c_str());
        }
    }
}

void Plugins::run_setup(lpl_instance& plugin, Errors& errors) {
    const PluginCall running(CallSite::of(plugin.name, "its setup", CallSite::Kind::brief));
    plugin.in_setup = true;
    plugin.user = plugin.entry.setup(&host_table(), &plugin);
    plugin.in_setup = false;
    // One mistake leads to others, and a setup that gave up has not asked for all of its keys.
    if (!plugin.setup_errors.empty()) {
        errors.push_back({fmt::format("plugin '{}': {}", plugin.name, plugin.setup_errors.front().message)});
    }
    std::ranges::copy(plugin.options.errors(plugin.setup_errors.empty()), std::back_inserter(errors));
}

void Plugins::set_log(LogSink sink) {
    log_ = std::move(sink);
    for (const KeptLine& line : std::exchange(kept_lines_, {})) {
        log(line.level, *line.plugin, line.text);
    }
}

void Plugins::log(lpl_log_level level, const lpl_instance& plugin, std::string_view text) {
    text = text.substr(0, max_log_line_bytes);
    if (log_) {
        log_(level, plugin.name, text);
    } else if (const std::lock_guard lock(kept_mutex_); kept_lines_.size() < max_kept_lines) {
        kept_lines_.push_back({level, &plugin, std::string(text)});
    }
}

uint16_t Plugins::admit(PlayerId player, bool spectator, std::span<const uint8_t> user_data) const {
    if (static_cast<uint64_t>(player) == LPL_LOCAL_PLAYER) {
        return LPL_REASON_REFUSED;
    }
    const lpl_grant grant{sizeof grant, spectator, static_cast<uint64_t>(player), user_data.data(), false};
    for (const auto& plugin : instances_) {
        if (!plugin->handlers || plugin->handlers->admit == nullptr) {
            continue;
        }
        const PluginCall running(plugin->admit_site, {.player = player});
        if (const uint32_t reason = plugin->handlers->admit(plugin->user, &grant); reason != 0) {
            const bool is_own = reason >= LPL_REASON_GAME_FIRST && reason <= LPL_REASON_GAME_LAST;
            return is_own ? static_cast<uint16_t>(reason) : uint16_t{LPL_REASON_REFUSED};
        }
    }
    return 0;
}

void Plugins::release(const Effect& effect, std::span<const uint8_t> bytes) {
    if (effect.kind == Effect::Kind::log) {
        log(static_cast<lpl_log_level>(effect.code), *instances_[effect.source],
            {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
    } else if (effect.kind == Effect::Kind::measure) {
        declarations_[lpl_metric_id{effect.source}]->measure(effect.value);
    }
}

} // namespace lpl
