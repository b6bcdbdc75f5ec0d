#pragma once

#include "core/geometry.hpp"
#include "core/ids.hpp"
#include "proto/input.h"
#include "sim/tier_settings.hpp"

#include <optional>
#include <string>
#include <vector>

namespace lpl {

struct PlayerInput {
    PlayerId player;
    lpl_player_input input;
};

/// Adds or moves the anchor of this name, or with no position removes it.
struct AnchorChange {
    std::string name;
    std::optional<WideVec3> position;
};

/// All that reaches the simulation from outside in one tick. Leaves are applied first, then joins, then
/// inputs. A player's last input stays in force until the next.
///
/// Its owner reserves it once and clears it each tick, so that filling it allocates nothing.
struct Frame {
    std::vector<PlayerId> leaves;
    /// A player who is in already keeps their avatar. One for whom there is no room gets none.
    std::vector<PlayerId> joins;
    std::vector<PlayerInput> inputs;
    /// Applied in order. One that is invalid is refused and counted, like invalid radii.
    std::vector<AnchorChange> anchors;
    std::optional<TierRadii> tier_radii;

    void clear() {
        leaves.clear();
        joins.clear();
        inputs.clear();
        anchors.clear();
        tier_radii.reset();
    }
};

} // namespace lpl
