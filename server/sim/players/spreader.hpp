#pragma once

#include "sim/players/occupancy.hpp"
#include "world/query/free_space.hpp"

namespace lpl {

/// Moves arriving avatars out of dynamic bodies and out of each other, but never through a wall or off an
/// edge.
///
/// An avatar first tries the places just beside what it is in. If all are taken, a flood fill walks outward
/// over a grid. Avatars that arrive in one crowd go on with one flood, so a batch visits each cell once, and
/// its time is linear in its size.
class Spreader {
public:
    struct Arrival {
        EntityView avatar;
        /// Where the avatar is wanted, clear of fixtures. spread() leaves its answer here.
        WideVec3 place;
    };

    explicit Spreader(const World& world);

    /// The arrivals are sorted by id, and an earlier one has the first choice. An avatar for which there is
    /// no room keeps its place, and is left to physics.
    void spread(std::span<Arrival> arrivals);

    /// How many cells the floods have reached, since the start.
    [[nodiscard]] uint64_t visited_cells() const { return visited_cells_; }
    [[nodiscard]] size_t memory_bytes() const {
        return total_memory_bytes(occupancy_, ids_, blocked_, cells_, cell_index_, floods_);
    }

private:
    /// The avatar for which a place is sought.
    struct Seeker {
        FreeSpace space;
        Vec3 half_size;
        uint32_t layers;
    };

    /// A place that an avatar could walk to.
    struct Cell {
        uint64_t key;
        WideVec3 place;
        /// False in a flood that began in mid-air.
        bool needs_floor;
        uint32_t flood;
        /// In its flood's queue.
        uint32_t next;
    };

    /// A queue of the cells that have yet to be tried. Floods that meet become one.
    struct Flood {
        uint32_t first;
        uint32_t last;
        /// Its own index, unless it has become part of that other flood.
        uint32_t parent;
    };

    [[nodiscard]] bool is_taken(const Seeker& seeker, WideVec3 place);
    [[nodiscard]] std::optional<WideVec3> step_aside(const Seeker& seeker, WideVec3 start, bool needs_floor);
    [[nodiscard]] std::optional<WideVec3> flood_from(const Seeker& seeker, WideVec3 start, bool needs_floor);
    void visit_neighbours(const Seeker& seeker, const Cell& cell, uint32_t flood);
    [[nodiscard]] uint32_t flood_at(uint64_t key);
    void add_cell(const Cell& cell);
    /// Appends a run of linked cells to a flood's queue.
    void enqueue(uint32_t flood, uint32_t first, uint32_t last);

    const World& world_;
    Occupancy occupancy_;
    Scratch<EntityId> ids_;
    /// The arrivals whose places are taken.
    Scratch<uint32_t> blocked_;
    Scratch<Cell> cells_;
    IndexTable cell_index_;
    Scratch<Flood> floods_;
    /// The floods stop once `cells_` has this many.
    size_t cell_limit_ = 0;
    uint64_t visited_cells_ = 0;
};

} // namespace lpl
