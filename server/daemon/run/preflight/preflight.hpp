#pragma once

#include "daemon/config/settings_reader.hpp"

namespace lpl {

/// Reads the settings and loads the key and the plugins, and refuses whatever would stop the server from
/// starting that can be known without binding a port or writing a file. `check` and `serve` both begin here.
[[nodiscard]] SettingsResult preflight(const SettingsSource& source);

// The parts of preflight() that a reload repeats.
[[nodiscard]] Result<TokenKey> read_key(const LoadedSettings& loaded);
/// Whether the settings, with their key, fit each other. It reads no file.
[[nodiscard]] std::vector<Error> check_together(const LoadedSettings& loaded);

/// Reads the scene file, if the settings need one.
[[nodiscard]] SettingsResult load_scene(LoadedSettings loaded);
/// Sets up the plugins that the settings name, and adds what they declare to the simulation's settings.
[[nodiscard]] SettingsResult load_plugins(LoadedSettings loaded);

/// False for a wildcard and for port 0, which can only be listened on.
[[nodiscard]] bool can_be_sent_to(const Address& address);

} // namespace lpl
