#include "daemon/config/settings_reader.hpp"

#include "core/check.hpp"
#include "core/parsing/spelling.hpp"
#include "core/parsing/text_file.hpp"

#include <algorithm>
#include <filesystem>
#include <ranges>

namespace lpl {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_settings_file_bytes = size_t{1} << 20;
// Finding the nearest name takes time, and nobody reads more errors than this.
constexpr size_t max_suggestions = 100;

std::string_view key_of(const EffectiveSetting& setting) {
    return setting.row->key;
}

constexpr std::string_view plugins_prefix = "plugins.";

/// The TOML parser checks the encoding of a comment, and refuses nothing else there but control characters.
bool is_utf8(std::string_view text) {
    std::string comment = "#" + std::string(text);
    std::ranges::replace_if(comment, [](unsigned char c) { return c < 0x20 || c == 0x7f; }, ' ');
    return parse_toml(comment, "").has_value();
}

/// Whether the key lies inside some plugin's own table.
bool is_plugins_own(std::string_view key) {
    return key.starts_with(plugins_prefix) && key.substr(plugins_prefix.size()).contains('.');
}

std::string option_line(const Options::Effective& option) {
    std::string line;
    for (const auto range : option.key | std::views::split('.')) {
        const std::string part(range.begin(), range.end());
        const auto is_bare = [](char c) {
            return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_';
        };
        line += line.empty() ? "" : ".";
        line += !part.empty() && std::ranges::all_of(part, is_bare) ? part : to_toml(SettingValue(part));
    }
    return fmt::format("{} = {}\n", line, value_to_toml(option));
}

/// Builds the effective settings from the defaults, a file and overrides, and collects every error.
class Reader {
public:
    Reader() {
        for (const Setting& row : setting_table()) {
            auto value = read_value(row.type, row.default_toml);
            LPL_CHECK(value.has_value());
            LPL_CHECK((row.starting_value != nullptr) == (row.live && row.shapes_world));
            LPL_ASSERT(std::ranges::find(keys_, row.key) == keys_.end());
            // to_toml() writes the heading of a table once, so its settings must be adjacent.
            LPL_ASSERT(tables_.empty() || tables_.back() == row.table() ||
                       std::ranges::find(tables_, row.table()) == tables_.end());
            effective_.push_back({&row, std::move(*value), ""});
            keys_.push_back(row.key);
            tables_.push_back(row.table());
        }
    }

    void read_file(const std::string& path) {
        const auto text = read_text_file(path, max_settings_file_bytes);
        const auto root = text ? parse_toml(*text, path, settings_limits) : std::unexpected(text.error());
        if (!root) {
            errors_.push_back(root.error());
            return;
        }
        // A pipe has no folder of its own.
        std::error_code ignored;
        folder_ = fs::is_regular_file(path, ignored) ? fs::path(path).parent_path() : fs::path();
        for (const TomlValue& child : root->children) {
            visit(path, child.key, child);
        }
    }

    void read_override(std::string_view text) {
        folder_.clear();
        const size_t equals = text.find('=');
        if (equals == std::string_view::npos) {
            errors_.push_back({fmt::format("--set: expected KEY=VALUE, not '{}'", text)});
            return;
        }
        const std::string_view key = trim(text.substr(0, equals));
        // No file could hold such a value, so what `check` prints would not read back.
        if (!is_utf8(text)) {
            errors_.push_back({fmt::format("--set: '{}' must be UTF-8 text", key)});
            return;
        }
        if (EffectiveSetting* setting = find(key)) {
            assign(*setting, read_value(setting->row->type, text.substr(equals + 1)), "--set");
        } else if (is_plugins_own(key)) {
            override_option(key, trim(text.substr(equals + 1)));
        } else {
            refuse_name("--set", "key", key, keys_);
        }
    }

    SettingsResult finish() {
        if (!errors_.empty()) {
            return std::unexpected(std::move(errors_));
        }
        Settings settings = to_settings(effective_);
        settings.plugins.options = std::move(options_);
        return LoadedSettings{std::move(settings), std::move(effective_), std::nullopt};
    }

private:
    EffectiveSetting* find(std::string_view key) {
        const auto found = std::ranges::find(effective_, key, key_of);
        return found == effective_.end() ? nullptr : &*found;
    }

    void visit(const std::string& path, const std::string& key, const TomlValue& value) {
        const std::string origin = fmt::format("{}:{}", path, value.line);
        const bool is_table = value.kind == TomlValue::Kind::table;
        const bool names_table = std::ranges::find(tables_, key) != tables_.end();
        if (EffectiveSetting* setting = find(key)) {
            // TOML lets "sim.threads" in quotes stand beside threads under [sim].
            assign(*setting,
                   setting->origin.empty() ? read_value(setting->row->type, value)
                                           : fail("is set at {} too", setting->origin),
                   origin);
        } else if (is_plugins_own(key) ||
                   (is_table && value.children.empty() && key.starts_with(plugins_prefix))) {
            add_option(key, value, path + ":");
        } else if (!is_table && names_table) {
            errors_.push_back({fmt::format("{}: '{}' must be a table (write [{}] above its keys), not {}",
                                           origin, key, key, describe(value.kind))});
        } else if (!is_table) {
            refuse_name(origin, "key", key, keys_);
        } else if (value.children.empty() && !names_table) {
            refuse_name(origin, "table", key, tables_);
        } else {
            for (const TomlValue& child : value.children) {
                visit(path, key + "." + child.key, child);
            }
        }
    }

