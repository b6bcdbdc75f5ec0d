#pragma once

#include "core/error.hpp"
#include "daemon/config/cpu_placement.hpp"

#include <vector>

namespace lpl {

class WorkerPool;

/// Those on which this thread may run.
[[nodiscard]] std::vector<unsigned> allowed_cpus();

/// Call it on the pool's own thread, once the daemon's other threads have started, which stay as they are. An
/// error has the remedy, and the daemon can run on.
[[nodiscard]] Result<> place_workers(WorkerPool& pool, const Placement& placement);

} // namespace lpl
