#include "mesh/node/content_rollout.hpp"

#include "sim/simulation.hpp"

namespace lpl {

ContentRollout::ContentRollout(const Simulation& simulation, std::shared_ptr<const LevelChange> level_change,
                               std::shared_ptr<const SceneOffer> scene, StoreLog log)
    : simulation_(simulation), stored_level_(simulation.world().shared_level()),
      level_change_(std::move(level_change)), scene_(std::move(scene)), log_(std::move(log)) {}

Result<std::shared_ptr<const Level>> ContentRollout::begin_load(uint64_t level_hash) {
    scene_diff_.reset();
    if (level_change_ && level_change_->hash == level_hash) {
        return level_change_->level;
    }
    if (stored_level_->hash() != level_hash) {
        return fail("the world has taken the level {:016x} since this node started (start it again)",
                    level_hash);
    }
    return stored_level_;
}

void ContentRollout::offer(Frame& frame, bool leads) {
    if (level_change_ && level_change_->hash != simulation_.world().level().hash()) {
        frame.level_change = level_change_;
    }
    if (scene_ && leads) {
        if (!scene_diff_) {
            scene_diff_ = diff_scene(*scene_, simulation_);
        }
        frame.scene_edit = scene_diff_->edit;
    }
}

std::shared_ptr<const LevelChange> ContentRollout::resolve(const LevelChange& named) const {
    if (!level_change_ || level_change_->hash != named.hash) {
        return nullptr;
    }
    return LevelChange::to(level_change_->level, named.spawn_areas);
}

// Each member needs room for all the new bodies, since it makes every one, and keeps it until the next round
// shows that it has no need of it.
void ContentRollout::admit_scene_edit(Frame& merged, std::span<const Status> statuses) {
    if (!merged.scene_edit) {
        return;
    }
    const uint32_t additions = merged.scene_edit->additions();
    if (additions != 0 && std::ranges::any_of(statuses, [&](const Status& status) {
            return uint64_t{status.entities} + additions > status.capacity;
        })) {
        log_.warning(fmt::format("the edited scene is not taken, since a node has no room for its {} new "
                                 "bodies (raise world.max_entities, and start all nodes again)",
                                 additions));
        merged.scene_edit.reset();
    } else if (scene_diff_) {
        std::ranges::for_each(scene_diff_->notes, log_.info);
    }
    scene_diff_ = SceneDiff();
}

void ContentRollout::note_durable() {
    // A checkpoint has the new level, so no epoch can go back to the old.
    if (level_change_ && simulation_.world().level().hash() == level_change_->hash) {
        stored_level_ = level_change_->level;
    }
    if (scene_ && !diff_scene(*scene_, simulation_).notes.empty()) {
        log_.warning("the world does not have the static boxes, triggers, spawn areas or anchors of this "
                     "node's scene (stop all nodes, and start each with the same file)");
    }
    scene_.reset();
}

} // namespace lpl
