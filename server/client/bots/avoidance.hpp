#pragma once

#include "client/bots/level_probe.hpp"
#include "core/maths/random.hpp"

#include <optional>

namespace lpl {

/// Keeps a bot from pushing against a wall, and from walking or jumping off the level's edge, by overriding
/// the input that the bot has chosen.
class Avoidance {
public:
    explicit Avoidance(uint64_t seed) : random_(seed) {}

    /// Changes the movement of this frame's input where need be. Gives the new heading as a yaw when a detour
    /// begins, so that the bot can keep to it afterwards.
    std::optional<float> steer(const lpl_client* client, float frame_seconds, lpl_input& input);

private:
    [[nodiscard]] bool is_blocked(const Place& place, float frame_seconds);

    Random random_;
    float detour_yaw_ = 0;
    float detour_seconds_ = 0;
    /// Where the avatar was when it last made headway, and for how long it has pushed since.
    Place mark_{};
    float pushed_seconds_ = 0;
};

} // namespace lpl
