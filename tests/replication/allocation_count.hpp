#pragma once

#include <cstdint>

namespace lpl::testing {

/// Calls of operator new in this program so far, on any thread.
[[nodiscard]] uint64_t allocation_count();

} // namespace lpl::testing
