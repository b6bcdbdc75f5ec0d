#pragma once

#include "sim/players/offline_players.hpp"
#include "world/chunks/chunk.hpp"

namespace lpl {

/// Says which part of the world a simulation decides for. A server by itself decides for all of it. A node of
/// a mesh decides for a part (mesh/shard.hpp), and the step reaches the mesh only through this interface.
class Authority {
public:
    Authority(const Authority&) = delete;
    Authority& operator=(const Authority&) = delete;
    virtual ~Authority() = default;

    /// Whether other simulations step the same frames, and hold entities that this one lacks.
    [[nodiscard]] bool is_partial() const { return is_partial_; }
    /// Whether this simulation decides for what belongs to no entity: the world itself, and spectators.
    [[nodiscard]] virtual bool leads() const = 0;
    [[nodiscard]] virtual bool owns(ChunkCoord chunk) const = 0;

    /// Decides who owns an entity that a frame has made, which every simulation of the world has made alike.
    virtual void assign_owner(EntityId id) = 0;
    /// Gives an entity that a frame has attached to the owner of its root.
    virtual void inherit_owner(EntityId id) = 0;
    /// Takes the saved avatar of a player who is leaving. The player is among the offline players by the next
    /// tick.
    virtual void keep_offline(OfflinePlayer player) = 0;
    /// Where a game appends the commands that other simulations must apply too. Null unless is_partial().
    [[nodiscard]] virtual Bytes* forwarded_commands() = 0;

protected:
    explicit Authority(bool partial) : is_partial_(partial) {}

private:
    bool is_partial_;
};

/// The authority of a simulation that holds the whole world.
class SoleAuthority final : public Authority {
public:
    explicit SoleAuthority(OfflinePlayers& offline) : Authority(false), offline_(offline) {}

    [[nodiscard]] bool leads() const override { return true; }
    [[nodiscard]] bool owns(ChunkCoord /*chunk*/) const override { return true; }
    void assign_owner(EntityId /*id*/) override {}
    void inherit_owner(EntityId /*id*/) override {}
    void keep_offline(OfflinePlayer player) override { offline_.keep(std::move(player)); }
    [[nodiscard]] Bytes* forwarded_commands() override { return nullptr; }

private:
    OfflinePlayers& offline_;
};

} // namespace lpl
