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
    /// For a bot that holds no level, and so avoids only walls. `place` is its avatar's, if it has one.
    std::optional<float> steer_blindly(const std::optional<Place>& place, float frame_seconds,
                                       lpl_input& input);

private:
    /// With a null `client` there is a floor everywhere.
    std::optional<float> steer_from(const lpl_client* client, const std::optional<Place>& avatar,
                                    float frame_seconds, lpl_input& input);
    [[nodiscard]] bool may_walk_on(const lpl_client* client, const Place& place, float yaw);
    [[nodiscard]] bool is_blocked(const Place& place, float frame_seconds);

    Random random_;
    float detour_yaw_ = 0;
    float detour_seconds_ = 0;
    /// Where the avatar was when it last made headway, and for how long it has pushed since.
    Place mark_{};
    float pushed_seconds_ = 0;
    /// From where, and on which heading, a floor was last found ahead.
    bool has_probed_ = false;
    float probed_yaw_ = 0;
    Place probed_place_{};
};

} // namespace lpl
