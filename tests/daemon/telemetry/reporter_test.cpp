#include "daemon/telemetry/reporter.hpp"

#include "core/parsing/text_file.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using Catch::Contains;

namespace {

/// The log of a minute at 100 Hz in which `happen` changes the metric values on each tick.
std::string log_of_a_minute(FunctionRef<void(MetricValues&)> happen) {
    const test::ScratchFolder folder;
    {
        Log log = Log::open({.file = folder.path("log")}).value();
        MetricValues metric_values;
        metric_values.systems = {{"idle"}, {"physics"}};
        Reporter reporter(log, false, metric_values, 0);
        for (metric_values.ticks = 1; metric_values.ticks <= 6000; ++metric_values.ticks) {
            happen(metric_values);
            reporter.update(metric_values, metric_values.ticks * 10 * ns_per_ms);
        }
    }
    return read_file(folder.path("log"), 1 << 20).value();
}

} // namespace

TEST_CASE("a quiet server logs nothing") {
    CHECK(log_of_a_minute([](MetricValues& metric_values) {
              metric_values.transport.sent_bytes += 100;
          }).empty());
}

TEST_CASE("a lasting flood is one line in ten seconds") {
    const std::string log = log_of_a_minute([](MetricValues& metric_values) {
        metric_values.server.session.dropped[static_cast<size_t>(DropReason::replayed)] += 1000;
        ++metric_values.transport.dropped_oversize;
    });
    CHECK(std::ranges::count(log, '\n') == 6);
    CHECK_THAT(log, Catch::EndsWith("dropped packets: 1000000 replayed, 1000 oversize\n"));
}

TEST_CASE("overruns are reported with the system that caused them, not the busiest") {
    const std::string log = log_of_a_minute([](MetricValues& metric_values) {
        metric_values.systems[0].duration.add(2);
        metric_values.systems[1].duration.add(1);
        metric_values.systems[1].overruns += metric_values.ticks == 250 ? 1 : 0;
        metric_values.overruns += metric_values.ticks == 250 ? 1 : 0;
    });
    CHECK(std::ranges::count(log, '\n') == 1);
    CHECK_THAT(log, Contains("warning: 1 of 100 ticks overran") && Contains("physics"));
}
