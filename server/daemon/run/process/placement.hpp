#pragma once

#include "core/error.hpp"

#include <cstdint>
#include <optional>
#include <vector>

namespace lpl {

class WorkerPool;

/// Where and how urgently the threads that share a tick run.
struct Placement {
    /// One for each thread, the tick's own first. Empty leaves it to the kernel.
    std::vector<unsigned> cpus;
    /// Under SCHED_FIFO. 0 is the usual scheduling.
    uint32_t realtime_priority = 0;
};

/// Reads a list such as "2-5,8". Nothing if it is not one, or has a CPU twice.
[[nodiscard]] std::optional<std::vector<unsigned>> parse_cpu_list(std::string_view text);

/// Those on which this thread may run.
[[nodiscard]] std::vector<unsigned> allowed_cpus();

/// Call it on the pool's own thread, once the daemon's other threads have started, which stay as they are. An
/// error has the remedy, and the daemon can run on.
[[nodiscard]] Result<> place_workers(WorkerPool& pool, const Placement& placement);

} // namespace lpl
