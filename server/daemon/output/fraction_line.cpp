#include "daemon/output/fraction_line.hpp"

#include "core/host/clock.hpp"
#include "daemon/output/console.hpp"
#include "text/printable.hpp"

#include <cstdio>
#include <unistd.h>

namespace lpl {
namespace {

constexpr uint64_t redraw_interval_ns = 50 * ns_per_ms;
// A file or a pipe keeps every line, so it gets few.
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
    next_line_ns_ = stopwatch_ns() + (on_terminal_ ? redraw_interval_ns : line_interval_ns);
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

} // namespace lpl
