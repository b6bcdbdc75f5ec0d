#include "daemon/cli/progress_line.hpp"

#include "core/host/clock.hpp"
#include "daemon/cli/output.hpp"
#include "text/printable.hpp"

#include <cstdio>
#include <unistd.h>

namespace lpl {
namespace {

constexpr uint64_t look_interval_ns = 100 * ns_per_ms;
// Elsewhere than on a terminal each line stays.
constexpr uint64_t line_interval_ns = 5 * ns_per_second;

} // namespace

FractionLine::FractionLine()
    : on_terminal_(isatty(STDERR_FILENO) != 0), next_line_ns_(stopwatch_ns() + ns_per_second) {}

FractionLine::~FractionLine() {
    if (shown_ && on_terminal_) {
        (void)std::fputs(erase_line, stderr);
    }
}

bool FractionLine::is_due() const {
    return stopwatch_ns() >= next_line_ns_;
}

void FractionLine::show(std::string_view line) {
    next_line_ns_ = stopwatch_ns() + (on_terminal_ ? look_interval_ns / 2 : line_interval_ns);
    shown_ = true;
    (void)std::fputs(
        fmt::format("{}{}{}", on_terminal_ ? erase_line : "", printable(line), on_terminal_ ? "" : "\n")
            .c_str(),
        stderr);
}

std::function<void(std::string_view, double)> FractionLine::progress() {
    return [this](std::string_view work, double fraction) {
        if (is_due()) {
            show(fmt::format("{}: {}%", work, static_cast<int>(100 * fraction)));
        }
    };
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
    if (line_.is_due()) {
        line_.show(
            fmt::format("{}: {} of {} ({}%)", work_, done, total, done * 100 / std::max<uint64_t>(total, 1)));
    }
    return {};
}

} // namespace lpl
