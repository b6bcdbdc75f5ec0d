#include "sim/players/players.hpp"

#include "core/check.hpp"
#include "sim/players/spawn_places.hpp"
#include "world/hash.hpp"

namespace lpl {

Players::Players(World& world, const SimulationSettings& settings, std::vector<SpawnArea> spawn_areas)
    : world_(world), seed_(settings.scene.seed), avatar_(settings.avatar),
      spawn_areas_(std::move(spawn_areas)) {}

void Players::reindex() {
    places_.clear();
    for (uint32_t place = 0; place < players_.size(); ++place) {
        places_.insert(place, IdAt{this});
    }
}

std::optional<PlayerId> Players::player_of(EntityId avatar) const {
    const Owner* owner = owners_.find(avatar);
    return owner != nullptr ? std::optional(owner->player) : std::nullopt;
}

uint16_t Players::view_lag_of(PlayerId id) const {
    const Player* player = find(id);
    return player != nullptr ? player->input.view_lag : 0;
}

WideVec3 Players::spawn_place(PlayerId id, Tick tick, Vec3 half_size) const {
    return choose_spawn_place(world_, spawn_areas_, half_size,
                              Random(seed_, tick, static_cast<uint64_t>(id)));
}

BodyDef Players::new_avatar(PlayerId id, Tick tick) const {
    BodyDef body;
    body.position = spawn_place(id, tick, avatar_.half_size);
    body.half_size = avatar_.half_size;
    body.mass = avatar_.mass;
    body.restitution = 0_fx;
    body.traits = trait::character | trait::rewindable | avatar_.traits;
    body.layers = avatar_.layers;
    body.collides_with = avatar_.collides_with;
    return body;
}

void Players::note_connections(const Frame& frame) {
    for (const EndedConnection& ended : frame.disconnections) {
        if (const auto place = std::ranges::lower_bound(connected_, ended.player);
            place != connected_.end() && *place == ended.player) {
            connected_.erase(place);
        }
    }
    for (const NewConnection& begun : frame.connections) {
        // A player for whom there was no room is turned away, and no frame will say so.
        if (!begun.spectator && find(begun.player) == nullptr) {
            continue;
        }
        if (const auto place = std::ranges::lower_bound(connected_, begun.player);
            place == connected_.end() || *place != begun.player) {
            connected_.insert(place, begun.player);
        }
    }
}

void Players::admit(const Frame& frame, SystemId system, Tick tick, FunctionRef<bool(PlayerId)> has_avatar) {
    CommandQueue& commands = world_.commands(world_.pool().current_worker());
    const auto place_of = [this](PlayerId id) {
        return std::ranges::lower_bound(players_, id, {}, &Player::id);
    };
    for (const PlayerId id : frame.leaves) {
        if (const auto player = place_of(id); player != players_.end() && player->id == id) {
            // Under the lowest issuer, so that the room which a leave frees is there for this tick's joins.
            commands.push({system, 0}, player->avatar, edit::Despawn{});
            owners_.erase(player->avatar);
            players_.erase(player);
        }
    }
    for (const PlayerId id : frame.joins) {
        if (const auto place = place_of(id); place == players_.end() || place->id != id) {
            players_.insert(place, Player{id, EntityId::none, {}});
            if (!has_avatar(id)) {
                commands.spawn({system, static_cast<uint64_t>(id)}, new_avatar(id, tick));
            }
        }
    }
    if (!frame.leaves.empty() || !frame.joins.empty()) {
        reindex();
    }
    world_.flush(tick, World::Notify::always);
    joined_.clear();
    for (const Spawned& spawned : world_.spawned()) {
        Player* player = spawned.issuer.system == system ? entry_of(PlayerId{spawned.issuer.id}) : nullptr;
        if (player != nullptr && player->avatar == EntityId::none) {
            player->avatar = spawned.id;
            owners_[spawned.id].player = player->id;
            joined_.push_back(player->id);
        }
    }
}

void Players::complete(const Frame& frame, FunctionRef<EntityId(PlayerId)> bring_back) {
    returned_.clear();
    if (!frame.joins.empty()) {
        for (Player& player : players_) {
            if (player.avatar != EntityId::none) {
                continue;
            }
            player.avatar = bring_back(player.id);
            if (player.avatar != EntityId::none) {
                owners_[player.avatar].player = player.id;
                returned_.push_back(player.id);
            }
        }
        joined_.append(returned_);
        std::ranges::sort(joined_);
        if (std::erase_if(players_, [](const Player& player) { return player.avatar == EntityId::none; }) !=
            0) {
            reindex();
        }
    }
    LPL_ASSERT(std::ranges::adjacent_find(players_, std::greater_equal{}, &Player::id) == players_.end());
    LPL_ASSERT(std::ranges::find(players_, EntityId::none, &Player::avatar) == players_.end());
    LPL_ASSERT(std::ranges::is_sorted(returned_) && std::ranges::includes(joined_, returned_));
    note_connections(frame);
    LPL_ASSERT(std::ranges::adjacent_find(connected_, std::greater_equal{}) == connected_.end());
    for (const PlayerInput& given : frame.inputs) {
        if (Player* player = entry_of(given.player)) {
            player->input = given.input;
        }
    }
}

void Players::save(ByteWriter& out) const {
    out.list(players_);
    out.list(connected_);
}

void Players::restore(ByteReader& in) {
    in.list(players_);
    in.list(connected_);
    in.require(std::ranges::adjacent_find(players_, std::greater_equal{}, &Player::id) == players_.end() &&
               std::ranges::adjacent_find(connected_, std::greater_equal{}) == connected_.end());
    // The index cannot hold an id twice.
    if (!in.ok()) {
        players_.clear();
    }
    reindex();
    owners_.clear();
    for (const Player& player : players_) {
        const EntityView avatar = world_.find(player.avatar);
        in.require(player.avatar != EntityId::none && owners_.find(player.avatar) == nullptr &&
                   (!avatar || (avatar[column::traits] & trait::character) != 0));
        owners_[player.avatar].player = player.id;
    }
}

void Players::restore_spawn_areas(ByteReader& in) {
    read_spawn_areas(in, spawn_areas_);
}

uint64_t Players::spawn_areas_stamp() const {
    return hash_text(
        {reinterpret_cast<const char*>(spawn_areas_.data()), spawn_areas_.size() * sizeof(SpawnArea)});
}

uint64_t Players::hash() const {
    static_assert(std::has_unique_object_representations_v<Player>);
    return hash_text({reinterpret_cast<const char*>(players_.data()), players_.size() * sizeof(Player)});
}

uint64_t Players::connected_hash() const {
    uint64_t hash = connected_.size();
    for (const PlayerId player : connected_) {
        hash = mix64(hash + static_cast<uint64_t>(player));
    }
    return hash;
}

} // namespace lpl
