#pragma once

#include "replication/field_store.hpp"
#include "world/world.hpp"

namespace lpl {

/// An entity as all viewers get it in one tick.
struct GridEntity {
    /// On the wire's grid.
    int64_t x;
    int64_t z;
    int32_t y;
    uint32_t slot;
    /// See FieldStore.
    uint32_t version;
};

/// An entity near one viewer.
struct Candidate {
    /// In steps of the grid.
    uint64_t distance_squared;
    const GridEntity* entity;
};

/// The part of a tick's replication that clients share. Each viewer asks for a sphere. Every entity in a cell
/// that any of them touches is then read once, and sorted into that cell. So the work follows what is seen,
/// and a viewer's own part is a scan of a few short runs.
class InterestGrid {
public:
    struct Request {
        WideVec3 centre;
        int64_t radius = 0;
        /// The large bodies near the sphere, as a run in the list of the worker that asked.
        unsigned worker = 0;
        uint32_t first_large = 0;
        uint32_t large_count = 0;
    };

    InterestGrid(World& world, FieldStore& fields);

    // A tick is begin(), any number of ask(), run(), and any number of find(). Any worker may ask and find.
    void begin();
    [[nodiscard]] Request ask(WideVec3 centre, int64_t radius, unsigned worker);
    void run();
    /// Lists, each once, the entities within the radius and those that are always visible, which count as
    /// being at the centre. A large body is as far as its nearest point, since a floor can be underfoot while
    /// its centre is far away.
    void find(const Request& request, Scratch<Candidate>& out) const;

private:
    /// A chunk is 8 by 8 cells.
    static constexpr int cell_bits = 3;
    static constexpr size_t cell_count = 64;

    struct Want {
        const Chunk* chunk;
        uint64_t cells;
    };

    /// One chunk's entities, sorted by cell. `cells` has the cells that are wanted and have yet to be read.
    struct Digest {
        uint64_t cells = 0;
        unsigned worker = 0;
        /// Where each cell starts in that worker's `entries`.
        std::array<uint32_t, cell_count + 1> starts{};
    };

    struct alignas(64) Worker {
        Scratch<Want> wants;
        Scratch<uint32_t> large_slots;
        /// One for each of `large_slots`.
        Scratch<GridEntity> large;
        Scratch<GridEntity> entries;
        Scratch<uint8_t> cells;
        Scratch<uint32_t> rows;
    };

    template <class Visit>
    void for_each_run(const Request& request, Visit visit) const;
    void note_always_visible(uint32_t slot);
    void refresh(uint32_t slot);
    void digest(const Chunk& chunk, unsigned worker);
    [[nodiscard]] GridEntity grid_entity(uint32_t slot) const;

    const World& world_;
    FieldStore& fields_;
    Changes& changes_;
    Bitset always_visible_;
    Scratch<GridEntity> always_visible_entities_;
    std::vector<Worker> workers_;
    Scratch<const Chunk*> wanted_chunks_;
    /// By chunk index.
    std::vector<Digest> digests_;
    Bitset large_slots_;
};

} // namespace lpl
