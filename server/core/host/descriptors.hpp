#pragma once

#include "core/error.hpp"

namespace lpl {

/// Raises the soft limit on open files, whose usual 1,024 is too low for a thousand sockets. The error
/// completes a sentence that the caller begins, such as "1,000 bots need ".
[[nodiscard]] Result<> reserve_descriptors(uint64_t sockets);

} // namespace lpl
