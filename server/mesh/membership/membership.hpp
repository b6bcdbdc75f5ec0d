#pragma once

// When a node asks etcd for a new epoch. Any node may, and etcd's transaction lets one win.

#include "core/error.hpp"
#include "mesh/membership/membership_client.hpp"

namespace lpl {

/// A first plan of the members that are alive and not among `silent`, if some member is lost. With none of
/// them left, it is of all living nodes that have these terms, once there are `start_nodes`.
[[nodiscard]] std::optional<PartitionMap> next_epoch(const MembershipView& membership,
                                                     const Configuration& configuration, uint32_t start_nodes,
                                                     std::span<const NodeId> silent);

/// Why a node with these terms cannot join the members that are alive.
[[nodiscard]] std::optional<Error> refusal_of(const MembershipView& membership,
                                              const Configuration& configuration);

} // namespace lpl
