#pragma once

#include "daemon/governor.hpp"
#include "daemon/log.hpp"
#include "daemon/placement.hpp"
#include "daemon/setting_type.hpp"
#include "mesh/settings.hpp"
#include "plugin_host/settings.hpp"
#include "sim/settings.hpp"
#include "store/settings.hpp"
#include "tick/settings.hpp"
#include "transport/open.hpp"

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace lpl {

/// All that an operator can set, in the form that each module takes. The defaults are in the table.
struct Settings {
    Address listen{};
    std::vector<TransportKind> transports;
    TransportOptions transport;
    ServerSettings server;
    std::string key_file;
    uint32_t key_overlap_seconds = 0;
    bool require_key = false;
    bool allow_development_key = false;
    SimulationSettings simulation;
    PluginSettings plugins;
    StorageSettings storage;
    MeshSettings mesh;
    std::string admin_socket;
    /// Empty if bans are not kept.
    std::string ban_file;
    uint32_t drain_seconds = 0;
    uint32_t threads = 0;
    Placement placement;
    OverloadSettings overload;
    uint32_t max_catch_up_ticks = 0;
    std::optional<Address> metrics_listen;
    LogSettings log;
};

/// A value that has passed its row's type, so each of these conversions is safe where the type fits it.
struct CheckedValue {
    const SettingValue& value;

    [[nodiscard]] bool boolean() const { return std::get<bool>(value); }
    [[nodiscard]] uint64_t u64() const { return std::get<uint64_t>(value); }
    [[nodiscard]] uint32_t u32() const { return static_cast<uint32_t>(u64()); }
    [[nodiscard]] double number() const { return std::get<double>(value); }
    [[nodiscard]] Fixed32 fixed() const { return *to_fixed(number()); }
    [[nodiscard]] const std::string& text() const { return std::get<std::string>(value); }
    [[nodiscard]] const std::vector<std::string>& list() const {
        return std::get<std::vector<std::string>>(value);
    }
};

/// One row of the table from which the reader, `--set`, `check` and the tests of the docs all work.
struct Setting {
    std::string_view key; ///< "table.name"
    SettingType type;
    std::string_view default_toml;
    std::string_view description;
    void (*store)(Settings& settings, CheckedValue value);

    [[nodiscard]] std::string_view table() const { return key.substr(0, key.find('.')); }
    [[nodiscard]] std::string_view name() const { return key.substr(key.find('.') + 1); }
};

/// The rows of one TOML table are adjacent.
[[nodiscard]] std::span<const Setting> setting_table();

/// Whether a reload puts the setting in force.
[[nodiscard]] bool is_live(std::string_view key);

} // namespace lpl
