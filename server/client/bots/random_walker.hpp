#pragma once

#include "core/maths/random.hpp"
#include "lpl/client.h"

#include <cstdint>

namespace lpl {

/// Makes the input of a bot that has no goal: it walks ahead, veers for a while, and now and then jumps.
class RandomWalker {
public:
    explicit RandomWalker(uint64_t seed);

    /// The input for a frame that lasts `frame_seconds`.
    [[nodiscard]] lpl_input next(float frame_seconds);
    /// Walks on in another direction.
    void face(float yaw) { yaw_ = yaw; }

private:
    float between(float low, float high);

    Random random_;
    float yaw_;
    float turn_per_second_ = 0;
    float seconds_to_veer_ = 0;
    float seconds_to_jump_;
};

} // namespace lpl
