#include "daemon/progress_line.hpp"

#include "core/clock.hpp"
#include "daemon/output.hpp"

#include <cstdio>
#include <unistd.h>

namespace lpl {
namespace {

constexpr uint64_t look_interval_ns = 100 * ns_per_ms;
// Elsewhere than on a terminal each line stays.
constexpr uint64_t line_interval_ns = 5 * ns_per_second;

} // namespace

ProgressLine::ProgressLine(std::string_view work)
    : work_(work), on_terminal_(isatty(STDERR_FILENO) != 0), next_line_ns_(stopwatch_ns() + ns_per_second) {}

ProgressLine::~ProgressLine() {
    if (shown_ && on_terminal_) {
        (void)std::fputs(erase_line, stderr);
    }
}

Result<> ProgressLine::show(uint64_t done, uint64_t total) {
    const uint64_t now_ns = stopwatch_ns();
    if (now_ns < next_look_ns_) {
        return {};
    }
    next_look_ns_ = now_ns + look_interval_ns;
    if (const auto signal = signals_.take()) {
        return fail("stopped by {}", *signal);
    }
    if (now_ns >= next_line_ns_) {
        next_line_ns_ = now_ns + (on_terminal_ ? 0 : line_interval_ns);
        shown_ = true;
        const std::string line =
            fmt::format("{}{}: {} of {} ({}%){}", on_terminal_ ? erase_line : "", work_, done, total,
                        done * 100 / std::max<uint64_t>(total, 1), on_terminal_ ? "" : "\n");
        (void)std::fputs(line.c_str(), stderr);
    }
    return {};
}

} // namespace lpl
