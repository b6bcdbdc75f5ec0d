#include "mesh/shard.hpp"

#include "core/check.hpp"
#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"
#include "sim/state/table.hpp"

namespace lpl {

Shard::Shard(Simulation& simulation, std::function<bool(ChunkCoord)> owns_chunk)
    : Authority(true), simulation_(simulation), owns_chunk_(std::move(owns_chunk)) {
    LPL_CHECK(!simulation_.authority().is_partial());
    simulation_.state().authority = this;
}

Shard::~Shard() {
    simulation_.state().authority = &simulation_.state().sole_authority;
}

void Shard::assign_owner(EntityId id) {
    World& world = simulation_.world();
    const EntityView root = world.find(id);
    if (!root || owns(root.chunk->coord())) {
        return;
    }
    const std::vector<EntityId> family = world.family_of(id, true);
    for (const EntityId member : family) {
        world.set_ghost(world.registry().slot_of(member), true);
    }
    simulation_.timers().forget(family);
}

void Shard::inherit_owner(EntityId id) {
    World& world = simulation_.world();
    world.set_ghost(world.registry().slot_of(id), world.is_ghost(world.relations().root_of(id)));
}

// Offline players are global state, so this node too waits for receive_forwarded(), and keeps them in the
// same order as the others.
void Shard::keep_offline(OfflinePlayer player) {
    ByteWriter out(saved_avatars_);
    out.put(player.id);
    out.list(player.avatar);
}

bool Shard::receive_forwarded(ByteView commands, ByteView saved_avatars) {
    ByteReader in(saved_avatars);
    while (!in.at_end()) {
        const auto player = in.get<PlayerId>();
        if (const ByteView avatar = in.bytes(); in.require(!avatar.empty())) {
            simulation_.state().offline.keep({player, simulation_.tick(), {avatar.begin(), avatar.end()}});
        }
    }
    const bool commands_are_sound = simulation_.apply_commands(commands);
    return in.finished() && commands_are_sound;
}

Result<> Shard::load_common(Tick tick, std::map<Section, Bytes> sections,
                            std::shared_ptr<const Level> level) {
    for (const StatePiece& piece : state_table()) {
        if (!is_common(piece.section)) {
            save_common(simulation_, piece.section, sections[piece.section]);
        }
    }
    commands_.clear();
    saved_avatars_.clear();
    return simulation_.load({tick, {}, std::move(sections), std::move(level)});
}

} // namespace lpl
