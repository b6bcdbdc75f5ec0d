#pragma once

namespace lpl {

[[noreturn]] void check_failed(const char* condition, const char* file, int line);

} // namespace lpl

/// Ends the process when one of our own invariants is broken, in every build type: running on would
/// corrupt the world. Never use it on anything that comes from outside.
#define LPL_CHECK(condition)                                                                                 \
    (__builtin_expect(!!(condition), 1) ? void(0) : ::lpl::check_failed(#condition, __FILE__, __LINE__))

/// As LPL_CHECK, for an invariant that is costly to test or lies on a hot path. It is tested only where
/// NDEBUG is not defined, as in the sanitizer builds and the fuzzers, so the condition must have no side
/// effect.
#ifdef NDEBUG
#define LPL_ASSERT(condition) (false ? void(!!(condition)) : void(0))
#else
#define LPL_ASSERT(condition) LPL_CHECK(condition)
#endif
