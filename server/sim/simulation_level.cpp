// How the world takes another level, keeps bodies out of what is static, and deals with those that fall out.

#include "sim/simulation.hpp"

#include "core/check.hpp"
#include "sim/level_change.hpp"
#include "sim/surfacing.hpp"
#include "world/parcel.hpp"
#include "world/placement.hpp"

namespace lpl {
namespace {

// A body may rest on a tile that it is this far from.
constexpr int64_t resting_reach = (0.1_fx).raw;

bool is_loose(EntityView entity) {
    return entity && (entity[column::traits] & (trait::fixture | trait::attached)) == 0;
}

} // namespace

void Simulation::change_level() {
    const LevelChange* change = frame_->level_change.get();
    if (change == nullptr) {
        return;
    }
    LPL_CHECK(change->level && change->level->hash() == change->hash);
    players_.set_spawn_areas(change->spawn_areas);
    if (change->hash != world_->level().hash()) {
        level_history_.note_change(world_->level(), *change->level, tick_);
        world_->set_level(change->level);
    }
}

void Simulation::note_return(const Parcel& parcel, Tick left) {
    if (!level_history_.changed_since(left)) {
        return;
    }
    for (const Rows& rows : parcel.rows) {
        for (uint32_t row = 0; row < rows.size(); ++row) {
            note_if_on_change({&rows.chunk(), row}, left);
        }
    }
}

void Simulation::note_if_on_change(EntityView body, Tick since) {
    if (is_loose(body) && (level_history_.changed_since(since, body.box().grown(resting_reach)) ||
                           Falls::has_fallen(world_->level(), body))) {
        unsettled_.push_back({body[column::id], Unsettled::Cause::level});
    }
}

// The boxes of a page were not there when an avatar that has waited for it was placed.
void Simulation::note_waiting_avatars() {
    for (const Page& page : pages_.moves().in) {
        for (const Players::Player& player : players_.all()) {
            if (const EntityView avatar = world_->find(player.avatar);
                avatar && TierMap::tile_at(avatar.position()) == page.tile) {
                unsettled_.push_back({player.avatar, Unsettled::Cause::boxes});
            }
        }
    }
}

// The node on which an avatar fell may have lacked the boxes around the spawn place, which this one has.
void Simulation::note_respawned_avatars() {
    for (const Players::Player& player : players_.all()) {
        if (const EntityView avatar = world_->find(player.avatar);
            avatar && avatar[column::motion] == 0 && avatar.velocity() == Vec3{} &&
            avatar.position() == players_.spawn_place(player.id, tick_ - 1, avatar.half_size())) {
            unsettled_.push_back({player.avatar, Unsettled::Cause::spawn});
        }
    }
}

WideVec3 Simulation::respawn_place(EntityView avatar) const {
    const PlayerId player = players_.player_of(avatar[column::id]).value_or(PlayerId{});
    const WideVec3 place = players_.spawn_place(player, tick_, avatar.half_size());
    return find_open_place(*world_, place, avatar.half_size(), avatar[column::layers]).value_or(place);
}

WideVec3 Simulation::settled_place(EntityView body, Unsettled::Cause cause) const {
    const WideVec3 centre = body.position();
    const uint32_t traits = body[column::traits];
    const Floor floor = cause == Unsettled::Cause::level && !level_history_.was_underground(centre)
                            ? Floor::submerged
                            : Floor::cellar;
    // What is weightless needs no floor, and may be meant to hang under one.
    const std::optional<WideVec3> place =
        cause == Unsettled::Cause::boxes || (traits & trait::weightless) != 0
            ? find_free_place(*world_, centre, body.half_size(), body[column::layers])
            : find_open_place(*world_, centre, body.half_size(), body[column::layers], floor);
    return place ? *place : (traits & trait::character) != 0 ? respawn_place(body) : centre;
}

void Simulation::queue_edit(SystemId system, EntityId target, const Edit& edit, size_t& queued) {
    world_->commands(world_->pool().current_worker()).push({system, 0}, target, edit);
    if (++queued % settings_.world.max_commands == 0) {
        flush();
    }
}

// It runs after the tiers, whose map must be the same on all nodes of a mesh, and so must not depend on the
// static boxes, of which each node has only some.
void Simulation::place_bodies(SystemId system) {
    if (level_history_.changed_since(tick_)) {
        std::as_const(*world_).for_each_chunk([&](const Chunk& chunk) {
            for (uint32_t row = 0; row < chunk.size(); ++row) {
                note_if_on_change({&chunk, row}, tick_);
            }
        });
    }
    for (const PlayerId player : players_.joined()) {
        const bool is_back = std::ranges::binary_search(players_.returned(), player);
        unsettled_.push_back(
            {players_.avatar_of(player), is_back ? Unsettled::Cause::boxes : Unsettled::Cause::spawn});
    }
    note_waiting_avatars();
    if (share_ && Falls::can_happen(world_->level())) {
        note_respawned_avatars();
    }
    if (unsettled_.empty()) {
        return;
    }
    std::ranges::sort(unsettled_, {}, [](const Unsettled& each) { return std::pair(each.id, each.cause); });
    const auto repeats = std::ranges::unique(unsettled_, {}, &Unsettled::id);
    unsettled_.resize(unsettled_.size() - repeats.size());

    // Only what is static counts, so no body's place depends on another's.
    constexpr size_t bodies_per_job = 64;
    world_->pool().parallel_for(
        (unsettled_.size() + bodies_per_job - 1) / bodies_per_job, [&](size_t job, unsigned) {
            const size_t end = std::min(unsettled_.size(), (job + 1) * bodies_per_job);
            for (size_t index = job * bodies_per_job; index < end; ++index) {
                if (const EntityView body = world_->find(unsettled_[index].id); is_loose(body)) {
                    unsettled_[index].place = settled_place(body, unsettled_[index].cause);
                }
            }
        });
    size_t queued = 0;
    bool has_woken = false;
    for (const auto& [id, cause, place] : unsettled_) {
        const EntityView body = world_->find(id);
        if (!is_loose(body)) {
            continue;
        }
        if (place != body.position()) {
            displaced_bodies_ += cause == Unsettled::Cause::level && !world_->is_ghost(id) ? 1 : 0;
            queue_edit(system, id, edit::Teleport{place}, queued);
        } else if (cause == Unsettled::Cause::level && (body[column::motion] & motion::asleep) != 0) {
            world_->wake(world_->pool().current_worker(), body[column::slot]);
            has_woken = true;
        }
    }
    unsettled_.clear();
    if (queued != 0 || has_woken) {
        flush();
    }
}

void Simulation::resolve_falls(SystemId system) {
    size_t queued = 0;
    for (const EntityId id : falls_.fallen()) {
        // The game has had its turn.
        const EntityView body = world_->find(id);
        if (!is_loose(body) || !Falls::has_fallen(world_->level(), body)) {
            continue;
        }
        if ((body[column::traits] & trait::character) == 0) {
            queue_edit(system, id, edit::Despawn{}, queued);
            continue;
        }
        queue_edit(system, id, edit::Teleport{respawn_place(body)}, queued);
        queue_edit(system, id, edit::SetVelocity{}, queued);
    }
    if (queued != 0) {
        flush();
    }
}

} // namespace lpl
