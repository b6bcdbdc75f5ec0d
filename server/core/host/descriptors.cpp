#include "core/host/descriptors.hpp"

#include <sys/resource.h>

namespace lpl {

Result<> reserve_descriptors(uint64_t sockets) {
    constexpr rlim_t spare = 64;
    const rlim_t needed = sockets + spare;
    rlimit limit{};
    if (getrlimit(RLIMIT_NOFILE, &limit) != 0 || limit.rlim_cur >= needed) {
        return {};
    }
    limit.rlim_cur = needed;
    if (setrlimit(RLIMIT_NOFILE, &limit) != 0) {
        return fail("{} file descriptors, and the hard limit is {}: raise `ulimit -Hn`", needed,
                    limit.rlim_max);
    }
    return {};
}

} // namespace lpl
