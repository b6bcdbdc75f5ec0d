#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace lpl {

struct SceneSettings {
    /// One of `scene_names`.
    std::string name = "crowd";
    uint32_t bodies = 1000;
    uint64_t seed = 1;
    /// Stores the bodies in a random order, which must change nothing.
    std::optional<uint64_t> shuffle_seed;
};

} // namespace lpl
