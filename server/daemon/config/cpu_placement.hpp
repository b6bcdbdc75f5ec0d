#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace lpl {

/// Where and how urgently the threads that share a tick run.
struct Placement {
    /// One for each thread, the tick's own first. Empty leaves it to the kernel.
    std::vector<unsigned> cpus;
    /// Under SCHED_FIFO. 0 is the usual scheduling.
    uint32_t realtime_priority = 0;
};

/// Reads a list such as "2-5,8". Nothing if it is not one, or has a CPU twice.
[[nodiscard]] std::optional<std::vector<unsigned>> parse_cpu_list(std::string_view text);

} // namespace lpl
