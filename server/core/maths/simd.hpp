#pragma once

// Include this before Highway's foreach_target.h. Targets narrower than AVX2 add compile time and gain
// little over Highway's portable code, which older processors fall back to.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SSE4 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
