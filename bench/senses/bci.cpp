#include "senses/bci.hpp"

#include "bci/signal/processor.hpp"
#include "core/host/clock.hpp"
#include "cyton/simulated_cyton.hpp"
#include "plugin_host/adapter/adapters.hpp"
#include "plugin_host/plugins.hpp"

namespace lpl::bench {
namespace {

using std::chrono::milliseconds;

/// A step is all the samples from one reading to the next, and that reading.
Result<std::vector<Timing>> time_windows(uint32_t count) {
    bci::Synthetic signal;
    bci::Processor processor({bci::Synthetic::channels, signal.rate}, {});
    std::deque<std::array<double, bci::Synthetic::channels>> waiting;
    const Contender reading{.before =
                                [&](uint64_t) {
                                    while (waiting.size() < bci::window_size + 20) {
                                        waiting.push_back(signal.next());
                                    }
                                },
                            .step =
                                [&](uint64_t) {
                                    for (bool is_read = false; !is_read; waiting.pop_front()) {
                                        is_read = processor.add(waiting.front()).reading != nullptr;
                                    }
                                    return Result<>();
                                },
                            .after_timed = {}};
    return measure({&reading, 1}, {.warmup_ticks = 50, .timed_ticks = count});
}

/// From each blink's onset until the host can take it as an input.
Result<std::vector<uint64_t>> time_blinks(uint32_t count) {
    SimulatedCyton board;
    TomlValue port;
    port.kind = TomlValue::Kind::string;
    port.string = board.port();
    const auto plugins = Plugins::load({.load = {"bci"}, .options = {{"bci.port", port, "", ""}}}, {});
    const auto adapters = plugins ? Adapters::start(**plugins) : std::unexpected(plugins.error().front());
    if (!adapters) {
        return std::unexpected(adapters.error());
    }
    std::vector<uint64_t> delays_ns;
    while (delays_ns.size() < count) {
        std::this_thread::sleep_for(milliseconds(delays_ns.empty() ? 1200 : 700));
        const uint64_t onset_ns = stopwatch_ns();
        board.blink();
        while (!(*adapters)->take_input().value_or(lpl_input_default()).blink) {
            if (stopwatch_ns() - onset_ns > 5 * ns_per_second) {
                return fail("a blink did not become an input");
            }
            std::this_thread::sleep_for(milliseconds(1));
        }
        delays_ns.push_back(stopwatch_ns() - onset_ns);
    }
    return delays_ns;
}

} // namespace

Result<Measurement> run_bci(const PhysicsOptions& options) {
    const uint32_t ticks = options.timed_ticks.value_or(100);
    const auto windows = time_windows(20 * ticks);
    const auto delays_ns =
        windows ? time_blinks(std::clamp(ticks / 10, 1U, 1000U)) : std::unexpected(windows.error());
    if (!delays_ns) {
        return std::unexpected(delays_ns.error());
    }
    const double window_us = 1000 * windows->front().median_ms;
    const double longest_ms = static_cast<double>(std::ranges::max(*delays_ns)) / ns_per_ms;

    Measurement measurement;
    measurement.benchmark = "bci";
    measurement.variant = "8 channels";
    measurement.timing = windows->front();
    measurement.figures = {{"window_us", window_us},
                           {"blinks", uint64_t{delays_ns->size()}},
                           {"blink_median_ms", summarise(*delays_ns).median_ms},
                           {"blink_longest_ms", longest_ms}};
    measurement.summary =
        fmt::format("a window takes {:.0f} us; a blink is an input within {:.0f} ms", window_us, longest_ms);
    return measurement;
}

} // namespace lpl::bench
