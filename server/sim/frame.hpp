#pragma once

#include "core/check.hpp"
#include "core/ids.hpp"
#include "core/maths/geometry.hpp"
#include "core/player_input.hpp"
#include "sim/tiers/map.hpp"

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

namespace lpl {

struct LevelChange;
struct EntityBundle;
struct SceneEdit;

struct NewConnection {
    PlayerId player;
    bool spectator;
    /// Where its token's user data is in Frame::message_bytes, without the zeros at its end.
    uint32_t offset = 0;
    uint32_t size = 0;
};

struct EndedConnection {
    PlayerId player;
    uint16_t reason;
};

struct PlayerMessage {
    PlayerId player;
    bool reliable;
    /// Where the message is in Frame::message_bytes.
    uint32_t offset;
    uint32_t size;
};

/// Adds or moves the anchor of this name, or with no position removes it.
struct AnchorChange {
    std::string name;
    std::optional<WideVec3> position;
};

/// A box that an operator adds. Its other properties are BodyDef's defaults.
struct NewBody {
    WideVec3 position;
    Vec3 half_size;
    Vec3 velocity;
    Fixed32 mass;
    uint32_t traits = 0;
};

/// The entities of one tile of the tier map that left memory together, and the tick in which they did.
struct Page {
    TierMap::TileCoord tile;
    Tick tick = 0;
    /// Null if the page is lost for good.
    std::shared_ptr<const EntityBundle> bundle{};
};

/// What the world keeps of a player who has left.
struct OfflinePlayer {
    PlayerId id{};
    /// The tick in which they left.
    Tick since = 0;
    /// The encoded avatar, which read_avatar() decodes.
    std::vector<uint8_t> avatar{};
};

/// All that reaches the simulation from outside in one tick. Leaves are applied first, then joins, then
/// inputs. A player's last input stays in force until the next.
///
/// Its owner reserves it once and clears it each tick, so that filling it allocates nothing.
struct Frame {
    /// Applied before all else. Null in nearly every frame.
    std::shared_ptr<const LevelChange> level_change;
    /// Also applied first and nearly always null, but its fixtures change only after the pages have moved.
    std::shared_ptr<const SceneEdit> scene_edit;
    std::vector<PlayerId> leaves;
    /// A player who is in already keeps their avatar. A player for whom the world has no room gets no avatar.
    std::vector<PlayerId> joins;
    std::vector<PlayerInput> inputs;
    /// A client that has just connected has had no message yet. Where it took the place of the player's older
    /// connection, there is no join, and what was still on its way to the older connection is lost.
    std::vector<NewConnection> connections;
    /// The ends of connections that an earlier frame began.
    std::vector<EndedConnection> disconnections;
    /// For the game's systems to read, like the connections. Each player's reliable ones are in the order in
    /// which they were sent.
    std::vector<PlayerMessage> messages;
    std::vector<uint8_t> message_bytes;
    /// Applied in order. A change that is invalid is refused and counted, like invalid radii.
    std::vector<AnchorChange> anchors;
    std::optional<TierRadii> tier_radii;
    /// An operator's edits, applied after the players, removals first. An avatar is not removed, and a body
    /// that is invalid is refused and counted.
    std::vector<EntityId> despawns;
    std::vector<NewBody> spawns;
    /// Applied after the operator's edits, in order, and before `page_outs`. Paging ignores a move that is
    /// not possible.
    std::vector<Page> page_ins;
    std::vector<TierMap::TileCoord> page_outs;
    /// Offline players who come back from the store into memory, before the leaves. Whoever makes the frame
    /// must list each stored player whom the frame joins or deletes. An entry with no avatar is a record that
    /// could not be read, and is dropped.
    std::vector<OfflinePlayer> player_ins;
    /// An operator's edit, applied between the leaves and the joins. A player who stays in is not deleted.
    std::vector<PlayerId> deleted_players;
    /// Offline players who move from memory to the store, after the joins.
    std::vector<PlayerId> player_outs;

    void add_connection(PlayerId player, bool spectator, std::span<const uint8_t> user_data) {
        while (!user_data.empty() && user_data.back() == 0) {
            user_data = user_data.first(user_data.size() - 1);
        }
        connections.push_back({player, spectator, keep(user_data), static_cast<uint32_t>(user_data.size())});
    }
    void add_message(PlayerId player, bool reliable, std::span<const uint8_t> bytes) {
        messages.push_back({player, reliable, keep(bytes), static_cast<uint32_t>(bytes.size())});
    }
    /// The bytes of a PlayerMessage, or the user data of a NewConnection.
    [[nodiscard]] std::span<const uint8_t> bytes_of(const auto& item) const {
        LPL_ASSERT(size_t{item.offset} + item.size <= message_bytes.size());
        return std::span(message_bytes).subspan(item.offset, item.size);
    }

    /// How many of an operator's edits the frame has.
    [[nodiscard]] size_t edit_count() const {
        return anchors.size() + despawns.size() + spawns.size() + deleted_players.size();
    }

    void clear() {
        level_change.reset();
        scene_edit.reset();
        leaves.clear();
        joins.clear();
        inputs.clear();
        connections.clear();
        disconnections.clear();
        messages.clear();
        message_bytes.clear();
        anchors.clear();
        tier_radii.reset();
        despawns.clear();
        spawns.clear();
        page_ins.clear();
        page_outs.clear();
        player_ins.clear();
        deleted_players.clear();
        player_outs.clear();
    }

private:
    uint32_t keep(std::span<const uint8_t> bytes) {
        message_bytes.insert(message_bytes.end(), bytes.begin(), bytes.end());
        return static_cast<uint32_t>(message_bytes.size() - bytes.size());
    }
};

} // namespace lpl
