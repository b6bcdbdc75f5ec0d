#pragma once

// Short ways for a game to make and move bodies, and for a test to see where a client draws them.

#include "replication/game/game_data.hpp"
#include "replication/game/game_rig.hpp"

#include <catch2/catch.hpp>

namespace lpl::test {

inline constexpr NetworkConditions distant_link{.delay_ns = 75 * ns_per_ms};

/// Gives its provisional id.
inline uint64_t spawn_box(lpl_actor me, WideVec3 position, Vec3 half_size, Vec3 velocity, uint32_t flags) {
    lpl_body_def def = lpl_body_def_default();
    def.flags = flags;
    def.position = to_abi(position);
    def.half_size = to_abi(half_size);
    def.velocity = to_abi(velocity);
    uint64_t made = 0;
    CHECK(host->spawn(me, &def, &made) == LPL_OK);
    return made;
}

/// It flies along +x at a third of a metre in each tick.
inline uint64_t spawn_bullet(lpl_actor me, WideVec3 position) {
    return spawn_box(me, position, vec(0.05, 0.05, 0.05), vec(20, 0, 0), LPL_BODY_KINEMATIC);
}

/// Runs a tick in which the game spawns one entity, and gives its id.
inline uint64_t spawn_now(GameRig& rig, GameRig::Action action) {
    rig.act(std::move(action));
    return static_cast<uint64_t>(World::id_for(rig.simulation().tick(), 0));
}

inline std::optional<lpl_entity> drawn(const testing::VirtualClient& client, uint64_t id) {
    lpl_entity entity = lpl_entity_default();
    return lpl_client_find_entity(client.handle, id, &entity) ? std::optional(entity) : std::nullopt;
}

} // namespace lpl::test
