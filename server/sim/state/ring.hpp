#pragma once

#include "sim/state/saved_state.hpp"
#include "world/chunk_watch.hpp"

#include <deque>

namespace lpl {

class Simulation;

/// A simulation's last few states, for rollback. It keeps one copy of each chunk and section, and for each
/// tick the copies which that tick replaced. So a tick costs what it changed, and going back costs what those
/// ticks did.
class StateRing {
public:
    /// It starts with the state as it is now, and can go back `depth` ticks.
    StateRing(Simulation& simulation, uint32_t depth);

    /// Call it after each step.
    void capture();
    void go_back_to(Tick tick);

private:
    /// Copies are reused for others of their kind, which need about as much room.
    static constexpr size_t chunk_kinds = 33;
    static constexpr size_t kind_count = chunk_kinds + static_cast<size_t>(Section::scene) + 2;

    struct Copy {
        size_t kind = 0;
        Rows rows{};
        Bytes bytes{};
        std::optional<uint64_t> stamp{};
    };

    /// A chunk or a section, and a copy of it: none if the chunk does not exist.
    struct Piece {
        /// A Morton key, or a section above them all.
        EntityId id;
        ChunkCoord coord{};
        Copy* copy = nullptr;
    };

    [[nodiscard]] Scratch<Piece>& replaced_in(Tick tick) { return replaced_[tick % replaced_.size()]; }
    [[nodiscard]] Copy* acquire(size_t kind);
    void release(Copy* copy);
    [[nodiscard]] Copy* newest(EntityId key) const;
    /// Returns the copy that was the newest.
    Copy* make_newest(const Piece& piece);

    Simulation& simulation_;
    ChunkWatch watch_;
    IdMap<Piece> newest_;
    std::vector<Scratch<Piece>> replaced_;
    /// The level of each tick, indexed as `replaced_` is.
    std::vector<std::shared_ptr<const Level>> levels_;
    std::deque<Copy> copies_;
    std::array<Scratch<Copy*>, kind_count> free_;

    struct Job {
        const Chunk* from;
        Copy* to;
    };
    Scratch<Job> jobs_;
    Scratch<Piece> touched_;
    Scratch<ChunkCoord> emptied_;
    Scratch<const Rows*> rows_;
    Scratch<SectionView> sections_;
};

} // namespace lpl
