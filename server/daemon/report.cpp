#include "daemon/report.hpp"

#include "core/spelling.hpp"
#include "daemon/json_output.hpp"

#include <algorithm>

namespace lpl {

Report& Report::add(std::string key, SettingValue value) {
    rows_.emplace_back(std::move(key), std::move(value));
    return *this;
}

std::string Report::to_text(bool json) const {
    if (json) {
        return to_json(*this);
    }
    size_t width = 0;
    for (const auto& [key, value] : rows_) {
        width = std::max(width, key.size());
    }
    std::string text;
    for (auto [key, value] : rows_) {
        std::ranges::replace(key, '_', ' ');
        std::vector<std::string> lines{"none"};
        if (const auto* list = std::get_if<std::vector<std::string>>(&value)) {
            lines = list->empty() ? lines : *list;
        } else {
            const auto* line = std::get_if<std::string>(&value);
            lines = {line != nullptr ? *line : to_toml(value)};
        }
        for (const std::string& line : lines) {
            text += fmt::format("{:{}}  {}\n", std::exchange(key, ""), width, printable(line));
        }
    }
    return text;
}

} // namespace lpl
