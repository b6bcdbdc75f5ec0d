#include "client/bots/movement_check.hpp"

#include "lpl/level.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace lpl {
namespace {

constexpr double stuck_seconds = 10;
constexpr double stuck_within_m = 0.5;
// Faster than at the end of a jump.
constexpr double falling_speed = 8;
// Any faster is a teleport.
constexpr double fastest_fall = 60;

} // namespace

void MovementCheck::observe(const lpl_client* client, const lpl_input& input, float frame_seconds) {
    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client, &stats);
    const uint64_t corrections = stats.corrections - std::exchange(corrections_, stats.corrections);
    lpl_entity avatar = lpl_entity_default();
    if (!lpl_client_avatar(client, &avatar)) {
        seen_seconds_ = 0;
        pushed_seconds_ = 0;
        last_.reset();
        return;
    }
    faults_.late_corrections += seen_seconds_ >= 1 ? corrections : 0;
    seen_seconds_ += frame_seconds;

    Sample now{stats.server_tick, {}};
    std::ranges::transform(avatar.position_q16, now.place.begin(),
                           [](int64_t q16) { return static_cast<double>(q16) / 65536; });
    // Time counts in the server's ticks, since a server that is paused moves nobody.
    if (last_ && now.tick > last_->tick && now.tick - last_->tick <= stats.tick_rate) {
        const double seconds = static_cast<double>(now.tick - last_->tick) / stats.tick_rate;
        check_fall(client, avatar, last_->place, now.place, seconds);
        pushed_seconds_ += std::hypot(input.move_x, input.move_z) >= 0.5F ? seconds : 0;
    }
    last_ = now;
    if (std::hypot(now.place[0] - mark_[0], now.place[2] - mark_[2]) > stuck_within_m) {
        mark_ = now.place;
        pushed_seconds_ = 0;
    }
    faults_.was_stuck = faults_.was_stuck || pushed_seconds_ >= stuck_seconds;
}

void MovementCheck::check_fall(const lpl_client* client, const lpl_entity& avatar, const Place& before,
                               const Place& after, double seconds) {
    const double speed = (before[1] - after[1]) / seconds;
    if (speed <= 0 || speed > fastest_fall) {
        return;
    }
    // When the fall is this close to vertical, the line between the two centres stays within the avatar's
    // box. A triangle that the line crosses was then passed through, not walked around.
    if (std::abs(after[0] - before[0]) < avatar.half_size[0] &&
        std::abs(after[2] - before[2]) < avatar.half_size[2]) {
        faults_.fell_through = faults_.fell_through || crosses_level(client, before, after);
    }
    if (lpl_level_info level = lpl_level_info_default();
        speed > falling_speed && lpl_client_level(client, &level) && !level.is_loading) {
        faults_.fell_out = faults_.fell_out || !has_floor_under(client, after);
    }
}

} // namespace lpl
