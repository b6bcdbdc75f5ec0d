#include "daemon/telemetry/reporter.hpp"

#include "core/parsing/text_file.hpp"
#include "support/scratch_folder.hpp"

#include <catch2/catch.hpp>

using namespace lpl;
using Catch::Contains;

namespace {

/// The log of a minute at 100 Hz in which `happen` changes the readings on each tick.
std::string log_of_a_minute(FunctionRef<void(Readings&)> happen) {
    const test::ScratchFolder folder;
    {
        Log log = Log::open({.file = folder.path("log")}).value();
        Readings readings;
        readings.systems = {{"idle"}, {"physics"}};
        Reporter reporter(log, false, readings, 0);
        for (readings.ticks = 1; readings.ticks <= 6000; ++readings.ticks) {
            happen(readings);
            reporter.update(readings, readings.ticks * 10 * ns_per_ms);
        }
    }
    return read_file(folder.path("log"), 1 << 20).value();
}

} // namespace

TEST_CASE("a quiet server logs nothing") {
    CHECK(log_of_a_minute([](Readings& readings) { readings.transport.sent_bytes += 100; }).empty());
}

TEST_CASE("a lasting flood is one line in ten seconds") {
    const std::string log = log_of_a_minute([](Readings& readings) {
        readings.server.session.dropped[static_cast<size_t>(DropReason::replayed)] += 1000;
        ++readings.transport.dropped_oversize;
    });
    CHECK(std::ranges::count(log, '\n') == 6);
    CHECK_THAT(log, Catch::EndsWith("dropped packets: 1000000 replayed, 1000 oversize\n"));
}

TEST_CASE("overruns are reported with the system that caused them, not the busiest") {
    const std::string log = log_of_a_minute([](Readings& readings) {
        readings.systems[0].duration.add(2);
        readings.systems[1].duration.add(1);
        readings.systems[1].overruns += readings.ticks == 250 ? 1 : 0;
        readings.overruns += readings.ticks == 250 ? 1 : 0;
    });
    CHECK(std::ranges::count(log, '\n') == 1);
    CHECK_THAT(log, Contains("warning: 1 of 100 ticks overran") && Contains("physics"));
}
