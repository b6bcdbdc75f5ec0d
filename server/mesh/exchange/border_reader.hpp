#pragma once

#include "mesh/exchange/piece_codec.hpp"
#include "mesh/partition_map.hpp"
#include "world/world.hpp"

namespace lpl {

class Simulation;

/// Takes in what the other nodes' BorderWriters wrote for this one.
///
/// The reader keeps each piece for as long as its sender names it. A piece that is unchanged, and so not sent
/// again, is still applied in each round, since a step here may have moved its ghosts wrongly for lack of
/// their neighbours.
class BorderReader {
public:
    explicit BorderReader(Simulation& simulation) : simulation_(simulation) {}

    void reset() { pieces_.clear(); }
    /// The bytes must last until apply(). False if they are malformed.
    [[nodiscard]] bool read(NodeId from, ByteView part);
    /// Ends a round, and gives how many entities have become this node's. `kept` is
    /// BorderWriter::handed_over().
    [[nodiscard]] Result<uint32_t> apply(std::span<const uint32_t> kept);

private:
    struct Piece {
        Rows rows;
        BlobHistory blobs;
        /// Whether the sender has named the piece in this round.
        bool named = false;
    };

    Simulation& simulation_;
    std::map<std::pair<NodeId, uint64_t>, Piece> pieces_;
    Rows earlier_;
    std::vector<ForeignRows> named_;
    std::vector<ByteView> side_state_;
    Relations relations_;
};

} // namespace lpl
