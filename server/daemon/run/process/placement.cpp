#include "daemon/run/process/placement.hpp"

#include "core/check.hpp"
#include "jobs/worker_pool.hpp"

#include <atomic>
#include <cerrno>
#include <cstring>
#include <latch>
#include <sched.h>

namespace lpl {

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
    // preflight() has refused more threads than CPUs.
    LPL_ASSERT(placement.cpus.empty() || pool.worker_count() <= placement.cpus.size());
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
