#include "daemon/output/report.hpp"

#include "core/check.hpp"
#include "core/parsing/spelling.hpp"
#include "daemon/output/json_output.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace lpl {
namespace {

std::string to_line(const Report::Value& value) {
    return printable(std::visit(
        []<class T>(const T& held) {
            if constexpr (requires { held.front(); } && !std::is_same_v<T, std::string>) {
                return fmt::format("{}", fmt::join(held, ", "));
            } else {
                return fmt::format("{}", held);
            }
        },
        value));
}

std::string to_heading(std::string key) {
    // A key with a dot is the name of a field, and keeps its underscores.
    if (!key.contains('.')) {
        std::ranges::replace(key, '_', ' ');
    }
    return printable(key);
}

std::string to_columns(const std::vector<std::vector<std::string>>& lines) {
    std::vector<size_t> widths(lines.empty() ? 0 : lines.front().size());
    for (const std::vector<std::string>& cells : lines) {
        for (size_t column = 0; column < cells.size(); ++column) {
            widths[column] = std::max(widths[column], cells[column].size());
        }
    }
    std::string text;
    for (const std::vector<std::string>& cells : lines) {
        for (size_t column = 0; column + 1 < cells.size(); ++column) {
            text += fmt::format("{:{}}", cells[column], widths[column] + 2);
        }
        text += cells.back() + '\n';
    }
    return text;
}

} // namespace

Report Report::later(std::function<std::string(bool)> make) {
    Report report;
    report.make_ = std::move(make);
    return report;
}

Report& Report::add(std::string key, Value value) {
    // A report from later() would ignore the row.
    LPL_ASSERT(!make_);
    rows_.emplace_back(std::move(key), std::move(value));
    return *this;
}

Report& Report::add(Table table) {
    LPL_ASSERT(std::ranges::all_of(
        table.rows, [&](const std::vector<Value>& row) { return row.size() == table.columns.size(); }));
    tables_.push_back(std::move(table));
    return *this;
}

std::string Report::to_text(bool json) const {
    if (make_) {
        return make_(json);
    }
    if (json) {
        return to_json(*this);
    }
    std::vector<std::vector<std::string>> lines;
    for (const auto& [key, value] : rows_) {
        const auto* list = std::get_if<std::vector<std::string>>(&value);
        lines.push_back({to_heading(key), list == nullptr ? to_line(value)
                                          : list->empty() ? "none"
                                                          : printable(list->front())});
        for (size_t item = 1; list != nullptr && item < list->size(); ++item) {
            lines.push_back({"", printable((*list)[item])});
        }
    }
    std::string text = to_columns(lines);
    for (const Table& table : tables_) {
        lines.assign(table.rows.size() + 1, std::vector<std::string>(table.columns.size()));
        std::ranges::transform(table.columns, lines.front().begin(), to_heading);
        for (size_t row = 0; row < table.rows.size(); ++row) {
            std::ranges::transform(table.rows[row], lines[row + 1].begin(), to_line);
        }
        text += (text.empty() ? "" : "\n") + to_columns(lines);
    }
    return text;
}

double rounded(double value) {
    return std::round(value * 1000) / 1000;
}

} // namespace lpl
