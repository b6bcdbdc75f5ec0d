#pragma once

// When a node asks etcd for a new epoch. Any node may, and etcd's transaction lets one win.

#include "core/error.hpp"
#include "mesh/membership/membership_client.hpp"

namespace lpl {

/// If some member is lost, gives a new epoch's first partition map, of the members that are alive and not
/// among `silent`. If none is left, the map has all living nodes with this configuration, once there are
/// `start_nodes` of them.
[[nodiscard]] std::optional<PartitionMap> next_epoch(const MembershipView& membership,
                                                     const Configuration& configuration, uint32_t start_nodes,
                                                     std::span<const NodeId> silent);

/// Why a node with this configuration cannot join the members that are alive.
[[nodiscard]] std::optional<Error> refusal_of(const MembershipView& membership,
                                              const Configuration& configuration);

} // namespace lpl
