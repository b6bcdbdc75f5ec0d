#include "setting_documents.hpp"

#include "core/check.hpp"
#include "core/parsing/text_file.hpp"
#include "daemon/config/setting.hpp"

#include <fmt/format.h>

#include <sstream>
#include <utility>

namespace lpl::test {
namespace {

std::string as_comment(const std::string& text) {
    constexpr size_t width = 100;
    std::string comment = "#";
    size_t line_start = 0;
    std::istringstream words(text);
    for (std::string word; words >> word;) {
        if (comment.size() - line_start + 1 + word.size() > width) {
            line_start = comment.size() + 1;
            comment += "\n#";
        }
        comment += " " + word;
    }
    return comment + "\n";
}

std::string sample_settings() {
    std::string text;
    std::string_view table;
    for (const Setting& row : setting_table()) {
        text += "\n";
        if (std::exchange(table, row.table()) != row.table()) {
            text += fmt::format("[{}]\n", table);
        }
        text += as_comment(fmt::format("{} Values: {}.", row.help, describe(row.type)));
        text += fmt::format("#{} = {}\n", row.name(), row.default_toml);
    }
    return text;
}

std::string settings_reference() {
    std::string text;
    std::string_view table;
    for (const Setting& row : setting_table()) {
        if (std::exchange(table, row.table()) != row.table()) {
            text += fmt::format("\n### `[{}]`\n\n", table);
            text += "| Key | Default | Values | Changes with | Shapes the world | Meaning |\n";
            text += "|---|---|---|---|---|---|\n";
        }
        text += fmt::format("| `{}` | `{}` | {} | {} | {} | {} |\n", row.key, row.default_toml,
                            describe(row.type), row.live ? "reload" : "restart",
                            row.shapes_world ? "yes" : "no", row.help);
    }
    return text;
}

/// The generated part follows the first `marker` in the file.
SettingDocument document_with(const std::string& name, std::string_view marker,
                              const std::string& generated) {
    const std::string path = LPL_SOURCE_DIR "/" + name;
    const std::string actual = read_text_file(path, size_t{1} << 20).value();
    const size_t start = actual.find(marker);
    LPL_CHECK(start != std::string::npos);
    return {path, actual, actual.substr(0, start + marker.size()) + generated};
}

} // namespace

std::vector<SettingDocument> setting_documents() {
    return {
        document_with("config/lplserverd.toml", "prints the settings in effect.\n", sample_settings()),
        document_with("docs/configuration.md", "writes the rest of this page. -->\n", settings_reference())};
}

} // namespace lpl::test
