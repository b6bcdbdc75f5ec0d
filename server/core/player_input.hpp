#pragma once

#include "core/ids.hpp"
#include "proto/input.h"

namespace lpl {

/// One player's input for one tick. The sessions write it, and the simulation reads it in the same place.
struct PlayerInput {
    PlayerId player;
    lpl_player_input input;
};

} // namespace lpl
