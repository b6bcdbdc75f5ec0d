#pragma once

#include <array>
#include <cstdint>

namespace lpl {

struct ReplicationSettings {
    static constexpr uint32_t view_radius_limit_m = 4096;
    static constexpr uint32_t view_margin_limit_percent = 100;
    static constexpr uint32_t max_visible_limit = 16'384;
    static constexpr uint32_t max_static_limit = 8192;
    static constexpr uint32_t max_always_visible_limit = 4096;

    /// From the avatar's centre to an entity's nearest point.
    uint32_t view_radius_m = 32;
    /// An entity stays in view until it is this much further away than the radius.
    uint32_t view_margin_percent = 5;
    /// Snapshots a second for each client. There is at most one a tick.
    uint32_t snapshot_rate = 20;
    /// Three budgets: for bodies that can move, for static boxes, and for what is always visible.
    uint32_t max_visible = 400;
    uint32_t max_static = 1024;
    uint32_t max_always_visible = 512;

    /// Clients get the level's tiles within this, or within the view radius if that is larger.
    uint32_t level_radius_m = 128;
    /// What one client, and what all together, are sent of the level at most, besides snapshots and messages.
    uint32_t level_bytes_per_second = 1024 * 1024;
    uint32_t level_total_bytes_per_second = 16 * 1024 * 1024;
    /// For encoded tiles.
    uint32_t level_cache_kib = 64 * 1024;
};

struct LevelStreamCounters {
    /// Totals since the start.
    uint64_t sent_bytes = 0;
    uint64_t encoded_tiles = 0;
    /// What the cache holds now.
    uint64_t cache_bytes = 0;
};

/// Totals since the start.
struct ReplicationCounters {
    uint64_t snapshots = 0;
    uint64_t bytes = 0;
    uint64_t entity_updates = 0;
    uint64_t crowded_snapshots = 0;   ///< More entities were in range than a budget holds.
    uint64_t truncated_snapshots = 0; ///< The client's bandwidth did not hold every change.
    /// Of `bytes`: what entities' records took, and of that the share of each of
    /// Replicator::component_names().
    uint64_t record_bits = 0;
    std::array<uint64_t, 96> component_bits{};
};

} // namespace lpl
