#pragma once

#include "mesh/partition_map.hpp"
#include "mesh/settings.hpp"
#include "replication/settings.hpp"

namespace lpl {

class Simulation;
struct LevelChange;
struct Rules;

/// All that two nodes must agree in, apart from the mesh's key. `level_change` is as in NodeServices.
[[nodiscard]] Configuration configuration_of(const MeshSettings& settings,
                                             const ReplicationSettings& replication,
                                             const Simulation& simulation, const Rules& rules,
                                             const LevelChange* level_change);

} // namespace lpl
