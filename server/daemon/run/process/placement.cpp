#include "daemon/run/process/placement.hpp"

#include "core/parsing/spelling.hpp"
#include "jobs/worker_pool.hpp"

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <latch>
#include <ranges>
#include <sched.h>

namespace lpl {
namespace {

std::optional<unsigned> parse_cpu(std::string_view text) {
    const std::optional<uint64_t> cpu = parse_whole_number(trim(text));
    return cpu && cpu < CPU_SETSIZE ? std::optional(static_cast<unsigned>(*cpu)) : std::nullopt;
}

} // namespace

std::optional<std::vector<unsigned>> parse_cpu_list(std::string_view text) {
    std::vector<unsigned> cpus;
    for (const auto part : text | std::views::split(',')) {
        const std::string_view range(part.begin(), part.end());
        const size_t dash = range.find('-');
        const std::optional<unsigned> first = parse_cpu(range.substr(0, dash));
        const std::optional<unsigned> last =
            dash == std::string_view::npos ? first : parse_cpu(range.substr(dash + 1));
        if (!first || !last || *last < *first) {
            return std::nullopt;
        }
        for (unsigned cpu = *first; cpu <= *last; ++cpu) {
            if (std::ranges::find(cpus, cpu) != cpus.end()) {
                return std::nullopt;
            }
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

std::vector<unsigned> allowed_cpus() {
    cpu_set_t allowed{};
    sched_getaffinity(0, sizeof allowed, &allowed);
    std::vector<unsigned> cpus;
    for (unsigned cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (CPU_ISSET(cpu, &allowed)) {
            cpus.push_back(cpu);
        }
    }
    return cpus;
}

Result<> place_workers(WorkerPool& pool, const Placement& placement) {
    if (placement.cpus.empty() && placement.realtime_priority == 0) {
        return {};
    }
    std::atomic<int> pin_error = 0;
    std::atomic<int> priority_error = 0;
    // Nobody leaves a job until all have one, so each worker gets exactly one.
    std::latch all_in(pool.worker_count());
    pool.parallel_for(pool.worker_count(), [&](size_t, unsigned worker) {
        all_in.arrive_and_wait();
        if (!placement.cpus.empty()) {
            cpu_set_t only{};
            CPU_SET(placement.cpus.at(worker), &only);
            if (sched_setaffinity(0, sizeof only, &only) != 0) {
                pin_error = errno;
            }
        }
        const sched_param priority{static_cast<int>(placement.realtime_priority)};
        if (priority.sched_priority != 0 &&
            sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK, &priority) != 0) {
            priority_error = errno;
        }
    });
    if (pin_error != 0) {
        return fail("sim.cpus is not in force: {} (list CPUs that this host has, and that the service's "
                    "cpuset allows)",
                    std::strerror(pin_error));
    }
    if (priority_error != 0) {
        return fail(
            "sim.realtime_priority is not in force: {} (raise 'ulimit -r', or use the realtime drop-in)",
            std::strerror(priority_error));
    }
    return {};
}

} // namespace lpl
