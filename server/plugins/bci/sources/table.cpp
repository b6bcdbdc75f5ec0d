#include "bci/sources/table.hpp"

#include <boost/tokenizer.hpp>

#include <algorithm>
#include <charconv>
#include <cmath>

namespace lpl::bci {
namespace {

constexpr std::string_view minus_sign = "\xe2\x88\x92";

std::string_view trimmed(std::string_view text) {
    constexpr std::string_view padding = " \t\"";
    text.remove_prefix(std::min(text.find_first_not_of(padding), text.size()));
    return text.substr(0, text.find_last_not_of(padding) + 1);
}

/// The mark that a number's own digits show to be the decimal one, or 0. "1,234" could be either.
char evident_mark(std::string_view number) {
    const size_t last = number.find_last_of(".,");
    if (last == std::string_view::npos ||
        number.find_first_not_of("0123456789.,+-eE") != std::string_view::npos) {
        return 0;
    }
    const size_t first = number.find_first_of(".,");
    if (first != last) {
        return number[first] != number[last] ? number[last] : number[last] == '.' ? ',' : '.';
    }
    const size_t digits = number.find_first_not_of("+-");
    const bool may_group =
        number.size() - last == 4 && last > digits && last - digits <= 3 && number[digits] != '0';
    return may_group ? '\0' : number[last];
}

} // namespace

Table::Cells Table::cells(std::string_view line) const {
    // With no escape character a backslash is plain text, and the tokenizer has nothing to throw for.
    using Separator = boost::escaped_list_separator<char>;
    const Separator separator(std::string(), std::string(1, separator_), std::string(1, '"'));
    const boost::tokenizer<Separator, std::string_view::const_iterator> fields(line.begin(), line.end(),
                                                                               separator);
    Cells all;
    for (const std::string& field : fields) {
        // Columns that are aligned with spaces have several between them.
        if (separator_ != ' ' || !field.empty()) {
            all.emplace_back(trimmed(field));
        }
    }
    while (!all.empty() && all.back().empty()) {
        all.pop_back();
    }
    return all;
}

std::optional<double> Table::number(std::string_view cell) const {
    char plain[64];
    size_t length = 0;
    if (cell.starts_with(minus_sign)) {
        plain[length++] = '-';
    }
    cell.remove_prefix(cell.starts_with(minus_sign) ? minus_sign.size() : cell.starts_with('+') ? 1 : 0);
    if (cell.size() >= sizeof plain) {
        return std::nullopt;
    }
    const char evident = evident_mark(cell);
    const char decimal = evident != 0 ? evident : decimal_;
    for (size_t at = 0; at < cell.size(); ++at) {
        const bool is_mark = cell[at] == '.' || cell[at] == ',';
        // Any other mark must be before a group of three digits.
        if (const size_t end = std::min(cell.find_first_of(".,", at + 1), cell.size());
            !is_mark || cell[at] == decimal || end != at + 4) {
            plain[length++] = cell[at] == decimal ? '.' : is_mark ? '?' : cell[at];
        }
    }
    double value = 0;
    const auto [end, error] = std::from_chars(plain, plain + length, value);
    return error == std::errc() && end == plain + length && std::isfinite(value) ? std::optional(value)
                                                                                 : std::nullopt;
}

// Most of its cells are numbers, though the first may be a spreadsheet's "#N/A". A time of day is not one,
// and a line of names may have one or two.
bool Table::is_row(std::string_view line) const {
    const Cells all = cells(line);
    return 2 * std::ranges::count_if(all, [&](std::string_view cell) { return number(cell).has_value(); }) >=
               std::max<ptrdiff_t>(std::ssize(all), 1) &&
           !trimmed(line).starts_with('%') && !trimmed(line).starts_with("# ");
}

Result<> Table::find_decimal_mark() {
    std::optional<std::pair<size_t, std::string>> doubtful;
    for (const Row& row : rows) {
        for (const std::string& cell : cells(row.text)) {
            if (const char mark = evident_mark(cell); mark != 0 && number(cell)) {
                decimal_ = mark;
                return {};
            }
            if (!doubtful && cell.contains(',') && number(cell)) {
                doubtful.emplace(row.line, cell);
            }
        }
    }
    if (doubtful) {
        return fail("line {} has '{}', whose comma could mark decimals or thousands (give --decimal comma or "
                    "--decimal point)",
                    doubtful->first, doubtful->second);
    }
    return {};
}

Result<Table> Table::parse(std::string_view text, char decimal) {
    Table table;
    for (size_t number = 1; !text.empty(); ++number) {
        const std::string_view line(
            text.begin(), std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
        text.remove_prefix(line.size());
        const bool has_end = !text.empty();
        text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(text.size(), 1));
        if (line.find_first_not_of(" \t,;|\"\x1a") == std::string_view::npos) {
            continue;
        }
        table.ends_with_line_end = has_end;
        if (table.rows.empty()) {
            // A comma may be a decimal one, and so comes after those that cannot.
            constexpr std::string_view separators = "\t;|, ";
            const auto found = std::ranges::find_if(separators, [&](char separator) {
                table.separator_ = separator;
                return table.cells(line).size() > 1;
            });
            table.separator_ = found != separators.end() ? *found : ',';
        }
        if (!table.rows.empty() ? !trimmed(line).starts_with('%') : table.is_row(line)) {
            table.rows.push_back({number, line});
        } else if (table.rows.empty()) {
            table.preamble.push_back(line);
        }
    }
    if (table.rows.empty()) {
        return fail("it has no rows of numbers");
    }
    table.decimal_ = decimal != 0 ? decimal : '.';
    const Result<> found = decimal != 0 ? Result<>() : table.find_decimal_mark();
    return found ? Result<Table>(std::move(table)) : std::unexpected(found.error());
}

} // namespace lpl::bci
