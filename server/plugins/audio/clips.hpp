#pragma once

#include "kit/result.hpp"

#include <vector>

namespace lpl::audio {

using namespace kit;

/// A sound's samples. It is mono, since OpenAL positions only mono sources.
struct Clip {
    int rate = 48'000;
    std::vector<float> samples;
};

/// For "impact", "landing", "step", "damage", "shot" and "blast". Any other name gets a chime.
[[nodiscard]] Clip synthesise(std::string_view name);
/// Mixes its channels down.
[[nodiscard]] Result<Clip> read_clip(const std::string& path);

} // namespace lpl::audio
