#pragma once

namespace lpl {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

} // namespace lpl

/// Ends the process when one of our own invariants is broken, in every build type: running on would
/// corrupt the world. Never use it on anything that comes from outside.
#define LPL_CHECK(condition)                                                                                 \
    (__builtin_expect(!!(condition), 1) ? void(0) : ::lpl::check_failed(#condition, __FILE__, __LINE__))
