#pragma once

// How a simulation's state divides among the nodes of a mesh, by the scopes in sim/state/table.cpp. An
// entity's side state is what its owner keeps about it outside its row, such as timers and touches. Call all
// of these between steps, with no command queued.

#include "core/ids.hpp"
#include "sim/state/saved_state.hpp"

namespace lpl {

class Simulation;

/// Whether a section has a part that every node holds alike.
[[nodiscard]] bool is_common(Section section);
/// Replaces `bytes` with that part.
void save_common(const Simulation& simulation, Section section, Bytes& bytes);

/// Writes and forgets the side state of these entities, whose ids must rise, and makes them ghosts.
void give_up(Simulation& simulation, std::span<const EntityId> ids, ByteWriter& out);
/// Writes the side state of all the node's own entities.
void save_side_state(const Simulation& simulation, ByteWriter& out);
/// Reads what give_up() or save_side_state() wrote, once the entities are here.
void take_side_state(Simulation& simulation, ByteReader& in);

/// The sum of this over all nodes is the hash that one simulation of the whole world would have.
[[nodiscard]] uint64_t hash_shard(Simulation& simulation);

} // namespace lpl
