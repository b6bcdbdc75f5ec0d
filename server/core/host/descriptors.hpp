#pragma once

#include "core/error.hpp"

namespace lpl {

/// Raises the soft limit on open files, whose usual 1,024 is too low for a thousand sockets. The error reads
/// on from "... need ".
[[nodiscard]] Result<> reserve_descriptors(uint64_t sockets);

} // namespace lpl
