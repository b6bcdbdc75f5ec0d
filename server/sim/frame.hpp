#pragma once

#include "core/ids.hpp"
#include "proto/input.h"

#include <vector>

namespace lpl {

struct PlayerInput {
    PlayerId player;
    lpl_player_input input;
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

    void clear() {
        leaves.clear();
        joins.clear();
        inputs.clear();
    }
};

} // namespace lpl
