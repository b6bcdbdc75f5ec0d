#pragma once

#include "level/level.hpp"

#include <list>
#include <unordered_map>

namespace lpl {

/// The encodings of tiles, made once for all clients. They are kept by hash, so a change of level costs only
/// the tiles that changed. The least recently used give way.
class TileCache {
public:
    /// How many triangles and height samples are encoded in a second at most, which takes a few per cent of a
    /// core. So no client can make the server spend more, whatever it asks for.
    static constexpr int64_t work_per_second = 500'000;

    explicit TileCache(size_t max_bytes) : max_bytes_(max_bytes) {}

    /// Encodes the tiles that would hold up a tick, largest first, for as long as they fit.
    void prepare(const Level& level);
    /// Call it once a tick.
    void allow_work(uint32_t tick_rate);
    /// Empty if the tile must wait for a later tick. The bytes last until the next call.
    [[nodiscard]] ByteView find(const lpl_tile& tile);

    /// At most the limit, or else one tile's.
    [[nodiscard]] size_t memory_bytes() const { return bytes_; }
    [[nodiscard]] uint64_t encoded_count() const { return encoded_count_; }

private:
    struct Entry {
        uint64_t hash;
        Bytes bytes;
    };

    void encode(const lpl_tile& tile);

    size_t max_bytes_;
    size_t bytes_ = 0;
    /// A tile is encoded whole, and the ticks after it pay off what that overdraws.
    int64_t credit_ = 0;
    uint64_t encoded_count_ = 0;
    /// The most recently used is first.
    std::list<Entry> entries_;
    std::unordered_map<uint64_t, std::list<Entry>::iterator> by_hash_;
};

} // namespace lpl
