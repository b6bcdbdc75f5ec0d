#pragma once

#include <cstdint>

namespace lpl::test {

/// Calls of any form of operator new in this program so far, on any thread. Link lpl_allocation_count.
[[nodiscard]] uint64_t allocation_count();

} // namespace lpl::test
