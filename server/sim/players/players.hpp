#pragma once

#include "scene/scene.hpp"
#include "sim/frame.hpp"
#include "sim/settings.hpp"

namespace lpl {

/// Who is playing, which avatar is theirs, and what they last asked of it.
class Players {
public:
    struct Player {
        PlayerId id;
        EntityId avatar;
        lpl_player_input input;
    };

    Players(World& world, const SimulationSettings& settings, std::vector<SpawnArea> spawn_areas);

    /// Sorted by id.
    [[nodiscard]] std::span<const Player> all() const { return players_; }
    /// Null if the player is not in. It takes constant time.
    [[nodiscard]] const Player* find(PlayerId id) const {
        const uint32_t place = places_.find(static_cast<uint64_t>(id), IdAt{this});
        return place != no_index ? &players_[place] : nullptr;
    }
    [[nodiscard]] EntityId avatar_of(PlayerId id) const {
        const Player* player = find(id);
        return player != nullptr ? player->avatar : EntityId::none;
    }
    /// Nothing unless the entity is an avatar.
    [[nodiscard]] std::optional<PlayerId> player_of(EntityId avatar) const;
    /// The players who got an avatar in the latest tick, and those among them who got their saved one back.
    /// Both lists are sorted.
    [[nodiscard]] std::span<const PlayerId> joined() const { return joined_; }
    [[nodiscard]] std::span<const PlayerId> returned() const { return returned_; }
    /// Players and spectators whose connections a frame has begun and none has ended, sorted. It tells a
    /// mesh, or a server that starts on this state, whose connections to end.
    [[nodiscard]] std::span<const PlayerId> connected() const { return connected_; }
    /// The `view_lag` of the player's input in force. 0 if the player is not in.
    [[nodiscard]] uint16_t view_lag_of(PlayerId id) const;

    /// Where the player's avatar appears in that tick, before it is moved out of any static box.
    [[nodiscard]] WideVec3 spawn_place(PlayerId id, Tick tick, Vec3 half_size) const;
    [[nodiscard]] std::span<const SpawnArea> spawn_areas() const { return spawn_areas_; }
    void set_spawn_areas(std::vector<SpawnArea> areas) { spawn_areas_ = std::move(areas); }

    /// Applies a frame's leaves and joins, and flushes the world. No avatar is spawned for a player of whom
    /// `has_avatar` is true.
    void admit(const Frame& frame, SystemId system, Tick tick, FunctionRef<bool(PlayerId)> has_avatar);
    /// Asks `bring_back` for the avatar of each player who has joined and has none, and then applies the
    /// frame's inputs.
    void complete(const Frame& frame, FunctionRef<EntityId(PlayerId)> bring_back);

    void save(ByteWriter& out) const;
    void restore(ByteReader& in);
    void save_spawn_areas(ByteWriter& out) const { out.list(spawn_areas_); }
    void restore_spawn_areas(ByteReader& in);
    /// Differs whenever the spawn areas do.
    [[nodiscard]] uint64_t spawn_areas_stamp() const;

    /// The hashes of all() and of connected().
    [[nodiscard]] uint64_t hash() const;
    [[nodiscard]] uint64_t connected_hash() const;

private:
    struct Owner {
        EntityId id;
        PlayerId player{};
    };

    struct IdAt {
        const Players* players;
        uint64_t operator()(uint32_t place) const {
            return static_cast<uint64_t>(players->players_[place].id);
        }
    };

    /// Call it after adding or removing players, before the next find().
    void reindex();
    [[nodiscard]] Player* entry_of(PlayerId id) { return const_cast<Player*>(find(id)); }
    [[nodiscard]] BodyDef new_avatar(PlayerId id, Tick tick) const;
    void note_connections(const Frame& frame);

    World& world_;
    uint64_t seed_;
    AvatarSettings avatar_;
    std::vector<SpawnArea> spawn_areas_;
    std::vector<Player> players_;
    /// From a player's id to their place in `players_`.
    IndexTable places_;
    IdMap<Owner> owners_;
    std::vector<PlayerId> connected_;
    Scratch<PlayerId> joined_;
    Scratch<PlayerId> returned_;
};

} // namespace lpl
