#pragma once

#include "harness/report.hpp"

namespace lpl::bench {

struct TransportBenchOptions {
    /// ENet's limit.
    static constexpr uint32_t most_peers = 4095;
    static constexpr uint32_t usual_peers = 1000;

    uint32_t peers = usual_peers;
    std::optional<uint32_t> warmup_ticks;
    std::optional<uint32_t> timed_ticks;
};

/// Times a server's share of a tick's datagrams on loopback: over each of our transports that works here,
/// over bare system calls and over ENet, in turns. Fails if any datagram is lost.
[[nodiscard]] Result<std::vector<Measurement>> run_transport(const TransportBenchOptions& options);

/// The usual number of peers, or fewer where the host grants no socket buffer that holds their inputs.
[[nodiscard]] uint32_t peers_that_fit();

} // namespace lpl::bench
