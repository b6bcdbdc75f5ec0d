#pragma once

#include "core/ids.hpp"

#include <optional>

namespace lpl {

struct PlaybackOptions {
    static constexpr double least_speed = 0.01;
    static constexpr double most_speed = 1000;

    std::optional<Tick> from;
    std::optional<Tick> to;
    double speed = 1;
    bool paused = false;
    /// At the end it starts again, or stays there. With neither the daemon stops.
    bool loop = false;
    bool hold = false;
};

} // namespace lpl