    void assign(EffectiveSetting& setting, Result<SettingValue> value, const std::string& origin) {
        if (!value) {
            errors_.push_back({fmt::format("{}: '{}' {}", origin, setting.row->key, value.error().message)});
            return;
        }
        setting.value = std::move(*value);
        setting.origin = origin;
        const auto resolve = [&](std::string& text) {
            if (std::error_code error; is_path(setting.row->type, text)) {
                const fs::path absolute = fs::absolute(folder_ / text, error);
                text = error ? folder_ / text : absolute;
            }
        };
        if (auto* text = std::get_if<std::string>(&setting.value)) {
            resolve(*text);
        } else if (auto* items = std::get_if<std::vector<std::string>>(&setting.value)) {
            std::ranges::for_each(*items, resolve);
        }
    }

    /// Only the plugin knows which keys it has, so they are kept for it. An empty `file` means --set.
    void add_option(std::string_view key, const TomlValue& value, const std::string& file) {
        const bool is_array = value.kind == TomlValue::Kind::array;
        if (value.children.empty()) {
            GivenOption option{std::string(key.substr(plugins_prefix.size())), value,
                               file.empty() ? "--set" : file + std::to_string(value.line), folder_};
            if (const auto twin = std::ranges::find(options_, option.key, &GivenOption::key);
                twin != options_.end()) {
                errors_.push_back(
                    {fmt::format("{}: '{}' is set at {} too", option.origin, key, twin->origin)});
            }
            options_.push_back(std::move(option));
        }
        for (size_t index = 0; index < value.children.size(); ++index) {
            const TomlValue& child = value.children[index];
            add_option(fmt::format("{}.{}", key, is_array ? std::to_string(index) : child.key), child, file);
        }
    }

    void override_option(std::string_view key, std::string_view text) {
        std::erase_if(options_, [&](const GivenOption& old) {
            return is_under(old.key, key.substr(plugins_prefix.size()));
        });
        TomlValue bare;
        bare.kind = TomlValue::Kind::string;
        bare.string = text;
        const TomlValue value = parse_override(text).value_or(bare);
        add_option(key, value, "");
        if (value.kind != TomlValue::Kind::array && value.kind != TomlValue::Kind::table) {
            options_.back().bare_text = text;
        }
    }

    void refuse_name(std::string_view origin, std::string_view kind, std::string_view name,
                     std::span<const std::string_view> known) {
        if (errors_.size() >= max_suggestions) {
            errors_.push_back({fmt::format("{}: unknown {} '{}'", origin, kind, name)});
            return;
        }
        errors_.push_back({fmt::format("{}: unknown {} '{}' (did you mean '{}'?)", origin, kind, name,
                                       nearest_name(name, known))});
    }

    std::vector<EffectiveSetting> effective_;
    std::vector<std::string_view> keys_;
    std::vector<std::string_view> tables_;
    std::vector<GivenOption> options_;
    std::vector<Error> errors_;
    fs::path folder_; ///< What relative paths start from.
};

} // namespace

std::string value_to_toml(const Options::Effective& option) {
    const auto spell = []<class T>(const T& value) {
        if constexpr (std::is_same_v<T, int64_t>) {
            return std::to_string(value);
        } else {
            return to_toml(SettingValue(value));
        }
    };
    return std::visit(spell, option.value);
}

Error LoadedSettings::error_at(std::string_view key, std::string_view what) const {
    const auto setting = std::ranges::find(effective, key, key_of);
    LPL_CHECK(setting != effective.end());
    return {fmt::format("{}: '{}' {}", setting->where(), key, what)};
}

Settings to_settings(std::span<const EffectiveSetting> effective) {
    Settings settings;
    for (const EffectiveSetting& setting : effective) {
        setting.row->field.store(settings, setting.row->type, setting.value);
    }
    for (const EffectiveSetting& setting : effective) {
        if (setting.row->derive != nullptr) {
            setting.row->derive(settings);
        }
    }
    return settings;
}

SettingsResult read_settings(const SettingsSource& source) {
    Reader reader;
    if (source.file) {
        reader.read_file(*source.file);
    }
    for (const std::string& text : source.overrides) {
        reader.read_override(text);
    }
    return reader.finish();
}

std::string to_toml(const LoadedSettings& loaded) {
    std::string text;
    std::string_view table;
    for (const EffectiveSetting& setting : loaded.effective) {
        if (setting.row->table() != table) {
            table = setting.row->table();
            text += fmt::format("{}[{}]\n", text.empty() ? "" : "\n", table);
        }
        text += fmt::format("{} = {}\n", setting.row->name(), to_toml(setting.value));
    }
    for (const auto& [plugin, options] : loaded.plugin_options) {
        text += fmt::format("\n[plugins.{}]\n", plugin);
        for (const Options::Effective& option : options) {
            text += option_line(option);
        }
    }
    return text;
}

} // namespace lpl
