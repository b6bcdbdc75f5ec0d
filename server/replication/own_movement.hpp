#pragma once

#include "replication/view.hpp"

namespace lpl {

class Simulation;

/// Describes the body that a client steers, and the platforms that it may soon meet, for the header of the
/// client's snapshot. `steered` is the body's exact state in that header. Nothing outside `view` is named.
void describe_own_movement(const Simulation& simulation, const View& view, EntityView body,
                           lpl_exact_state& steered, lpl_own_movement& movement);

} // namespace lpl
