#include "daemon/settings_reader.hpp"

#include "core/check.hpp"
#include "core/spelling.hpp"
#include "core/text_file.hpp"

#include <algorithm>
#include <filesystem>

namespace lpl {
namespace {

namespace fs = std::filesystem;

constexpr size_t max_settings_file_bytes = size_t{1} << 20;

std::string_view key_of(const EffectiveSetting& setting) {
    return setting.row->key;
}

class Reader {
public:
    Reader() {
        for (const Setting& row : setting_table()) {
            auto value = read_value(row.type, row.default_toml);
            LPL_CHECK(value.has_value());
            effective_.push_back({&row, std::move(*value), ""});
            keys_.push_back(row.key);
            tables_.push_back(row.table());
        }
    }

    void read_file(const std::string& path) {
        const auto text = read_text_file(path, max_settings_file_bytes);
        const auto root = text ? parse_toml(*text, path) : std::unexpected(text.error());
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
        if (EffectiveSetting* setting = find(key)) {
            assign(*setting, read_value(setting->row->type, text.substr(equals + 1)), "--set");
        } else {
            refuse_name("--set", "key", key, keys_);
        }
    }

    SettingsResult finish() {
        if (!errors_.empty()) {
            return std::unexpected(std::move(errors_));
        }
        Settings settings;
        for (const EffectiveSetting& setting : effective_) {
            setting.row->store(settings, {setting.value});
        }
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
        if (is_path(setting.row->type, setting.value)) {
            auto* path = std::get_if<std::string>(&setting.value);
            std::error_code error;
            const fs::path absolute = fs::absolute(folder_ / *path, error);
            *path = error ? folder_ / *path : absolute;
        }
    }

    void refuse_name(std::string_view origin, std::string_view kind, std::string_view name,
                     std::span<const std::string_view> known) {
        errors_.push_back({fmt::format("{}: unknown {} '{}' (did you mean '{}'?)", origin, kind, name,
                                       nearest_name(name, known))});
    }

    std::vector<EffectiveSetting> effective_;
    std::vector<std::string_view> keys_;
    std::vector<std::string_view> tables_;
    std::vector<Error> errors_;
    fs::path folder_; ///< What relative paths start from.
};

} // namespace

Error LoadedSettings::error_at(std::string_view key, std::string_view what) const {
    const auto setting = std::ranges::find(effective, key, key_of);
    LPL_CHECK(setting != effective.end());
    return {fmt::format("{}: '{}' {}", setting->where(), key, what)};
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
    return text;
}

} // namespace lpl
