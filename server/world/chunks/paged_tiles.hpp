#pragma once

#include "core/function_ref.hpp"
#include "world/chunks/chunk.hpp"

#include <atomic>
#include <set>
#include <vector>

namespace lpl {

/// What queries know of paging: the tiles whose static boxes are out of memory, and which tiles have been
/// looked into. A tile is named like a chunk of 128 m.
class PagedTiles {
public:
    static constexpr int tile_shift = LPL_FIXED_BITS + 7;
    /// No static box in a page reaches further out of its tile.
    static constexpr int64_t overhang = metres(8);
    /// A query that is more tiles across than this requests none, since it could bring the whole world into
    /// memory.
    static constexpr int64_t widest_request = 8;

    /// A tile is sealed while its page may hold static boxes. No ray or sweep passes through a sealed tile.
    void set_sealed(ChunkCoord tile, bool sealed);
    void unseal_all() { sealed_.clear(); }
    [[nodiscard]] size_t sealed_count() const { return sealed_.size(); }
    /// Visits the sealed tiles whose boxes may meet the region, by x and then z, each with the space that its
    /// boxes may fill.
    void for_each_sealed(const Box& region, FunctionRef<void(ChunkCoord, const Box&)> visit) const;
    [[nodiscard]] bool any_sealed(const Box& region) const;

    /// Until this is called, requests are ignored.
    void accept_requests();
    /// Asks for the tiles under the region to be in memory. A request is safe from any worker, and is no part
    /// of the state. Of very many requests some are lost, and not the same ones twice.
    void request(const Box& region) const {
        if (!requests_.empty()) {
            note_request(region);
        }
    }
    /// Visits the tiles that were requested since the last call. No query may be running.
    void take_requests(FunctionRef<void(ChunkCoord)> visit);

private:
    void note_request(const Box& region) const;

    std::set<std::pair<int32_t, int32_t>> sealed_;
    /// A hash table without chains. Of two tiles in one place the one with the higher hash stays, so the
    /// order of the workers does not show.
    mutable std::vector<std::atomic<uint64_t>> requests_;
    uint64_t round_ = 0;
};

} // namespace lpl
