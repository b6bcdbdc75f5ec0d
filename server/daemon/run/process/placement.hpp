#pragma once

#include "core/error.hpp"
#include "daemon/config/cpu_placement.hpp"

#include <vector>

namespace lpl {

class WorkerPool;

/// The CPUs on which this thread may run.
[[nodiscard]] std::vector<unsigned> allowed_cpus();

/// Pins the pool's threads and sets their priority. Call it on the pool's own thread, once the daemon's other
/// threads have started, so that those inherit nothing. An error names the remedy, and the daemon can run on.
[[nodiscard]] Result<> place_workers(WorkerPool& pool, const Placement& placement);

} // namespace lpl
