// Keeps config/ and docs/ in step with the code. A failure prints the text that the file lacks.
#include "core/text_file.hpp"
#include "daemon/metrics.hpp"
#include "daemon/settings_reader.hpp"

#include <catch2/catch.hpp>
#include <prometheus/metric_family.h>

#include <algorithm>
#include <sstream>

using namespace lpl;

namespace {

std::string read_document(const std::string& name) {
    return read_text_file(LPL_SOURCE_DIR "/" + name, size_t{1} << 20).value();
}

size_t count_lines_like(const std::string& text, bool (*matches)(const std::string& line)) {
    size_t count = 0;
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) {
        count += matches(line) ? 1 : 0;
    }
    return count;
}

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

void require_in(const std::string& document, const std::string& text) {
    INFO("the file lacks:\n" << text);
    const bool found = document.contains(text);
    CHECK(found);
}

} // namespace

TEST_CASE("the sample settings file shows every setting under its table, and changes none") {
    const std::string sample = read_document("config/lplserverd.toml");
    for (const Setting& row : setting_table()) {
        const size_t start = std::min(sample.find(fmt::format("\n[{}]\n", row.table())), sample.size());
        require_in(sample.substr(start, sample.find("\n[", start + 1) - start),
                   as_comment(fmt::format("{} Values: {}.", row.description, describe(row.type))) +
                       fmt::format("#{} = {}\n", row.name(), row.default_toml));
    }
    CHECK(count_lines_like(sample, [](const std::string& line) {
              return line.size() > 1 && line[0] == '#' && line[1] != ' ';
          }) == setting_table().size());
    CHECK(to_toml(read_settings({.file = LPL_SOURCE_DIR "/config/lplserverd.toml"}).value()) ==
          to_toml(read_settings({}).value()));
}

TEST_CASE("the reference lists every setting, and no other") {
    const std::string reference = read_document("docs/configuration.md");
    for (const Setting& row : setting_table()) {
        require_in(reference,
                   fmt::format("| `{}` | `{}` | {} | {} | {} |\n", row.key, row.default_toml,
                               describe(row.type), is_live(row.key) ? "reload" : "restart", row.description));
    }
    const std::string rows = reference.substr(reference.find("\n## Reference\n"));
    CHECK(count_lines_like(rows, [](const std::string& line) { return line.starts_with("| `"); }) ==
          setting_table().size());
}

TEST_CASE("the page on monitoring names every metric, every reason for a drop and every limit") {
    const std::string runbook = read_document("docs/monitoring.md");
    const auto families = Metrics(read_settings({}).value().settings, "socket", {}).Collect();
    for (const prometheus::MetricFamily& family : families) {
        require_in(runbook, "| `" + family.name);
    }
    CHECK(count_lines_like(runbook, [](const std::string& line) { return line.starts_with("| `lpl_"); }) ==
          families.size());
    const auto require_label = [&](std::string_view label, uint64_t) {
        require_in(runbook, fmt::format("`{}`", label));
    };
    Readings{}.for_each_drop(require_label);
    Readings{}.for_each_limit(require_label);
}
