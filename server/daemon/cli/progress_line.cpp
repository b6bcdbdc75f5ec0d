#include "daemon/cli/progress_line.hpp"

#include "core/host/clock.hpp"

#include <algorithm>

namespace lpl {
namespace {

constexpr uint64_t look_interval_ns = 100 * ns_per_ms;

} // namespace

Result<> ProgressLine::show(uint64_t done, uint64_t total) {
    const uint64_t now_ns = stopwatch_ns();
    if (now_ns < next_look_ns_) {
        return {};
    }
    next_look_ns_ = now_ns + look_interval_ns;
    if (const auto signal = signals_.take()) {
        return fail("stopped by {}", *signal);
    }
    if (line_.is_due()) {
        line_.show(
            fmt::format("{}: {} of {} ({}%)", work_, done, total, done * 100 / std::max<uint64_t>(total, 1)));
    }
    return {};
}

} // namespace lpl
