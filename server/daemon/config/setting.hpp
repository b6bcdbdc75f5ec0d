#pragma once

#include "daemon/config/setting_type.hpp"

#include <cstdint>
#include <span>
#include <string_view>

namespace lpl {

struct Settings;

/// The member of Settings that holds a setting's value. LPL_FIELD in setting_field.hpp makes one.
struct SettingField {
    /// `value` must have passed `type`.
    void (*store)(Settings& settings, const SettingType& type, const SettingValue& value);
    bool (*is_equal)(const Settings& first, const Settings& second);
};

/// The one declaration of a setting. Reading files and `--set`, `check`, reloading, the rules that a store
/// records, the reference and the sample file all work from it.
struct Setting {
    std::string_view key; ///< "table.name"
    SettingType type;
    /// A test requires the member's own initializer to give the same value.
    std::string_view default_toml;
    SettingField field;
    /// Whole sentences that make sense without the neighbouring settings.
    std::string_view help;
    /// A reload puts a new value in force. Any other setting needs a restart.
    bool live = false;
    /// The step's results depend on the value, so a store records it and a replay uses what was recorded.
    bool shapes_world = false;
    /// Fills in whatever depends on this setting and on others, such as the meaning of 0. These run in the
    /// order of the table, after every field is stored.
    void (*derive)(Settings& settings) = nullptr;
    /// Only for a setting that is live and shapes the world, whose changes must reach the step through
    /// frames. Gives the value for the first tick, after `derive`, which is what a store records.
    uint32_t (*starting_value)(const Settings& settings) = nullptr;

    [[nodiscard]] std::string_view table() const { return key.substr(0, key.find('.')); }
    [[nodiscard]] std::string_view name() const { return key.substr(key.find('.') + 1); }
    /// Whether the setting shapes the world and holds for a whole run.
    [[nodiscard]] bool is_fixed_rule() const { return shapes_world && !live; }
};

/// Every setting. Those of one TOML table are adjacent.
[[nodiscard]] std::span<const Setting> setting_table();

} // namespace lpl
