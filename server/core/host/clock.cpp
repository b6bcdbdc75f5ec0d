#include "core/host/clock.hpp"

#include <ctime>

namespace lpl {

uint64_t stopwatch_ns() {
    timespec now{};
    clock_gettime(CLOCK_MONOTONIC, &now);
    return static_cast<uint64_t>(now.tv_sec) * ns_per_second + static_cast<uint64_t>(now.tv_nsec);
}

uint64_t LinuxClock::unix_seconds() const {
    return static_cast<uint64_t>(std::time(nullptr));
}

void LinuxClock::sleep_until(uint64_t deadline_ns) {
    const timespec deadline{.tv_sec = static_cast<time_t>(deadline_ns / ns_per_second),
                            .tv_nsec = static_cast<long>(deadline_ns % ns_per_second)};
    clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &deadline, nullptr);
}

} // namespace lpl
