#include "daemon/telemetry/trace.hpp"

#include "core/check.hpp"
#include "core/host/clock.hpp"
#include "daemon/output/json_output.hpp"

#include <algorithm>
#include <set>

namespace lpl {
namespace {

double to_ms(double duration_ns) {
    return rounded(duration_ns / ns_per_ms);
}

} // namespace

std::string to_trace(const RecentTicks& recent) {
    LPL_ASSERT(recent.runs.size() == recent.ticks.size() * recent.systems.size());
    std::string text = R"({"displayTimeUnit":"ms","traceEvents":[)"
                       R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"lplserverd"}})";
    auto out = std::back_inserter(text);
    std::vector<std::string> names(recent.systems.size());
    std::ranges::transform(recent.systems, names.begin(), json_string);
    std::set<uint32_t> workers{0};
    for (size_t index = 0; index < recent.ticks.size(); ++index) {
        const TickSummary& tick = recent.ticks[index];
        // Whole microseconds, all rounded down, so that no run overlaps the next.
        const uint64_t start_us = (tick.start_ns - recent.ticks.front().start_ns) / 1000;
        const std::span runs = recent.runs_of(index);
        fmt::format_to(
            out,
            ",\n"
            R"({{"ph":"X","pid":1,"tid":1,"name":"{}","ts":{},"dur":{},"args":{{"tick":{},"late_us":{})",
            tick.work_ns > recent.period_ns ? "overrun" : "tick", start_us, tick.work_ns / 1000, tick.tick,
            tick.late_ns / 1000);
        for (size_t system = 0; system < runs.size(); ++system) {
            if (runs[system].start_us == Run::scattered && runs[system].duration_ns != 0) {
                fmt::format_to(out, ",{}:{}", json_string(recent.systems[system] + "_us"),
                               runs[system].duration_ns / 1000);
            }
        }
        text += "}}";
        for (size_t system = 0; system < runs.size(); ++system) {
            if (const Run& run = runs[system]; run.start_us != Run::scattered && run.duration_ns >= 1000) {
                workers.insert(run.worker);
                fmt::format_to(out,
                               ",\n"
                               R"({{"ph":"X","pid":1,"tid":{},"name":{},"ts":{},"dur":{}}})",
                               run.worker + 1, names[system], start_us + run.start_us,
                               run.duration_ns / 1000);
            }
        }
        fmt::format_to(out,
                       ",\n"
                       R"({{"ph":"C","pid":1,"name":"sessions","ts":{},"args":{{"count":{}}}}})",
                       start_us, tick.sessions);
    }
    for (const uint32_t worker : workers) {
        fmt::format_to(out,
                       ",\n"
                       R"({{"ph":"M","pid":1,"tid":{},"name":"thread_name","args":{{"name":"{}"}}}})",
                       worker + 1, worker == 0 ? "ticks" : fmt::format("worker {}", worker));
    }
    return text + "]}\n";
}

void add_summary(Report& report, const RecentTicks& recent) {
    if (recent.ticks.size() < 2) {
        return;
    }
    const TickSummary& first = recent.ticks.front();
    const TickSummary& last = recent.ticks.back();
    const auto count = static_cast<double>(recent.ticks.size());
    const double seconds = static_cast<double>(last.start_ns - first.start_ns) / ns_per_second;
    const auto period_ns = static_cast<double>(recent.period_ns);

    struct Spent {
        std::string name;
        double sum_ns = 0;
        double most_ns = 0;

        void add(uint64_t duration_ns) {
            sum_ns += static_cast<double>(duration_ns);
            most_ns = std::max(most_ns, static_cast<double>(duration_ns));
        }
    };
    Spent work;
    Spent late;
    std::vector<Spent> systems(recent.systems.size());
    for (size_t index = 0; index < recent.ticks.size(); ++index) {
        work.add(recent.ticks[index].work_ns);
        late.add(recent.ticks[index].late_ns);
        for (size_t system = 0; system < systems.size(); ++system) {
            systems[system].name = recent.systems[system];
            systems[system].add(recent.runs_of(index)[system].duration_ns);
        }
    }
    report.add("ticks_per_second", rounded((count - 1) / seconds))
        .add("budget_percent", rounded(100 * work.sum_ns / count / period_ns));
    report.add("mean_tick_ms", to_ms(work.sum_ns / count))
        .add("longest_tick_ms", to_ms(work.most_ns))
        .add("most_late_ms", to_ms(late.most_ns));
    report.add("sent_kb_per_second",
               rounded(static_cast<double>(last.sent_bytes - first.sent_bytes) / seconds / 1000));
    report.add("received_kb_per_second",
               rounded(static_cast<double>(last.received_bytes - first.received_bytes) / seconds / 1000));

    std::ranges::sort(systems, std::greater{}, &Spent::sum_ns);
    Report::Table table{"systems", {"system", "mean_ms", "longest_ms", "budget_percent"}};
    for (const Spent& system : systems) {
        table.rows.push_back({system.name, to_ms(system.sum_ns / count), to_ms(system.most_ns),
                              rounded(100 * system.sum_ns / count / period_ns)});
    }
    report.add(std::move(table));
}

} // namespace lpl
