#pragma once

#include <unistd.h>

namespace lpl {

/// The kernel takes down a killed process's io_uring and AF_XDP sockets in the background, and until then its
/// port and queues stay taken. Waiting a moment lets a restart through.
///
/// `attempt` returns 0 or an errno, and so does this.
template <class Attempt>
[[nodiscard]] int retry_while(int busy, Attempt attempt, int timeout_ms = 250) {
    constexpr int pause_ms = 10;
    int error = attempt();
    for (; error == busy && timeout_ms > 0; timeout_ms -= pause_ms) {
        usleep(pause_ms * 1000);
        error = attempt();
    }
    return error;
}

} // namespace lpl
