#pragma once

#include "client/bots/level_probe.hpp"

#include <cstdint>
#include <optional>

namespace lpl {

/// What has gone wrong with one avatar's movement.
struct MovementFaults {
    /// Wrong predictions, but for those of the avatar's first second in view.
    uint64_t late_corrections = 0;
    /// From one snapshot to the next the avatar dropped through one of the level's triangles.
    bool fell_through = false;
    /// The avatar was falling fast with no floor under it.
    bool fell_out = false;
    /// The avatar tried to walk for ten seconds, and stayed within half a metre.
    bool was_stuck = false;
};

/// Judges an avatar's movement by the positions that the server sends.
class MovementCheck {
public:
    /// Call it in every frame, or at least after each snapshot, with the input that the client is given and
    /// the time since the last call.
    void observe(const lpl_client* client, const lpl_input& input, float frame_seconds);

    [[nodiscard]] const MovementFaults& faults() const { return faults_; }

private:
    struct Sample {
        uint64_t tick;
        Place place;
    };

    void check_fall(const lpl_client* client, const lpl_entity& avatar, const Place& before,
                    const Place& after, double seconds);

    MovementFaults faults_;
    uint64_t corrections_ = 0;
    float seen_seconds_ = 0;
    std::optional<Sample> last_;
    Place mark_{};
    double pushed_seconds_ = 0;
};

} // namespace lpl
