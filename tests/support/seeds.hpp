#pragma once

#include <array>

/// GENERATE, but under ThreadSanitizer only the last value. That is twenty times as slow, and finds a race
/// from the accesses alone, so further seeds of the same code show it little. Put the one with the most
/// threads last.
#ifdef LPL_TSAN
#define GENERATE_SEEDS(...) (std::array{__VA_ARGS__}.back())
#else
#define GENERATE_SEEDS(...) GENERATE(__VA_ARGS__)
#endif
