#include "sim/lag_compensation/movers.hpp"

#include "core/check.hpp"
#include "proto/input.h"
#include "world/hash.hpp"

#include <cstdlib>

namespace lpl {
namespace {

using Pose = MoverHistory::Pose;

// A game may animate a door by small teleports, which clients show as motion.
constexpr int64_t longest_nudge = metres(1);

// Reading a whole ring is slow. So a track's bounds only grow, and are cut back once in this many ticks.
constexpr uint64_t mover_trim_period = 8;

Pose pose_of(EntityView entity) {
    return {entity.position(), entity.half_size(), 0,
            entity.is_rotated() ? entity[column::rotation] : PackedQuat{}};
}

// Between two ticks a body has the shape of the earlier one, anywhere on the way to the later.
Box bounds_of(const Pose& pose, WideVec3 toward) {
    const WideVec3 half = widen(pose.half_size);
    const Box shape = pose.rotation.turns()
                          ? Box{pose.position, pose.position}.grown(half.x + half.y + half.z)
                          : Box::around(pose.position, pose.half_size);
    return shape.swept(toward - pose.position);
}

} // namespace

MoverHistory::MoverHistory(World& world, uint32_t depth, uint32_t limit)
    : world_(&world), changes_(&world.track_changes()), depth_(depth), limit_(limit) {
    changes_->with_steering = false;
    has_latest_.reserve(world.registry().slot_bound());
    world.resting().for_each([&](uint32_t slot) { note(slot); });
}

bool MoverHistory::is_mover(EntityView entity) const {
    // A store's relations are checked only after it has been read, so a link may lead nowhere.
    for (uint32_t wanted = trait::kinematic; entity; wanted |= trait::rewindable) {
        const uint32_t traits = entity[column::traits];
        if ((traits & wanted) != 0) {
            return true;
        }
        const Attachment* link =
            (traits & trait::attached) != 0 ? world_->relations().attachment_of(entity[column::id]) : nullptr;
        entity = link != nullptr ? world_->find(link->parent) : EntityView{};
    }
    return false;
}

void MoverHistory::note(uint32_t slot) {
    const EntityId key{uint64_t{slot} + 1};
    const bool was_mover = has_latest_.contains(slot);
    if (was_mover && !follows(latest_[key].entity)) {
        disturbed_.push_back(latest_[key]);
    }
    // Every mover is in the resting index, which spares most slots a look at their rows.
    if (world_->resting().contains(slot) && is_mover(world_->at(slot))) {
        has_latest_.insert(slot);
        latest_[key] = {key, world_->registry()[slot].id, pose_of(world_->at(slot))};
    } else if (was_mover) {
        has_latest_.erase(slot);
        latest_.erase(key);
    }
}

void MoverHistory::take_changes() {
    disturbed_.clear();
    has_latest_.reserve(world_->registry().slot_bound());
    changes_->slots.for_each([&](uint32_t slot) { note(slot); });
    changes_->clear();
}

MoverHistory::Track& MoverHistory::add_track(EntityId id) {
    if (free_rings_.empty()) {
        free_rings_.push_back(poses_.size());
        poses_.extend(depth_);
    }
    tracks_.push_back({id, 0, free_rings_.back(), {}});
    free_rings_.resize(free_rings_.size() - 1);
    return tracks_.back();
}

void MoverHistory::trim(Track& track) const {
    const Pose* const ring = &poses_[track.ring];
    track.bounds = bounds_of(ring[0], ring[0].position);
    for (size_t place = 0; place < depth_; ++place) {
        const Pose& next = ring[place + 1 == depth_ ? 0 : place + 1];
        track.bounds = track.bounds.joined(bounds_of(ring[place], next.position));
    }
}

void MoverHistory::append(Track& track, EntityView entity, Tick tick) {
    const Pose before = poses_[track.ring + (tick - 1) % depth_];
    Pose now = pose_of(entity);
    for (int axis = 0; axis < 3; ++axis) {
        const int64_t travel = lpl_per_tick(entity.velocity()[axis].raw, world_->tick_length());
        now.jumped |=
            std::abs(now.position[axis] - before.position[axis]) > std::abs(travel) + longest_nudge ? 1U : 0U;
    }
    poses_[track.ring + tick % depth_] = now;
    track.last_moved = now.same_place(before) ? track.last_moved : tick;
    track.bounds = track.bounds.joined(bounds_of(before, now.position)).joined(bounds_of(now, now.position));
    if ((tick + static_cast<uint64_t>(track.id)) % mover_trim_period == 0) {
        trim(track);
    }
}

void MoverHistory::record(const RewindHistory& marked) {
    const Tick tick = marked.newest_tick();
    take_changes();
    size_t kept = 0;
    for (Track& track : tracks_) {
        const EntityView entity = world_->find(track.id);
        const bool is_followed = is_mover(entity);
        if (is_followed) {
            append(track, entity, tick);
        }
        if (is_followed && tick - track.last_moved < depth_ - 1) {
            tracks_[kept++] = track;
        } else {
            free_rings_.push_back(track.ring);
        }
    }
    tracks_.resize(kept);
    LPL_ASSERT((tracks_.size() + free_rings_.size()) * depth_ == poses_.size());

    // At the limit the highest ids are refused.
    std::ranges::sort(disturbed_, {}, &Latest::entity);
    for (const Latest& before : disturbed_) {
        const EntityView entity = world_->find(before.entity);
        // A rewindable entity for which `marked` had no room is not rewound here either.
        if (!is_mover(entity) || pose_of(entity).same_place(before.pose) ||
            ((entity[column::traits] & trait::rewindable) != 0 && !marked.follows(before.entity))) {
            continue;
        }
        if (tracks_.size() >= limit_) {
            ++refused_;
            continue;
        }
        Track& track = add_track(before.entity);
        std::fill_n(&poses_[track.ring], depth_, before.pose);
        track.bounds = bounds_of(before.pose, before.pose.position);
        append(track, entity, tick);
    }
    if (tracks_.size() != kept) {
        std::ranges::sort(tracks_, {}, &Track::id);
    }
}

void MoverHistory::save(ByteWriter& out) const {
    if (tracks_.empty()) {
        return;
    }
    out.number(tracks_.size());
    for (const Track& track : tracks_) {
        out.put(track.id, track.last_moved);
        out.list(std::span(&poses_[track.ring], depth_));
    }
}

void MoverHistory::restore(ByteReader& in, Tick tick) {
    tracks_.clear();
    poses_.clear();
    free_rings_.clear();
    take_changes();
    const auto is_sound = [](const Pose& pose) {
        return Box{}.grown(limits::edge).meets({pose.position, pose.position}) &&
               size_fault(pose.half_size, trait::kinematic).empty();
    };
    EntityId previous = EntityId::none;
    for (size_t left = in.at_end() ? 0 : in.count(17); left != 0 && in.ok(); --left) {
        const auto id = in.get<EntityId>();
        const auto last_moved = in.get<Tick>();
        const size_t depth = in.count(sizeof(Pose));
        const ByteView ring = in.take(depth * sizeof(Pose));
        if (in.require(std::exchange(previous, id) < id && last_moved <= tick) && in.ok() &&
            depth == depth_) {
            Track& track = add_track(id);
            track.last_moved = last_moved;
            std::memcpy(&poses_[track.ring], ring.data(), ring.size());
            if (in.require(std::all_of(&poses_[track.ring], &poses_[track.ring] + depth_, is_sound))) {
                trim(track);
            }
        }
    }
    tracks_.resize(in.ok() ? tracks_.size() : 0);
}

uint64_t MoverHistory::hash(FunctionRef<bool(EntityId)> counts) const {
    uint64_t sum = 0;
    for (const Track& track : tracks_) {
        if (counts(track.id)) {
            uint64_t hash = mix64(mix64(static_cast<uint64_t>(track.id)) + track.last_moved);
            for (const Pose& pose : std::span(&poses_[track.ring], depth_)) {
                hash = mix64(hash + hash_of_plain(pose));
            }
            sum += hash;
        }
    }
    return sum;
}

const MoverHistory::Track* MoverHistory::find(EntityId id) const {
    const Track* track = std::ranges::lower_bound(tracks_, id, {}, &Track::id);
    return track != tracks_.end() && track->id == id ? track : nullptr;
}

std::optional<Pose> MoverHistory::pose_at(EntityId id, uint64_t time) const {
    const Track* const track = find(id);
    if (track == nullptr) {
        return std::nullopt;
    }
    const Tick tick = time / LPL_LAG_STEPS;
    const auto steps = static_cast<int64_t>(time % LPL_LAG_STEPS);
    Pose pose = poses_[track->ring + tick % depth_];
    const Pose& after = poses_[track->ring + (tick + 1) % depth_];
    for (int axis = 0; axis < 3 && after.jumped == 0; ++axis) {
        pose.position[axis] += (after.position[axis] - pose.position[axis]) * steps / LPL_LAG_STEPS;
    }
    return pose;
}

void MoverHistory::list_trails(Scratch<Trail>& trails) const {
    trails.clear();
    for (const Track& track : tracks_) {
        trails.push_back({track.id, track.bounds});
    }
}

} // namespace lpl
