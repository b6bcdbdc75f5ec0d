#include "harness/report.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>

namespace lpl::bench {
namespace {

using Json = nlohmann::ordered_json;
using Row = std::vector<std::string>;

double ratio(const Measurement& measurement) {
    return measurement.peer->timing.median_ms / measurement.timing.median_ms;
}

// Text, because many JSON readers round a 64-bit number.
std::string hash_text(uint64_t hash) {
    return fmt::format("{:016x}", hash);
}

std::string align(const std::vector<Row>& rows) {
    std::vector<size_t> widths;
    for (const Row& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (size_t column = 0; column < row.size(); ++column) {
            widths[column] = std::max(widths[column], row[column].size());
        }
    }
    std::string text;
    for (const Row& row : rows) {
        text += fmt::format("{:<{}}", row[0], widths[0]);
        for (size_t column = 1; column < row.size(); ++column) {
            text += fmt::format("  {:>{}}", row[column], widths[column]);
        }
        text += '\n';
    }
    return text;
}

Row timing_row(std::string label, const Timing& timing) {
    return {std::move(label),
            fmt::format("{:.3f}", timing.min_ms),
            fmt::format("{:.3f}", timing.median_ms),
            fmt::format("{:.3f}", timing.p99_ms),
            fmt::format("{:.1f}%", 100 * timing.spread),
            fmt::format("{:.1f}%", 100 * timing.budget_share())};
}

std::string to_text(const Figure& figure) {
    if (const auto* real = std::get_if<double>(&figure.value)) {
        return fmt::format("{:.3f}", *real);
    }
    return std::visit([](const auto& value) { return fmt::format("{}", value); }, figure.value);
}

void add_figures(Json& object, const std::string& prefix, std::span<const Figure> figures) {
    for (const Figure& figure : figures) {
        std::visit([&](const auto& value) { object[prefix + figure.key] = value; }, figure.value);
    }
}

void add_timing(Json& object, const std::string& prefix, const Timing& timing) {
    object[prefix + "ms_per_tick"] = timing.median_ms;
    object[prefix + "min_ms"] = timing.min_ms;
    object[prefix + "mean_ms"] = timing.mean_ms;
    object[prefix + "p99_ms"] = timing.p99_ms;
    object[prefix + "spread"] = timing.spread;
    object[prefix + "budget_share"] = timing.budget_share();
}

Json to_json(const Measurement& measurement) {
    Json object{{"benchmark", measurement.benchmark}};
    add_figures(object, "", measurement.settings);
    add_timing(object, "", measurement.timing);
    object["hash"] = hash_text(measurement.hash);
    add_figures(object, "", measurement.figures);
    for (const StageTime& stage : measurement.stages) {
        object["stage_ms"][stage.name] = stage.median_ms;
    }
    if (const auto& peer = measurement.peer) {
        object["peer"] = peer->name;
        add_timing(object, "peer_", peer->timing);
        add_figures(object, "peer_", peer->figures);
        object["ratio"] = ratio(measurement);
        object["ratio_note"] = peer->caveat;
    }
    return object;
}

std::string dump_with_host(Json object, const Host& host) {
    object["host"] = {{"cpu", host.cpu},           {"cores", host.cores}, {"kernel", host.kernel},
                      {"compiler", host.compiler}, {"build", host.build}, {"simd", host.simd}};
    return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

} // namespace

std::string format_table(std::span<const Measurement> measurements, const Host& host) {
    std::vector<Row> rows{{"ms a tick", "min", "median", "p99", "spread", "of 60 Hz", "hash"}};
    std::vector<std::string> caveats;
    for (const Measurement& measurement : measurements) {
        rows.push_back(
            timing_row(fmt::format("{} {}", measurement.benchmark, measurement.variant), measurement.timing));
        rows.back().push_back(hash_text(measurement.hash));
        if (const auto& peer = measurement.peer) {
            const auto note = std::ranges::find(caveats, peer->caveat) - caveats.begin();
            if (note == std::ssize(caveats)) {
                caveats.push_back(peer->caveat);
            }
            rows.push_back(timing_row(
                fmt::format("  {}: {:.1f} times as long [{}]", peer->name, ratio(measurement), note + 1),
                peer->timing));
        }
    }
    std::string text = fmt::format("{}, {} cores, {}; {}; {}, {}\n\n{}", host.cpu, host.cores, host.simd,
                                   host.kernel, host.compiler, host.build, align(rows));
    for (size_t note = 0; note < caveats.size(); ++note) {
        text += fmt::format("[{}] {}\n", note + 1, caveats[note]);
    }
    std::string summaries;
    for (const Measurement& measurement : measurements) {
        if (!measurement.summary.empty()) {
            summaries += fmt::format("{} {}:\n  {}\n", measurement.benchmark, measurement.variant,
                                     measurement.summary);
        }
    }
    return summaries.empty() ? text : text + '\n' + summaries;
}

std::string format_details(const Measurement& measurement) {
    std::vector<Row> figures{{"", "ours"}};
    if (measurement.peer) {
        figures[0].push_back(measurement.peer->name);
    }
    for (const auto* group : {&measurement.settings, &measurement.figures}) {
        for (const Figure& figure : *group) {
            figures.push_back({figure.key, to_text(figure)});
        }
    }
    if (measurement.peer) {
        for (const Figure& figure : measurement.peer->figures) {
            const auto ours =
                std::ranges::find_if(figures, [&](const Row& row) { return row[0] == figure.key; });
            Row& row = ours != figures.end() ? *ours : figures.emplace_back(Row{figure.key, ""});
            row.push_back(to_text(figure));
        }
    }

    std::vector<Row> stages{{"stage", "median ms"}};
    for (const StageTime& stage : measurement.stages) {
        stages.push_back({stage.name, fmt::format("{:.3f}", stage.median_ms)});
    }
    return measurement.stages.empty() ? align(figures) : align(figures) + '\n' + align(stages);
}

std::string format_json(const Measurement& measurement, const Host& host) {
    return dump_with_host(to_json(measurement), host);
}

std::string format_json(std::span<const Measurement> measurements, const Host& host) {
    Json results = Json::array();
    for (const Measurement& measurement : measurements) {
        results.push_back(to_json(measurement));
    }
    return dump_with_host({{"results", std::move(results)}}, host);
}

} // namespace lpl::bench
