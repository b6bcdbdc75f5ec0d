#pragma once

#include "mesh/exchange/piece_codec.hpp"
#include "mesh/partition_map.hpp"
#include "world/world.hpp"

#include <unordered_map>

namespace lpl {

class Simulation;

/// Works out in each round which of this node's entities the other nodes must have: as ghosts, or handed over
/// for good.
///
/// A node wants what lies within the border of its chunks, what its avatars and clients can see, and what its
/// large moving bodies can touch, and what has a view distance that reaches its chunks. Every node wants the
/// avatars, and what is named or always visible. A family, which is a root with all that is attached to it,
/// is always sent whole.
class BorderWriter {
public:
    /// A player's own view radius brings ghosts from at most this far, so that it cannot fill the node.
    static constexpr int64_t max_ghost_radius = metres(512);

    /// The simulation must outlive it. The last two arguments are those of ReplicationSettings.
    BorderWriter(Simulation& simulation, uint32_t border_m, uint32_t view_radius_m,
                 uint32_t view_margin_percent);
    BorderWriter(const BorderWriter&) = delete;
    BorderWriter& operator=(const BorderWriter&) = delete;
    ~BorderWriter();

    /// Forgets what the others have been sent.
    void reset();
    /// By rank, `cameras` has where each node's clients look from, and `parts` gets the bytes for that node.
    /// `own_rank` is PartitionMap::no_rank for a node that is leaving.
    void write(const PartitionMap& partition_map, size_t own_rank,
               std::span<const std::vector<WideVec3>> cameras, std::span<Bytes> parts);
    /// The slots of what the latest write() gave away. They are ghosts now, and up to date.
    [[nodiscard]] std::span<const uint32_t> handed_over() const { return handed_; }

private:
    /// Which of a chunk's 8 by 8 cells a member wants.
    struct Want {
        uint32_t chunk;
        uint32_t rank;
        uint64_t cells;
    };
    /// What other members want of a chunk for their borders, cached for one revision of the partition map.
    struct Neighbours {
        ChunkCoord coord{};
        uint64_t revision = 0;
        std::vector<Want> wants{};
    };
    /// An entity that goes to a member on other grounds than its cell.
    struct Pick {
        uint32_t rank;
        uint32_t chunk;
        PieceKind kind;
        uint32_t row;

        friend constexpr auto operator<=>(const Pick&, const Pick&) = default;
    };
    struct Sent {
        uint64_t checksum = 0;
        uint64_t round = 0;
        BlobHistory blobs{};
    };

    /// How far ghosts must reach for a view of this radius.
    [[nodiscard]] int64_t with_margin(int64_t view_radius) const;
    void follow_changes();
    void hand_over_if_foreign(EntityView entity);
    void list_family(EntityView root);
    void want_borders();
    void want_around(const Box& box, size_t rank);
    void want_sights(std::span<const std::vector<WideVec3>> cameras);
    void for_each_rank_under(const Box& box, FunctionRef<void(size_t)> visit) const;
    void pick_family(EntityView root, std::span<const std::vector<WideVec3>> cameras);
    void write_cells(const Want& want, Bytes& part);
    void write_picks(std::span<const Pick> picks, Bytes& part);
    void write_rows(size_t rank, const Chunk& chunk, PieceKind kind, Bytes& part);

    Simulation& simulation_;
    World& world_;
    Changes& changes_;
    int64_t border_;
    uint32_t view_margin_percent_;
    int64_t sight_;
    /// The largest sight of any avatar in this round, and at least `sight_`.
    int64_t widest_sight_ = 0;
    const PartitionMap* partition_map_ = nullptr;
    size_t own_rank_ = 0;
    uint64_t revision_ = 0;
    uint64_t round_ = 0;

    /// By slot: the entities that are picked one by one and not by cell, since they are in a family, are
    /// large, have a view distance past `sight_`, or are wanted by all.
    Bitset apart_;
    /// By slot: 1 more than the rank that the entity is handed over to in this round, or 0.
    std::vector<uint8_t> handed_to_;
    Scratch<uint32_t> handed_;
    /// By chunk index.
    std::vector<Neighbours> neighbours_;
    Scratch<Want> wants_;
    Scratch<Pick> picks_;
    Scratch<uint32_t> family_;
    Scratch<uint32_t> rows_;
    std::vector<Relations> relations_;
    /// The dormant pieces that each node has, by their keys.
    std::map<NodeId, std::unordered_map<uint64_t, Sent>> sent_;
};

} // namespace lpl
