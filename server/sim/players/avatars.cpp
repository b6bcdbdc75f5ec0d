#include "sim/players/avatars.hpp"

#include "core/check.hpp"
#include "sim/edit_batch.hpp"
#include "sim/players/saved_avatar.hpp"

namespace lpl {

void Avatars::apply(const Frame& frame, SystemId system) {
    state_.offline.forget_latest_tick();
    for (const OfflinePlayer& player : frame.player_ins) {
        if (state_.players.find(player.id) == nullptr) {
            state_.offline.move_in(player);
        }
    }
    const std::vector<PlayerId>& deleted = frame.deleted_players;
    leaving_avatars_.clear();
    for (const PlayerId player : frame.leaves) {
        leaving_avatars_.push_back(state_.players.avatar_of(player));
        if (state_.settings.max_absent_players && std::ranges::find(deleted, player) == deleted.end()) {
            keep_avatar(player);
        }
    }
    for (const PlayerId player : deleted) {
        state_.offline.erase(player);
    }
    state_.players.admit(frame, system, state_.tick,
                         [&](PlayerId player) { return state_.offline.find(player) != nullptr; });
    despawn_leftovers(system);
    state_.players.complete(frame, [&](PlayerId player) { return bring_back(player); });
    for (const PlayerId player : state_.players.joined()) {
        state_.authority->assign_owner(state_.players.avatar_of(player));
    }
    for (const PlayerId player : frame.player_outs) {
        state_.offline.move_out(player);
    }
}

// More players can leave at once than the queue has room for. An avatar that stayed would block its own
// return.
void Avatars::despawn_leftovers(SystemId system) {
    EditBatch edits(world_, system, state_.tick);
    for (const EntityId avatar : leaving_avatars_) {
        if (world_.find(avatar)) {
            edits.push(avatar, edit::Despawn{});
        }
    }
    if (edits.has_edits()) {
        edits.flush();
    }
}

void Avatars::keep_avatar(PlayerId player) {
    const EntityId avatar = state_.players.avatar_of(player);
    if (!world_.find(avatar) || !state_.acts_for(avatar)) {
        return;
    }
    // The avatar, and the descendants that its despawn takes along.
    std::vector<EntityId> family = world_.family_of(avatar, false);
    std::ranges::sort(family);
    LPL_ASSERT(std::ranges::binary_search(family, avatar));
    Bytes bytes;
    ByteWriter out(bytes);
    out.put(avatar);
    write_bundle(out, world_.copy_out(family), world_.schema());
    state_.timers.save_of(family, state_.tick, out);
    state_.authority->keep_offline({player, state_.tick, std::move(bytes)});
}

// Whatever goes wrong, the saved avatar is kept: a new one in its place would lose it for good.
EntityId Avatars::bring_back(PlayerId player) {
    const OfflinePlayer* saved = state_.offline.find(player);
    if (saved == nullptr || world_.ranks().count == 0 ||
        count_avatar_rows(saved->avatar) > state_.settings.world.max_entities - world_.entity_count()) {
        return EntityId::none;
    }
    const Result<SavedAvatar> avatar = read_avatar(saved->avatar, state_.row_configuration());
    if (!avatar || !world_.put_back(avatar->bundle, state_.tick)) {
        state_.offline.refuse(player, avatar ? Error{"it has the id of another entity"} : avatar.error());
        return EntityId::none;
    }
    // Control of another body ended when the player left.
    if (const EntityRow row = world_.at(world_.registry().slot_of(avatar->id));
        row.value(column::control_partner) != EntityId::none) {
        row[column::control_partner] = EntityId::none;
        world_.mark_changed(world_.pool().current_worker(), *row.chunk);
    }
    ByteReader timers(avatar->timers);
    state_.timers.resume(timers, state_.tick);
    placement_.note_return(avatar->bundle, saved->since);
    state_.offline.erase(player);
    return avatar->id;
}

} // namespace lpl
