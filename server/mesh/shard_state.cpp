#include "mesh/shard_state.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "sim/state/table.hpp"
#include "world/serial/entity_bundle.hpp"

#include <algorithm>

namespace lpl {
namespace {

// From the last to the first, which is the order in a mesh's checkpoints.
void for_each_side_piece(FunctionRef<void(const StatePiece&)> visit) {
    const std::span<const StatePiece> pieces = state_table();
    for (size_t index = pieces.size(); index-- > 0;) {
        if (pieces[index].give_up.is_set()) {
            visit(pieces[index]);
        }
    }
}

} // namespace

bool is_common(Section section) {
    return piece_with(section).scope != StateScope::per_entity;
}

void save_common(const Simulation& simulation, Section section, Bytes& bytes) {
    const StatePiece& piece = piece_with(section);
    if (piece.scope == StateScope::global) {
        simulation.save(section, bytes);
        return;
    }
    bytes.clear();
    ByteWriter out(bytes);
    piece.save_without_entities(simulation.state(), out);
}

void give_up(Simulation& simulation, std::span<const EntityId> ids, ByteWriter& out) {
    LPL_CHECK(std::ranges::is_sorted(ids));
    LPL_ASSERT(std::ranges::adjacent_find(ids) == ids.end());
    for_each_side_piece([&](const StatePiece& piece) { piece.give_up(simulation.state(), ids, out); });
    World& world = simulation.world();
    for (const EntityId id : ids) {
        world.set_ghost(world.registry().slot_of(id), true);
    }
}

void save_side_state(const Simulation& simulation, ByteWriter& out) {
    for_each_side_piece([&](const StatePiece& piece) { piece.save(simulation.state(), out); });
}

void take_side_state(Simulation& simulation, ByteReader& in) {
    for_each_side_piece([&](const StatePiece& piece) { piece.take_over(simulation.state(), in); });
}

uint64_t hash_shard(Simulation& simulation) {
    World& world = simulation.world();
    std::vector<EntityId> ghosts;
    world.registry().ghosts().for_each([&](uint32_t slot) { ghosts.push_back(world.registry()[slot].id); });
    // The copy of the ghosts has their names and links as well as their rows.
    return world.entities_hash() - world.copy_out(ghosts).hash(world.schema()) +
           hash_sections(simulation.state(), [&](EntityId id) { return simulation.acts_for(id); });
}

} // namespace lpl
