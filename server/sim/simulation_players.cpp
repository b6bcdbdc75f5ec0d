// How avatars go with their players, and come back with them.

#include "sim/simulation.hpp"

#include "world/parcel.hpp"

namespace lpl {

void Simulation::apply_players(SystemId system) {
    for (size_t index = 0; index < frame_->leaves.size() && settings_.max_absent_players != 0; ++index) {
        keep_avatar(frame_->leaves[index]);
    }
    absentees_.trim();
    rewind_.before_flush();
    players_.admit(*frame_, system, tick_,
                   [&](PlayerId player) { return absentees_.find(player) != nullptr; });
    after_flush();
    players_.complete(*frame_, [&](PlayerId player) { return bring_back(player); });
    for (const PlayerId player : players_.joined()) {
        assign_owner(players_.avatar_of(player));
    }
}

void Simulation::keep_avatar(PlayerId player) {
    const EntityId avatar = players_.avatar_of(player);
    if (!world_->find(avatar) || world_->is_ghost(avatar)) {
        return;
    }
    // What a despawn takes along.
    std::vector<EntityId> family = world_->family_of(avatar, false);
    std::ranges::sort(family);
    Bytes bytes;
    ByteWriter out(bytes);
    out.put(avatar);
    write_parcel(out, world_->copy_out(family), world_->schema());
    timers_.save_of(family, tick_, out);
    if (share_) {
        ByteWriter mail(share_->absences);
        mail.put(player);
        mail.list(bytes);
    } else {
        absentees_.keep(player, tick_, std::move(bytes));
    }
}

EntityId Simulation::bring_back(PlayerId player) {
    const Bytes* bytes = absentees_.find(player);
    if (bytes == nullptr) {
        return EntityId::none;
    }
    ByteReader in(*bytes);
    const auto avatar = in.get<EntityId>();
    if (world_->ranks().count == 0 ||
        count_rows(in) > settings_.world.max_entities - world_->entity_count()) {
        return EntityId::none;
    }
    const Result<Parcel> parcel = read_parcel(in, row_terms());
    const bool back = parcel && !world_->find(avatar) && world_->put_back(*parcel, tick_);
    if (back) {
        rewind_.adopt(*parcel);
        timers_.resume(in, tick_);
        note_return(*parcel, absentees_.since(player));
    }
    // Bytes that are unusable now always will be. The player gets a new avatar on the next try.
    absentees_.forget(player);
    const EntityView entity = back ? world_->find(avatar) : EntityView{};
    return entity && (entity[column::traits] & trait::character) != 0 ? avatar : EntityId::none;
}

} // namespace lpl
