#include "replication/level_streaming/tile_cache.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {
namespace {

// What the list and the map take for one entry.
constexpr size_t cache_entry_bytes = 128;
// About a millisecond.
constexpr int64_t slow_tile_work = 8192;

int64_t work_to_encode(const lpl_tile& tile) {
    constexpr int64_t least_work = 16;
    int64_t work = least_work + tile.triangle_count;
    for (const lpl_patch& patch : std::span(lpl_tile_patches(&tile), tile.patch_count)) {
        // A sample takes a small share of a triangle's time.
        work += int64_t{patch.columns} * patch.rows / 8;
    }
    return work;
}

} // namespace

void TileCache::prepare(const Level& level) {
    std::vector<const lpl_tile*> slow;
    std::ranges::copy_if(level.tiles(), std::back_inserter(slow),
                         [](const lpl_tile* tile) { return work_to_encode(*tile) >= slow_tile_work; });
    std::ranges::sort(slow, std::greater{}, [](const lpl_tile* tile) { return work_to_encode(*tile); });
    for (const lpl_tile* tile : slow) {
        // An encoding is nearly always shorter than the tile is in memory.
        if (!by_hash_.contains(tile->hash) && bytes_ + tile->memory_bytes <= max_bytes_) {
            encode(*tile);
        }
    }
}

void TileCache::allow_work(uint32_t tick_rate) {
    const int64_t share = work_per_second / tick_rate;
    credit_ = std::min(credit_ + share, share);
}

ByteView TileCache::find(const lpl_tile& tile) {
    if (const auto found = by_hash_.find(tile.hash); found != by_hash_.end()) {
        entries_.splice(entries_.begin(), entries_, found->second);
    } else if (credit_ > 0) {
        credit_ -= work_to_encode(tile);
        encode(tile);
    } else {
        return {};
    }
    LPL_CHECK(entries_.front().hash == tile.hash && !entries_.front().bytes.empty());
    return entries_.front().bytes;
}

void TileCache::encode(const lpl_tile& tile) {
    Bytes bytes;
    append_tile(tile, bytes);
    bytes.shrink_to_fit();
    bytes_ += bytes.size() + cache_entry_bytes;
    while (bytes_ > max_bytes_ && !entries_.empty()) {
        bytes_ -= entries_.back().bytes.size() + cache_entry_bytes;
        by_hash_.erase(entries_.back().hash);
        entries_.pop_back();
    }
    entries_.push_front({tile.hash, std::move(bytes)});
    by_hash_.emplace(tile.hash, entries_.begin());
    LPL_ASSERT(by_hash_.size() == entries_.size());
    LPL_ASSERT(bytes_ <= max_bytes_ || entries_.size() == 1);
    ++encoded_count_;
}

} // namespace lpl
