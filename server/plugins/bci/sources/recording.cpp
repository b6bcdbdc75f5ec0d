#include "bci/sources/recording.hpp"

#include "bci/sources/table.hpp"
#include "kit/files.hpp"
#include "text/unicode.hpp"

#include <charconv>
#include <cmath>
#include <numeric>
#include <utility>

namespace lpl::bci {
namespace {

constexpr size_t max_file_bytes = size_t{1} << 30;
// Enough to tell what a column is.
constexpr size_t looked_at_rows = 200;

/// Where a kind of file keeps what.
struct Layout {
    std::string_view kind = "CSV";
    double rate = 0;
    std::vector<size_t> columns{};
    /// The first column counts from 0 to 255, in steps of this.
    size_t counter_step = 0;
    /// SIZE_MAX if there is none.
    size_t time_column = SIZE_MAX;
};

std::vector<size_t> run_of(size_t first, size_t count) {
    std::vector<size_t> columns(count);
    std::iota(columns.begin(), columns.end(), first);
    return columns;
}

std::string lower_case(std::string_view text) {
    std::string lower(text);
    std::ranges::transform(lower, lower.begin(),
                           [](unsigned char c) { return static_cast<char>(std::tolower(c)); });
    return lower;
}

/// The number after a phrase in the preamble, or 0.
double stated(const Table& table, std::string_view phrase) {
    for (const std::string_view given : table.preamble) {
        const std::string line = lower_case(given);
        if (const size_t at = line.find(phrase); at != std::string::npos) {
            double value = 0;
            std::from_chars(
                &line[std::min(line.find_first_not_of(" =:\t,;\"", at + phrase.size()), line.size())],
                &line[line.size()], value);
            return value > 0 && value < 1e9 ? value : 0;
        }
    }
    return 0;
}

bool mentions(const Table& table, std::string_view phrase) {
    return std::ranges::any_of(table.preamble,
                               [&](std::string_view line) { return lower_case(line).contains(phrase); });
}

/// Of the first rows, with NaN for what is no number.
std::vector<double> top_of_column(const Table& table, size_t column) {
    std::vector<double> values;
    for (const Table::Row& row : std::span(table.rows).first(std::min(table.rows.size(), looked_at_rows))) {
        if (const Table::Cells cells = table.cells(row.text); column < cells.size()) {
            values.push_back(table.number(cells[column]).value_or(std::nan("")));
        }
    }
    return values;
}

/// Whether nearly each value is a little over the last, as in a counter or a clock.
bool climbs(std::vector<double> values) {
    std::erase_if(values, [](double value) { return std::isnan(value); });
    size_t rises = 0;
    size_t falls = 0;
    for (size_t index = 1; index < values.size(); ++index) {
        rises += values[index] > values[index - 1] ? 1 : 0;
        falls += values[index] >= values[index - 1] ? 0 : 1;
    }
    return rises >= 8 && falls <= values.size() / 64;
}

std::optional<Layout> as_gui(const Table& table) {
    if (!mentions(table, "openbci raw")) {
        return std::nullopt;
    }
    // The GUI's files of 2016 do not state the number of channels. A board has three more columns than
    // channels, or a few more than that.
    const size_t width = table.cells(table.rows.front().text).size();
    const auto said = static_cast<size_t>(std::min(stated(table, "number of channels"), 1e3));
    const size_t channels = said != 0 ? said : width >= 20 ? 16 : width >= 12 ? 8 : 4;
    return Layout{"OpenBCI GUI", 0, run_of(1, channels), channels == 8 ? size_t{1} : 0};
}

// BrainFlow's file has no header. It is recognised by the column that holds the Cyton's stop byte.
std::optional<Layout> as_brainflow(const Table& table) {
    const size_t width = table.cells(table.rows.front().text).size();
    const size_t channels = width == 24 ? 8 : 16;
    if ((width != 24 && width != 32) ||
        !std::ranges::all_of(top_of_column(table, channels + 4),
                             [](double stop) { return stop >= 0xc0 && stop <= 0xcf; })) {
        return std::nullopt;
    }
    return Layout{"BrainFlow", channels == 8 ? 250.0 : 125.0, run_of(1, channels), channels / 8};
}

std::optional<Layout> as_named_columns(const Table& table, const Warn& warn) {
    const Table::Cells names = table.preamble.empty() ? Table::Cells() : table.cells(table.preamble.back());
    if (names.size() < table.cells(table.rows.front().text).size() || names.front().starts_with('%')) {
        return std::nullopt;
    }
    const bool is_openvibe = mentions(table, "epoch") && stated(table, "time:") != 0;
    Layout layout{is_openvibe ? "OpenViBE" : "CSV", is_openvibe ? stated(table, "time:") : 0};
    for (size_t column = 0; column < names.size(); ++column) {
        const std::string name = lower_case(names[column]);
        const auto has_any = [&](std::initializer_list<std::string_view> words) {
            return std::ranges::any_of(words, [&](auto word) { return name.contains(word); });
        };
        const std::vector<double> values = top_of_column(table, column);
        if (has_any({"time", "second"}) || name == "t" || name == "ms" || name == "s") {
            layout.time_column = std::min(layout.time_column, climbs(values) ? column : SIZE_MAX);
        } else if (!has_any({"index", "sample", "count", "packet", "epoch", "event", "marker", "trigger",
                             "stim", "label", "acc", "gyro", "aux", "other", "analog", "digital",
                             "battery"}) &&
                   (column != 0 || !climbs(values))) {
            if (std::ranges::all_of(values, [](double value) { return std::isnan(value); })) {
                warn(fmt::format("column {}, '{}', has no numbers, and is left out", column,
                                 names[column].substr(0, 32)));
            } else {
                layout.columns.push_back(column);
            }
        }
    }
    return layout;
}

// With no names, only a table in which nothing counts or keeps time can be all EEG.
Layout as_bare_columns(const Table& table) {
    Layout layout{.columns = run_of(0, table.cells(table.rows.front().text).size())};
    if (layout.columns.size() > Format::max_channels ||
        std::ranges::any_of(layout.columns,
                            [&](size_t column) { return climbs(top_of_column(table, column)); })) {
        layout.columns.clear();
    }
    return layout;
}

/// 0 unless the column gives a likely one, and the same in each quarter, which a pause would spoil. No rate
/// is likely both for seconds and for milliseconds.
double rate_from_times(const Table& table, size_t column, const Warn& warn) {
    const auto time_in = [&](size_t row) {
        const Table::Cells cells = table.cells(table.rows[row].text);
        return column < cells.size() ? table.number(cells[column]).value_or(std::nan("")) : std::nan("");
    };
    const auto rows_per_unit = [&](size_t first, size_t last) {
        while (first < last && std::isnan(time_in(first) + time_in(last))) {
            ++first;
            --last;
        }
        return static_cast<double>(last - first) / (time_in(last) - time_in(first));
    };
    const size_t steps = table.rows.size() - 1;
    const double whole = rows_per_unit(0, steps);
    const bool is_in_seconds = whole >= Format::least_rate - 0.5;
    const double rate = std::round(is_in_seconds ? whole : 1000 * whole);
    for (size_t quarter = 0; quarter < 4; ++quarter) {
        if (!Format{1, rate}.check() ||
            !(std::abs(rows_per_unit(quarter * steps / 4, (quarter + 1) * steps / 4) / whole - 1) < 0.05)) {
            return 0;
        }
    }
    if (!is_in_seconds) {
        warn(fmt::format(
            "its times are taken for milliseconds, which makes {} Hz (give --rate if that is wrong)", rate));
    }
    return rate;
}

/// Leaves out what is not a sample: a last row that was cut off, columns' numbers as their names, and the
/// zeros that the GUI's version 5 has in place of names.
void drop_false_rows(Table& table, const Warn& warn) {
    if (table.rows.size() > 1) {
        const auto width = [&](const Table::Row& row) { return table.cells(row.text).size(); };
        const std::span before = std::span(table.rows)
                                     .first(table.rows.size() - 1)
                                     .last(std::min<size_t>(table.rows.size() - 1, 16));
        const Table::Cells last = table.cells(table.rows.back().text);
        // With no line end, its last number may have lost digits.
        if (!table.ends_with_line_end || last.size() < width(std::ranges::min(before, {}, width))) {
            warn(fmt::format("line {}, the last, {} cut off, and is skipped", table.rows.back().line,
                             table.ends_with_line_end ? "is" : "has no end, may be"));
            table.rows.pop_back();
        }
    }
    if (const Table::Cells top = table.cells(table.rows.front().text);
        table.rows.size() > 1 && top.size() > 1 &&
        std::ranges::equal(top, run_of(0, top.size()), {}, {},
                           [](size_t column) { return std::to_string(column); })) {
        table.rows.erase(table.rows.begin());
    }
    if (table.rows.size() > 1 && mentions(table, "openbci raw") &&
        std::ranges::all_of(table.cells(table.rows.front().text),
                            [&](std::string_view cell) { return table.number(cell) == 0; })) {
        table.rows.erase(table.rows.begin());
    }
}

Result<Samples> read_rows(const Table& table, const Layout& layout) {
    Samples samples{{layout.columns.size(), layout.rate}};
    if (const Result<> sound = samples.format.check(); !sound) {
        return std::unexpected(sound.error());
    }
    std::optional<double> counter;
    for (const Table::Row& row : table.rows) {
        const Table::Cells cells = table.cells(row.text);
        for (const size_t column : layout.columns) {
            const std::optional<double> value =
                column < cells.size() ? table.number(cells[column]) : std::nullopt;
            if (!value) {
                return column < cells.size()
                           ? fail("line {} has '{}' in column {}, which is no number", row.line,
                                  cells[column].substr(0, 32), column)
                           : fail("line {} has {} columns, and column {} (from 0) is wanted", row.line,
                                  cells.size(), column);
            }
            samples.values.push_back(*value);
        }
        const std::optional<double> before =
            std::exchange(counter, layout.counter_step != 0 ? table.number(cells[0]) : std::nullopt);
        if (const double steps = before && counter ? std::fmod(*counter - *before + 256, 256) /
                                                         static_cast<double>(layout.counter_step)
                                                   : 0;
            steps > 1) {
            samples.lost += static_cast<uint64_t>(steps) - 1;
        }
    }
    return samples;
}

} // namespace

Result<Recording> parse_recording(std::string_view bytes, const RecordingSettings& settings,
                                  const Warn& warn) {
    std::string storage;
    const std::optional<std::string_view> text = as_utf8(bytes, storage);
    if (!text) {
        return fail("it is not text (save a spreadsheet as CSV; EDF, BDF and XDF cannot be read)");
    }
    Result<Table> table = Table::parse(*text, settings.decimal);
    if (!table) {
        return std::unexpected(table.error());
    }
    drop_false_rows(*table, warn);
    Layout layout = as_gui(*table)
                        .or_else([&] { return as_brainflow(*table); })
                        .or_else([&] { return as_named_columns(*table, warn); })
                        .or_else([&] { return std::optional(as_bare_columns(*table)); })
                        .value();
    layout.rate = layout.rate != 0 ? layout.rate
                                   : std::max(stated(*table, "sample rate"), stated(*table, "sampling rate"));
    layout.columns = settings.columns.empty() ? layout.columns : settings.columns;
    layout.rate = settings.rate != 0 ? settings.rate
                  : layout.rate != 0 ? layout.rate
                                     : rate_from_times(*table, layout.time_column, warn);
    if (layout.columns.empty()) {
        return fail("it does not say which columns are EEG, and some count or keep time (give --columns, "
                    "from 0, such as 1-8{})",
                    layout.rate == 0 ? ", and --rate" : "");
    }
    if (layout.rate == 0) {
        return fail(
            "it does not say its sample rate, and has no evenly spaced times (give --rate, such as 250)");
    }
    Result<Samples> samples = read_rows(*table, layout);
    return samples ? Result<Recording>({layout.kind, std::move(*samples)}) : std::unexpected(samples.error());
}

Result<Recording> read_recording(const std::string& path, const RecordingSettings& settings,
                                 const Warn& warn) {
    const Result<std::string> bytes = read_file(path, max_file_bytes);
    if (!bytes) {
        return std::unexpected(bytes.error());
    }
    Result<Recording> recording = parse_recording(
        *bytes, settings, [&](const std::string& text) { warn(fmt::format("'{}': {}", path, text)); });
    return recording ? std::move(recording) : fail("cannot use '{}': {}", path, recording.error());
}

} // namespace lpl::bci
