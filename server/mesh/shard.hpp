#pragma once

#include "sim/authority.hpp"

#include <functional>

namespace lpl {

class Simulation;

/// Makes a simulation one node's part of a larger world, for as long as the shard lives.
///
/// All nodes step the same frames. Each also steps its ghosts, which are copies of other nodes' entities, but
/// a game acts only for what the node owns. What a step cannot do alone it leaves here, and every node
/// applies that before the next step.
class Shard final : public Authority {
public:
    /// The simulation must outlive the shard.
    Shard(Simulation& simulation, std::function<bool(ChunkCoord)> owns_chunk);
    ~Shard() override;

    [[nodiscard]] bool leads() const override { return leads_; }
    [[nodiscard]] bool owns(ChunkCoord chunk) const override { return owns_chunk_(chunk); }
    void assign_owner(EntityId id) override;
    void inherit_owner(EntityId id) override;
    void keep_offline(OfflinePlayer player) override;
    [[nodiscard]] Bytes* forwarded_commands() override { return &commands_; }

    // The rest is for between steps.

    void set_leads(bool is_leader) { leads_ = is_leader; }
    /// What the game has asked of ghosts and of world-wide state since the last call.
    [[nodiscard]] Bytes take_commands() { return std::exchange(commands_, {}); }
    /// The saved avatars of the players who have left since the last call.
    [[nodiscard]] Bytes take_saved_avatars() { return std::exchange(saved_avatars_, {}); }
    /// Applies what take_commands() and take_saved_avatars() gave on one node, which may be this one. False
    /// if the bytes are malformed.
    [[nodiscard]] bool receive_forwarded(ByteView commands, ByteView saved_avatars);

    /// Replaces all of the state with the sections that save_common() gave, and no entity.
    [[nodiscard]] Result<> load_common(Tick tick, std::map<Section, Bytes> sections,
                                       std::shared_ptr<const Level> level);

private:
    Simulation& simulation_;
    std::function<bool(ChunkCoord)> owns_chunk_;
    bool leads_ = false;
    Bytes commands_;
    Bytes saved_avatars_;
};

} // namespace lpl
