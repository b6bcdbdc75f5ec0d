#pragma once

#include "replication/level_streaming/download_rate.hpp"
#include "replication/level_streaming/tile_cache.hpp"
#include "replication/settings.hpp"
#include "session/sessions.hpp"

namespace lpl {

/// Sends clients the lists of regions and the tiles that they ask for. See proto/messages/level_stream.h.
///
/// These go in datagrams of their own, after a tick's snapshots and messages and under a budget of their own.
/// All that is kept for a client is its rate, and what it was sent too lately to have confirmed.
class LevelStreamer {
public:
    LevelStreamer(const ReplicationSettings& settings, uint32_t tick_rate, std::shared_ptr<const Level> level,
                  Sessions& sessions);

    /// Call it before each tick's snapshots, so that none of them reaches a client before the news of the
    /// level that it was made in.
    void follow(const std::shared_ptr<const Level>& level);
    /// Call it once a tick, after Sessions::flush().
    void send(uint64_t now_ns);

    [[nodiscard]] LevelStreamCounters counters() const;

private:
    /// In Sent::piece, marks a region's list.
    static constexpr uint32_t region_list = UINT32_MAX;

    /// A piece of a tile, or a region's list.
    struct Sent {
        int32_t x;
        int32_t z;
        uint32_t piece;
        uint64_t sent_ns;
    };

    struct Download {
        /// The serial of the session that the rest belongs to.
        uint64_t serial;
        DownloadRate rate;
        uint64_t level_hash = 0;
        /// Oldest first.
        std::vector<Sent> in_flight{};
    };

    class Batch;

    void announce();
    void serve(Session& session, uint64_t now_ns);
    /// False once the client may be sent no more in this tick.
    [[nodiscard]] bool send_region(const lpl_want& want, Batch& batch) const;
    [[nodiscard]] bool send_tile(const lpl_want& want, Batch& batch);

    ReplicationSettings settings_;
    uint32_t tick_rate_;
    std::shared_ptr<const Level> level_;
    Sessions& sessions_;
    TileCache cache_;
    /// By slot.
    std::vector<std::unique_ptr<Download>> downloads_;
    /// What all clients together may still be sent in this tick.
    int64_t credit_bytes_ = 0;
    /// A tick starts after the client at which the last one ran out of bytes.
    uint32_t last_served_ = 0;
    uint64_t sent_bytes_ = 0;
};

} // namespace lpl
