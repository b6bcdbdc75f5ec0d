#include "world/chunks/paged_tiles.hpp"

#include "core/maths/random.hpp"

namespace lpl {
namespace {

constexpr size_t request_places = 4096;

// A request is a tile's x and z, each with a bias that makes it positive, under the top bits of its hash.
constexpr int coord_bits = 20;
constexpr int64_t coord_bias = int64_t{1} << (coord_bits - 1);
constexpr uint64_t coord_mask = (uint64_t{1} << coord_bits) - 1;
static_assert(2 * limits::edge >> PagedTiles::tile_shift < coord_bias);

int32_t tile_index(int64_t coordinate) {
    return static_cast<int32_t>(
        std::clamp(coordinate >> PagedTiles::tile_shift, 1 - coord_bias, coord_bias - 1));
}

} // namespace

void PagedTiles::set_sealed(ChunkCoord tile, bool sealed) {
    if (sealed) {
        sealed_.emplace(tile.x, tile.z);
    } else {
        sealed_.erase({tile.x, tile.z});
    }
}

void PagedTiles::for_each_sealed(const Box& region, FunctionRef<void(ChunkCoord, const Box&)> visit) const {
    if (sealed_.empty()) [[likely]] {
        return;
    }
    constexpr int64_t side = int64_t{1} << tile_shift;
    const Box wide = region.grown(overhang);
    for (int32_t x = tile_index(wide.min.x); x <= tile_index(wide.max.x); ++x) {
        const auto end = sealed_.upper_bound({x, tile_index(wide.max.z)});
        for (auto tile = sealed_.lower_bound({x, tile_index(wide.min.z)}); tile != end; ++tile) {
            const ChunkCoord coord{x, tile->second};
            const WideVec3 corner = origin_of(coord, tile_shift);
            visit(coord,
                  Box{corner + WideVec3{0, limits::bottom, 0}, corner + WideVec3{side, limits::top, side}}
                      .grown(overhang));
        }
    }
}

bool PagedTiles::any_sealed(const Box& region) const {
    bool found = false;
    for_each_sealed(region, [&](ChunkCoord, const Box&) { found = true; });
    return found;
}

void PagedTiles::accept_requests() {
    requests_ = std::vector<std::atomic<uint64_t>>(request_places);
}

void PagedTiles::note_request(const Box& region) const {
    const ChunkCoord first{tile_index(region.min.x), tile_index(region.min.z)};
    const ChunkCoord last{tile_index(region.max.x), tile_index(region.max.z)};
    if (std::max(last.x - first.x, last.z - first.z) >= widest_request) {
        return;
    }
    for (int32_t z = first.z; z <= last.z; ++z) {
        for (int32_t x = first.x; x <= last.x; ++x) {
            const uint64_t key =
                static_cast<uint64_t>(x + coord_bias) << coord_bits | static_cast<uint64_t>(z + coord_bias);
            const uint64_t hash = mix64(key + (round_ << 2 * coord_bits));
            const uint64_t entry = hash >> 2 * coord_bits << 2 * coord_bits | key;
            std::atomic<uint64_t>& place = requests_[hash % request_places];
            uint64_t known = place.load(std::memory_order_relaxed);
            while (known < entry && !place.compare_exchange_weak(known, entry, std::memory_order_relaxed)) {
            }
        }
    }
}

void PagedTiles::take_requests(FunctionRef<void(ChunkCoord)> visit) {
    ++round_;
    const auto part = [](uint64_t bits) {
        return static_cast<int32_t>(static_cast<int64_t>(bits & coord_mask) - coord_bias);
    };
    for (std::atomic<uint64_t>& place : requests_) {
        if (const uint64_t entry = place.load(std::memory_order_relaxed); entry != 0) {
            place.store(0, std::memory_order_relaxed);
            visit({part(entry >> coord_bits), part(entry)});
        }
    }
}

} // namespace lpl
