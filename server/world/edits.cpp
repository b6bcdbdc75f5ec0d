// What each command does to its target. Where the row then belongs is flush.cpp's business.

#include "world/flush.hpp"

#include "core/check.hpp"
#include "world/movement.hpp"

#include <algorithm>

namespace lpl {
namespace {

bool is_dynamic(EntityView entity) {
    return (entity[column::traits] & (trait::fixture | trait::attached)) == 0;
}

bool is_in_active_tier(EntityView entity) {
    return (entity[column::traits] & (trait::background | trait::hibernated)) == 0;
}

// Divides an impulse or a force by the body's mass. The amount is clamped first so that the product cannot
// overflow, at a size where the result saturates anyway.
WideVec3 per_kilogram(WideVec3 amount, EntityView entity) {
    constexpr int64_t most = int64_t{1} << 46;
    for (int axis = 0; axis < 3; ++axis) {
        amount[axis] = std::clamp(amount[axis], -most, most) * LPL_FIXED_ONE / entity[column::mass];
    }
    return amount;
}

// For a body that is taken from where it stood.
void forget_ride(EntityRow entity) {
    if (entity.chunk->has(ColumnGroup::movement)) {
        entity[column::ride] = EntityId::none;
        entity.chunk->set_vector(column::carry, entity.row, {});
        entity[column::knock_back_ticks] = 0;
    }
}

} // namespace

void Flush::apply(const Command& command, Tick tick) {
    std::visit(
        [&]<class Kind>(const Kind& edit) {
            if constexpr (std::is_same_v<Kind, edit::Spawn>) {
                spawn(command.issuer, edit.body, tick);
            } else {
                if (!has_row(command.target)) {
                    ++world_.counters_.refused_stale;
                } else if (!apply(row_of(command.target), edit)) {
                    ++world_.counters_.refused_invalid;
                }
            }
        },
        command.edit);
}

bool Flush::has_row(EntityId id) const {
    const uint32_t slot = world_.registry_.slot_of(id);
    return slot != no_index && world_.registry_[slot].chunk != no_index;
}

uint32_t World::spawn_room(Tick tick) const {
    const uint32_t limit = std::min(settings_.max_entities, ranks().entity_limit);
    return std::min(limit - std::min(limit, entity_count()),
                    ranks().count - std::min(ranks().count, flush_->ids_given(tick, in_common_)));
}

void Flush::spawn(const Issuer& issuer, const BodyDef& body, Tick tick) {
    if (std::exchange(id_tick_, tick) != tick) {
        ids_given_ = {};
    }
    const IdRanks& ranks = world_.ranks();
    uint32_t& given = ids_given_[world_.in_common_ ? 1 : 0];
    if (!body_fault(body).empty()) {
        ++world_.counters_.refused_invalid;
    } else if (world_.spawn_room(tick) == 0) {
        ++world_.counters_.refused_world_full;
    } else {
        // A higher rank would spill into the bits of the id that hold the tick.
        LPL_ASSERT(ranks.first + given < WorldSettings::most_entities);
        const EntityId id = World::id_for(tick, ranks.first + given++);
        LPL_CHECK(world_.registry_.slot_of(id) == no_index);
        add(id, body);
        spawned_.push_back({issuer, id});
        if ((body.traits & trait::fixture) != 0 && (body.traits & trait::trigger) == 0) {
            intruders_.push_back({id, Intruder::Kind::fixture});
        }
    }
}

void Flush::rouse(EntityRow entity) {
    uint32_t& state = entity[column::motion];
    // Outside the active tier no solver will notice that the body moves from under a sleeper.
    if ((state & motion::asleep) != 0 || !is_in_active_tier(entity)) {
        disturb_above(entity);
    }
    // A driven body never rests, and the tiers keep a note of their own in its count of rest ticks.
    state &= ~(motion::asleep | ((entity[column::traits] & trait::driven) != 0 ? 0 : motion::rest_ticks));
    changed_slots_.insert(entity[column::slot]);
}

// A kinematic body that a game moves in jumps is left to push, and to crush, like any other.
void Flush::note_intruder(EntityView entity, Intruder::Kind if_avatar) {
    if (const uint32_t traits = entity[column::traits]; (traits & trait::character) != 0) {
        intruders_.push_back({entity[column::id], if_avatar});
    } else if ((traits & (trait::fixed | trait::trigger)) == trait::fixed) {
        intruders_.push_back({entity[column::id], Intruder::Kind::fixture});
    }
}

bool Flush::apply(EntityRow entity, const edit::Despawn&) {
    world_.notify_observers(&FlushObserver::before_despawn, EntityView(entity));
    const EntityId id = entity[column::id];
    while ((entity[column::traits] & trait::parent) != 0) {
        const EntityRow child = row_of(world_.relations_.first_child(id));
        if ((child[column::traits] & trait::character) != 0) {
            apply(child, edit::Detach{});
        } else {
            apply(child, edit::Despawn{});
        }
    }
    apply(entity, edit::Detach{});
    world_.relations_.rename(id, {});

    const uint32_t slot = entity[column::slot];
    world_.note_changed_slot(slot);
    disturbed_.push_back(entity.bounds());
    departures_.push_back({entity.chunk->index(), entity.row});
    changed_slots_.erase(slot);
    world_.unlist(slot);
    world_.registry_.remove(slot);
    despawned_.push_back(id);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Teleport& edit) {
    if (!position_fault(edit.position).empty() || (entity[column::traits] & trait::attached) != 0) {
        return false;
    }
    disturbed_.push_back(entity.bounds());
    rouse(entity);
    entity[column::motion] = 0;
    forget_ride(entity);
    world_.notify_observers(&FlushObserver::before_jump, EntityView(entity));
    teleports_.push_back({entity[column::id], edit.position});
    note_intruder(entity, Intruder::Kind::moved_avatar);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Resize& edit) {
    if (!size_fault(edit.half_size, entity[column::traits]).empty()) {
        return false;
    }
    disturbed_.push_back(entity.bounds());
    rouse(entity);
    Vec3 half_size = edit.half_size;
    // The new size is the one that it stands at. It stays crouched, since there may be no room to stand.
    if (const int64_t standing = entity.value(column::standing_half_height); standing > 0) {
        entity[column::standing_half_height] = half_size.y.raw;
        half_size.y.raw = static_cast<int32_t>(
            std::clamp<int64_t>(int64_t{half_size.y.raw} * entity.half_size().y.raw / standing,
                                limits::min_half_size, half_size.y.raw));
    }
    write_half_size(entity, half_size);
    note_intruder(entity, Intruder::Kind::reshaped_avatar);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::SetVelocity& edit) {
    if ((entity[column::traits] & (trait::fixed | trait::attached)) != 0) {
        return false;
    }
    rouse(entity);
    entity.chunk->set_vector(column::velocity, entity.row, limit_speed(widen(edit.velocity)));
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Impulse& edit) {
    return is_dynamic(entity) &&
           apply(entity, edit::SetVelocity{
                             limit_speed(widen(entity.velocity()) + per_kilogram(edit.impulse, entity))});
}

bool Flush::apply(EntityRow entity, const edit::Force& edit) {
    if (!is_dynamic(entity)) {
        return false;
    }
    // The next step will not move a body outside the active tier, so the body gets at once the speed that a
    // step would add. An avatar is waiting for a page, and must not gather that speed for as long as it
    // waits.
    if (!is_in_active_tier(entity)) {
        WideVec3 gain = per_kilogram(edit.force, entity);
        for (int axis = 0; axis < 3; ++axis) {
            gain[axis] = lpl_per_tick(lpl_saturate(gain[axis]), world_.tick_length_);
        }
        return (entity[column::traits] & trait::character) != 0 ||
               apply(entity, edit::SetVelocity{limit_speed(widen(entity.velocity()) + gain)});
    }
    rouse(entity);
    world_.add_group(*entity.chunk, ColumnGroup::force);
    const WideVec3 sum =
        widen(entity.chunk->vector(column::force, entity.row)) + per_kilogram(edit.force, entity);
    entity.chunk->set_vector(column::force, entity.row,
                             {{lpl_saturate(sum.x)}, {lpl_saturate(sum.y)}, {lpl_saturate(sum.z)}});
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Drive& edit) {
    if (!is_dynamic(entity) || (entity[column::traits] & trait::character) != 0) {
        return false;
    }
    rouse(entity);
    entity[column::traits] |= trait::driven;
    entity[column::drive_x] = limit_speed(edit.x.raw).raw;
    entity[column::drive_z] = limit_speed(edit.z.raw).raw;
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Coast&) {
    rouse(entity);
    entity[column::traits] &= ~trait::driven;
    entity[column::drive_x] = 0;
    entity[column::drive_z] = 0;
    return true;
}

bool Flush::apply(EntityRow entity, const edit::SetDamping& edit) {
    if (!damping_fault(edit.damping).empty() ||
        (entity[column::traits] & (trait::fixture | trait::character)) != 0) {
        return false;
    }
    rouse(entity);
    world_.add_group(*entity.chunk, ColumnGroup::force);
    entity[column::damping] = edit.damping.raw;
    return true;
}

bool Flush::apply(EntityRow entity, const edit::SetGravityScale& edit) {
    if (!gravity_scale_fault(edit.scale).empty() ||
        (entity[column::traits] & (trait::fixture | trait::character)) != 0) {
        return false;
    }
    rouse(entity);
    world_.add_group(*entity.chunk, ColumnGroup::force);
    write_gravity_scale(entity, edit.scale);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::KnockBack& edit) {
    if (!is_dynamic(entity) || edit.ticks > UINT16_MAX) {
        return false;
    }
    // Only the controller counts the ticks down.
    if (edit.ticks != 0 &&
        ((entity[column::traits] & trait::character) != 0 || control_partner_of(world_, entity))) {
        world_.add_group(*entity.chunk, ColumnGroup::movement);
        entity[column::knock_back_ticks] =
            std::max(entity[column::knock_back_ticks], static_cast<uint16_t>(edit.ticks));
    }
    return apply(entity, edit::SetVelocity{limit_speed(widen(entity.velocity()) + widen(edit.velocity))});
}

bool Flush::apply(EntityRow entity, const edit::SetControlPartner& edit) {
    if ((entity[column::traits] & trait::fixture) != 0) {
        return false;
    }
    if (entity.value(column::control_partner) != edit.partner) {
        world_.add_group(*entity.chunk, ColumnGroup::movement);
        entity[column::control_partner] = edit.partner;
        // Nothing has counted these down since its last driver left.
        entity[column::knock_back_ticks] = 0;
    }
    rouse(entity);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::SetLayers& edit) {
    disturbed_.push_back(entity.bounds());
    rouse(entity);
    entity[column::layers] = pack_layers(edit.layers, edit.collides_with);
    note_intruder(entity, Intruder::Kind::reshaped_avatar);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Rename& edit) {
    relabelled_.push_back(entity[column::id]);
    return world_.relations_.rename(entity[column::id], edit.name);
}

bool Flush::apply(EntityRow entity, const edit::Attach& edit) {
    const EntityId parent = edit.attachment.parent;
    if ((entity[column::traits] & trait::fixed) != 0 || !has_row(parent) ||
        !world_.relations_.can_attach(entity[column::id], parent)) {
        return false;
    }
    const Attachment* const old = world_.relations_.attachment_of(entity[column::id]);
    if (old == nullptr || old->parent != parent || old->offset != edit.attachment.offset) {
        world_.notify_observers(&FlushObserver::before_jump, EntityView(entity));
    }
    apply(entity, edit::Detach{});
    disturbed_.push_back(entity.bounds());
    rouse(entity);
    LPL_ASSERT(world_.relations_.attachment_of(entity[column::id]) == nullptr);
    world_.relations_.attach(entity[column::id], edit.attachment);
    entity[column::traits] |= trait::attached;
    entity[column::motion] = 0;
    forget_ride(entity);
    row_of(parent)[column::traits] |= trait::parent;
    changed_slots_.insert(world_.registry_.slot_of(parent));
    return true;
}

bool Flush::apply(EntityRow entity, const edit::PredictedBy& edit) {
    world_.notify_observers(&FlushObserver::on_predicted, EntityView(entity), edit.player, edit.tag);
    return true;
}

bool Flush::apply(EntityRow entity, const edit::Detach&) {
    const Attachment* link = world_.relations_.attachment_of(entity[column::id]);
    if (link == nullptr) {
        return false;
    }
    const EntityRow parent = row_of(link->parent);
    world_.relations_.detach(entity[column::id]);
    entity[column::traits] &= ~trait::attached;
    rouse(entity);
    note_intruder(entity, Intruder::Kind::moved_avatar);
    if (world_.relations_.first_child(parent[column::id]) == EntityId::none) {
        parent[column::traits] &= ~trait::parent;
        changed_slots_.insert(parent[column::slot]);
    }
    return true;
}

bool Flush::apply(EntityRow entity, const edit::SetValue& edit) {
    const ColumnPlace place = edit.place;
    const bool guarded = place.group == ColumnGroup::dense ? place.offset < column::rotation.offset
                                                           : place.group <= ColumnGroup::displacement ||
                                                                 place.group == ColumnGroup::movement;
    if (guarded) {
        return false;
    }
    world_.add_group(*entity.chunk, place.group);
    const bool is_rotation = place.group == ColumnGroup::dense && place.offset == column::rotation.offset;
    if (is_rotation && (entity[column::traits] & trait::fixture) != 0) {
        disturbed_.push_back(entity.bounds());
        note_intruder(entity, Intruder::Kind::reshaped_avatar);
    }
    std::memcpy(entity.chunk->raw(place) + size_t{entity.row} * place.bytes, edit.bytes, place.bytes);
    if (is_rotation && (entity[column::traits] & (trait::fixture | trait::parent | trait::attached)) != 0) {
        changed_slots_.insert(entity[column::slot]);
    } else {
        relabelled_.push_back(entity[column::id]);
    }
    return true;
}

} // namespace lpl
