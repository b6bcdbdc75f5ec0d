#pragma once

#include "mesh/node/parts.hpp"
#include "mesh/peers/tick_message.hpp"
#include "sim/frame.hpp"

namespace lpl {

/// Brings the edited level and scene that this node was started with into the shared world, through a frame.
///
/// No level passes between nodes, and none is read while the others wait. Each node has the stored level and
/// the edited one from its start, and a tick message names a level by its hash.
class ContentRollout {
public:
    /// The simulation has the stored level. Either offer may be null.
    ContentRollout(const Simulation& simulation, std::shared_ptr<const LevelChange> level_change,
                   std::shared_ptr<const SceneOffer> scene, StoreLog log);

    /// For a state that the node is about to load, which names this level. Fails if the node lacks the level.
    [[nodiscard]] Result<std::shared_ptr<const Level>> begin_load(uint64_t level_hash);
    /// Adds the changes that the world does not have yet. Only the leader's scene counts.
    void offer(Frame& frame, bool leads);
    /// Gives a member's change of level its geometry. Null if this node has another level.
    [[nodiscard]] std::shared_ptr<const LevelChange> resolve(const LevelChange& named) const;
    /// Drops the frame's scene edit if some member has no room for it.
    void admit_scene_edit(Frame& merged, std::span<const Status> statuses);
    /// Call it in each round once a tick that this node helped to make is durable.
    void note_durable();

private:
    const Simulation& simulation_;
    std::shared_ptr<const Level> stored_level_;
    std::shared_ptr<const LevelChange> level_change_;
    std::shared_ptr<const SceneOffer> scene_;
    /// What `scene_` changes in the state that the node last loaded, once that has been asked.
    std::optional<SceneDiff> scene_diff_;
    StoreLog log_;
};

} // namespace lpl
