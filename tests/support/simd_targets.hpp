#pragma once

#include <hwy/targets.h>

namespace lpl::test {

/// Runs `body` once for each instruction set that this processor has.
template <class Body>
void for_each_simd_target(Body body) {
    for (int64_t targets = hwy::SupportedTargets(); targets != 0; targets &= targets - 1) {
        hwy::SetSupportedTargetsForTest(targets);
        body();
        hwy::SetSupportedTargetsForTest(0);
    }
}

} // namespace lpl::test
