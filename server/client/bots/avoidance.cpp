#include "client/bots/avoidance.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace lpl {
namespace {

constexpr float detour_duration_seconds = 0.8F;
constexpr float blocked_seconds = 0.4F;
constexpr double headway_m = 0.3;
constexpr uint32_t detour_headings = 12;
// How many steps ahead there must be a floor: enough to stop in when walking, and to land on when jumping.
constexpr int walk_probes = 2;
constexpr int jump_probes = 8;
constexpr double probe_step_m = 0.75;
// A probe holds for so much movement and turning, which shift it by a small part of a step.
constexpr double probe_holds_m = 0.2;
constexpr float probe_holds_radians = 0.1F;

bool has_floor_ahead(const lpl_client* client, const Place& place, float yaw, int probes) {
    for (int probe = 1; client != nullptr && probe <= probes; ++probe) {
        // The probe starts higher with distance, since the ground may rise on the way.
        const double way = probe * probe_step_m;
        if (!has_floor_under(
                client, {place[0] + way * std::sin(yaw), place[1] + way, place[2] + way * std::cos(yaw)})) {
            return false;
        }
    }
    return true;
}

} // namespace

bool Avoidance::is_blocked(const Place& place, float frame_seconds) {
    pushed_seconds_ += frame_seconds;
    const bool blocked = pushed_seconds_ >= blocked_seconds;
    if (blocked || std::hypot(place[0] - mark_[0], place[2] - mark_[2]) >= headway_m) {
        mark_ = place;
        pushed_seconds_ = 0;
    }
    return blocked;
}

bool Avoidance::may_walk_on(const lpl_client* client, const Place& place, float yaw) {
    if (client == nullptr ||
        (has_probed_ && std::abs(yaw - probed_yaw_) < probe_holds_radians &&
         std::hypot(place[0] - probed_place_[0], place[2] - probed_place_[2]) < probe_holds_m)) {
        return true;
    }
    probed_place_ = place;
    probed_yaw_ = yaw;
    has_probed_ = has_floor_ahead(client, place, yaw, walk_probes);
    return has_probed_;
}

std::optional<float> Avoidance::steer(const lpl_client* client, float frame_seconds, lpl_input& input) {
    std::optional<Place> place;
    if (lpl_entity avatar = lpl_entity_default(); lpl_client_avatar(client, &avatar)) {
        place = Place{avatar.position[0], avatar.position[1], avatar.position[2]};
    }
    return steer_from(client, place, frame_seconds, input);
}

std::optional<float> Avoidance::steer_blindly(const std::optional<Place>& place, float frame_seconds,
                                              lpl_input& input) {
    return steer_from(nullptr, place, frame_seconds, input);
}

std::optional<float> Avoidance::steer_from(const lpl_client* client, const std::optional<Place>& avatar,
                                           float frame_seconds, lpl_input& input) {
    detour_seconds_ -= frame_seconds;
    const bool on_detour = detour_seconds_ > 0;
    if (!avatar || (!on_detour && std::hypot(input.move_x, input.move_z) < 0.25F)) {
        pushed_seconds_ = 0;
        return std::nullopt;
    }
    const Place& place = *avatar;
    const float yaw = on_detour ? detour_yaw_ : std::atan2(input.move_x, input.move_z);
    std::optional<float> turned;
    if (is_blocked(place, frame_seconds) || !may_walk_on(client, place, yaw)) {
        const uint32_t first = random_.below(detour_headings);
        for (uint32_t tried = 0; tried < detour_headings && !turned; ++tried) {
            // Anywhere but the quarter turn ahead.
            const float share = static_cast<float>((first + tried) % detour_headings) / (detour_headings - 1);
            const float heading = yaw + std::numbers::pi_v<float> * (0.25F + 1.5F * share);
            if (has_floor_ahead(client, place, heading, walk_probes)) {
                turned = std::remainder(heading, 2 * std::numbers::pi_v<float>);
            }
        }
        if (!turned) {
            // No way is safe, or the level has yet to come.
            input.move_x = input.move_z = 0;
            input.jump = false;
            return std::nullopt;
        }
        detour_yaw_ = *turned;
        detour_seconds_ = detour_duration_seconds;
    }
    if (detour_seconds_ > 0) {
        input.move_x = std::sin(detour_yaw_);
        input.move_z = std::cos(detour_yaw_);
    }
    input.jump =
        input.jump && has_floor_ahead(client, place, detour_seconds_ > 0 ? detour_yaw_ : yaw, jump_probes);
    return turned;
}

} // namespace lpl
