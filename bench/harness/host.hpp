#pragma once

#include "core/error.hpp"

#include <cstdint>
#include <string>

namespace lpl::bench {

/// What a reader needs to know to compare a figure with their own.
struct Host {
    std::string cpu;
    unsigned cores = 0; ///< Logical ones that this process may use.
    std::string kernel;
    std::string compiler;
    std::string build;
    std::string simd; ///< The instruction set that Highway dispatches to.
};

[[nodiscard]] Host describe_host();

/// The kernel's count for this process, which also shows a leak that our own counts miss.
[[nodiscard]] Result<uint64_t> resident_bytes();

} // namespace lpl::bench
