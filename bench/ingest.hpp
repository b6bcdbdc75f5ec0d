#pragma once

#include "transport.hpp"

namespace lpl::bench {

/// Measures what a datagram costs the receiving thread, and how long it takes to reach it, across a veth
/// pair: over each transport that works here, in turns. It takes root, and fails if any datagram is lost.
[[nodiscard]] Result<std::vector<Measurement>> run_ingest(const TransportBenchOptions& options);

} // namespace lpl::bench
