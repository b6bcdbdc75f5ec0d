#pragma once

#include "simulation/physics.hpp"

namespace lpl::bench {

/// Times each kind of query in `crowd`, in `idle`, and with all the bodies awake in one chunk. A "tick" is
/// a thousand queries, so its milliseconds are the microseconds of one. Only the bodies and seed are used.
[[nodiscard]] Result<std::vector<Measurement>> run_queries(const PhysicsOptions& options);

} // namespace lpl::bench
