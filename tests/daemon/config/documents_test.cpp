// Keeps config/ and docs/ in step with the code. A failure prints the text that the file lacks.
#include "core/parsing/text_file.hpp"
#include "daemon/config/settings_reader.hpp"
#include "daemon/ctl/admin.hpp"
#include "daemon/telemetry/metrics.hpp"
#include "setting_documents.hpp"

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

void require_in(const std::string& document, const std::string& text) {
    INFO("the file lacks:\n" << text);
    const bool found = document.contains(text);
    CHECK(found);
}

} // namespace

TEST_CASE("the sample settings file and the reference are what the table of settings gives") {
    for (const test::SettingDocument& document : test::setting_documents()) {
        INFO(document.path << " is out of date: build the target update_setting_documents");
        const bool is_current = document.actual == document.wanted;
        CHECK(is_current);
    }
}

TEST_CASE("the sample settings file changes no setting") {
    CHECK(to_toml(read_settings({.file = LPL_SOURCE_DIR "/config/lplserverd.toml"}).value()) ==
          to_toml(read_settings({}).value()));
}

TEST_CASE("the page on commands names every command of ctl") {
    const std::string page = read_document("docs/commands.md");
    for (const Admin::Declaration& command : Admin::declarations()) {
        const std::string name(command.name);
        INFO("docs/commands.md lacks " << name);
        const bool found = page.contains("`" + name) || page.contains("ctl " + name);
        CHECK(found);
    }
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
    MetricValues{}.for_each_drop(require_label);
    MetricValues{}.for_each_limit(require_label);
}
