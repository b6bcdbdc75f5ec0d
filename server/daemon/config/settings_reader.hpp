#pragma once

#include "daemon/config/setting.hpp"
#include "daemon/config/settings.hpp"
#include "daemon/config/settings_source.hpp"
#include "scene/scene.hpp"

#include <expected>
#include <string>
#include <string_view>
#include <vector>

namespace lpl {

class Plugins;

/// A setting's value in force, and where that value came from.
struct EffectiveSetting {
    const Setting* row = nullptr;
    SettingValue value;
    std::string origin; ///< "FILE:LINE" or "--set"; empty for a default.

    [[nodiscard]] std::string where() const { return origin.empty() ? "default" : origin; }
};

/// The settings, with the scene and the plugins that they name once those are loaded.
struct LoadedSettings {
    Settings settings;
    std::vector<EffectiveSetting> effective; ///< In the order of the table.
    /// What preflight() read from the scene file. Nothing for a built-in scene.
    std::optional<Scene> scene;
    /// load_plugins() sets these two. The options are grouped by the plugin's name.
    std::shared_ptr<Plugins> plugins{};
    std::vector<std::pair<std::string, std::vector<Options::Effective>>> plugin_options{};
    /// What preflight() found in the scene that loads, but is unlikely to be meant.
    std::vector<std::string> scene_hints{};

    /// An error about `key`, led by the place that set it.
    [[nodiscard]] Error error_at(std::string_view key, std::string_view what) const;
};

using SettingsResult = std::expected<LoadedSettings, std::vector<Error>>;

/// Stores each value in its field, and derives what depends on several. It leaves out the plugins' own
/// options.
[[nodiscard]] Settings to_settings(std::span<const EffectiveSetting> effective);

/// Applies the defaults, the file and the overrides, and checks each value on its own. It reports every
/// wrong key and value, not only the first.
[[nodiscard]] SettingsResult read_settings(const SettingsSource& source);

[[nodiscard]] std::string value_to_toml(const Options::Effective& option);
/// The effective settings as a file that read_settings() accepts.
[[nodiscard]] std::string to_toml(const LoadedSettings& loaded);

} // namespace lpl
