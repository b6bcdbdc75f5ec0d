#pragma once

#include "sim/scene_edits/diff.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "store/store.hpp"

#include <functional>
#include <memory>

namespace lpl {

class Clock;
class CheckpointWriter;
class Links;
class MembershipClient;
class Replicator;
class Sessions;
class Simulation;

/// What a node has besides its server. The references must outlive the node.
struct NodeServices {
    Links& links;
    MembershipClient& membership_client;
    CheckpointWriter& checkpoint_writer;
    StoreLog log{};
    /// What the latest tick took, by which the leader balances the load.
    std::function<uint64_t()> work_ns{};
    /// The level that the world is to take in place of the store's, or null.
    std::shared_ptr<const LevelChange> level_change{};
    /// The scene that the world is to follow if this node leads it when it starts, or null.
    std::shared_ptr<const SceneOffer> scene{};
};

/// All that a node works with. The references must outlive the node.
struct NodeParts {
    const Clock& clock;
    /// It starts with no entity, and with the level of the store's latest checkpoint.
    Simulation& simulation;
    Sessions& sessions;
    const Replicator& replicator;
    NodeServices services;
};

/// A node that holds this many entities refuses spawns. The rest of its room is for what it cannot refuse:
/// ghosts, hand-overs, and avatars, which all nodes must make alike.
[[nodiscard]] constexpr uint32_t spawn_limit_of(uint32_t max_entities) {
    return max_entities - max_entities / 8;
}

} // namespace lpl
