#include "mesh/exchange/border_reader.hpp"

#include "core/check.hpp"
#include "mesh/shard_state.hpp"
#include "sim/simulation.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Most rows were in the last round's piece, in nearly this order, and a right guess saves looking the id up.
void guess_slots(const Rows& earlier, Rows& rows) {
    constexpr uint32_t range = 4;
    for (uint32_t row = 0, next = 0; row < rows.size(); ++row) {
        for (uint32_t old = next; old < std::min(next + range, earlier.size()); ++old) {
            if (earlier.chunk()[column::id][old] == rows.chunk()[column::id][row]) {
                rows.chunk()[column::slot][row] = earlier.chunk()[column::slot][old];
                next = old + 1;
                break;
            }
        }
    }
}

} // namespace

bool BorderReader::read(NodeId from, ByteView part) {
    const World& world = simulation_.world();
    const int64_t side = int64_t{1} << world.chunk_shift();
    ByteReader in(part);
    for (uint64_t code = 0; (code = in.number(std::to_underlying(PieceKind::handed_over) + 1)) != 0;) {
        const auto kind = static_cast<PieceKind>(code - 1);
        const auto coord = in.get<ChunkCoord>();
        const WideVec3 origin{coord.x * side, 0, coord.z * side};
        Piece& piece = pieces_[{from, piece_key(coord, kind)}];
        if (in.flag()) {
            std::swap(piece.rows, earlier_);
            piece.rows.reset(world.schema(), coord, origin);
            read_piece(in, world.schema(), piece.rows, &piece.blobs);
            guess_slots(earlier_, piece.rows);
        }
        in.require(!std::exchange(piece.named, true) && piece.rows.size() != 0 &&
                   position_fault(origin).empty());
        named_.push_back({&piece.rows, kind == PieceKind::handed_over});
    }
    if (in.flag()) {
        side_state_.push_back(in.bytes());
    }
    Relations relations;
    relations.restore(in);
    relations_.add(relations);
    return in.finished();
}

Result<uint32_t> BorderReader::apply(std::span<const uint32_t> kept) {
    const Registry& registry = simulation_.world().registry();
    LPL_ASSERT(std::ranges::all_of(kept, [&](uint32_t slot) { return registry.is_ghost(slot); }));
    const uint32_t owned_before = registry.size() - registry.ghost_count();
    const bool fits = simulation_.world().mirror(named_, kept, relations_);
    bool sound = fits;
    for (const ByteView bytes : side_state_) {
        ByteReader in(bytes);
        take_side_state(simulation_, in);
        sound &= in.finished();
    }
    uint32_t taken = 0;
    for (const auto [rows, handed_over] : named_) {
        taken += handed_over ? rows->size() : 0;
    }
    // Nothing but a hand-over changes what the node owns.
    LPL_ASSERT(!fits || registry.size() - registry.ghost_count() == owned_before + taken);
    named_.clear();
    side_state_.clear();
    relations_ = {};
    for (auto entry = pieces_.begin(); entry != pieces_.end();) {
        entry = std::exchange(entry->second.named, false) ? std::next(entry) : pieces_.erase(entry);
    }
    if (!fits && registry.full()) {
        return fail("this node's entities and ghosts are more than world.max_entities ({})",
                    simulation_.settings().world.max_entities);
    }
    return sound ? Result<uint32_t>(taken)
                 : fail("another node has sent entities that contradict this one's");
}

} // namespace lpl
