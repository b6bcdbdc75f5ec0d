// How avatars go with their players, and come back with them.

#include "sim/simulation.hpp"

#include "sim/saved_avatar.hpp"

namespace lpl {

void Simulation::apply_players(SystemId system) {
    offline_.forget_latest_tick();
    for (const OfflinePlayer& player : frame_->player_ins) {
        if (players_.find(player.id) == nullptr) {
            offline_.move_in(player);
        }
    }
    const std::vector<PlayerId>& deleted = frame_->deleted_players;
    leaving_avatars_.clear();
    for (const PlayerId player : frame_->leaves) {
        leaving_avatars_.push_back(players_.avatar_of(player));
        if (settings_.max_absent_players && std::ranges::find(deleted, player) == deleted.end()) {
            keep_avatar(player);
        }
    }
    for (const PlayerId player : deleted) {
        offline_.erase(player);
    }
    rewind_.before_flush();
    players_.admit(*frame_, system, tick_, [&](PlayerId player) { return offline_.find(player) != nullptr; });
    after_flush();
    despawn_leftovers(system);
    players_.complete(*frame_, [&](PlayerId player) { return bring_back(player); });
    for (const PlayerId player : players_.joined()) {
        assign_owner(players_.avatar_of(player));
    }
    for (const PlayerId player : frame_->player_outs) {
        offline_.move_out(player);
    }
}

// More players can leave at once than the queue has room for. An avatar that stayed would block its own
// return.
void Simulation::despawn_leftovers(SystemId system) {
    size_t queued = 0;
    for (const EntityId avatar : leaving_avatars_) {
        if (world_->find(avatar)) {
            queue_edit(system, avatar, edit::Despawn{}, queued);
        }
    }
    if (queued != 0) {
        flush();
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
        offline_.keep({player, tick_, std::move(bytes)});
    }
}

// Whatever goes wrong, the saved avatar is kept: a new one in its place would lose it for good.
EntityId Simulation::bring_back(PlayerId player) {
    const OfflinePlayer* saved = offline_.find(player);
    if (saved == nullptr || world_->ranks().count == 0 ||
        count_avatar_rows(saved->avatar) > settings_.world.max_entities - world_->entity_count()) {
        return EntityId::none;
    }
    const Result<SavedAvatar> avatar = read_avatar(saved->avatar, row_terms());
    if (!avatar || !world_->put_back(avatar->parcel, tick_)) {
        offline_.refuse(player, avatar ? Error{"it has the id of another entity"} : avatar.error());
        return EntityId::none;
    }
    rewind_.adopt(avatar->parcel);
    ByteReader timers(avatar->timers);
    timers_.resume(timers, tick_);
    note_return(avatar->parcel, saved->since);
    offline_.erase(player);
    return avatar->id;
}

} // namespace lpl
