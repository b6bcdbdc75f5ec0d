#pragma once

#include "core/ids.hpp"

#include <functional>
#include <string>

namespace lpl {

struct StorageSettings {
    /// Empty for a world that is not kept.
    std::string folder;
    uint32_t sync_ms = 250;
    uint32_t checkpoint_seconds = 60;
    /// The journal gets a state hash once in this many ticks. 0 means once a second, where that is cheap.
    uint32_t hash_ticks = 0;
    uint32_t keep_minutes = 60;
    uint64_t max_bytes = uint64_t{4096} << 20;
    uint64_t max_backlog_bytes = uint64_t{64} << 20;

    bool paging = true;
    uint32_t page_after_seconds = 15;
    uint32_t prefetch_m = 128;
    /// Pages that cannot be read at the start are given up, and their tiles run without them.
    bool accept_loss = false;
    /// Parts of the game's state whose values a start may lose, as parse_state_names() reads them.
    std::string drop{};
    /// False does the disk's work within the tick, so that a run in virtual time can be repeated.
    bool threads = true;
    /// For such a run, which cannot sit in a write that does not end. While this gives true, the disk's work
    /// is put off until a later sync. It may be empty.
    std::function<bool()> is_stuck{};
};

/// Totals since the start, but for the first eight.
struct StorageCounters {
    /// The world can be recovered up to here.
    Tick durable_tick = 0;
    Tick checkpoint_tick = 0;
    /// The latest attempt to write the journal, or a checkpoint, has failed or does not end.
    bool failing = false;
    /// The latest attempt to erase what has expired has failed.
    bool retention_failing = false;
    /// A checkpoint is being copied or written.
    bool checkpointing = false;
    uint64_t size_bytes = 0;
    uint64_t backlog_bytes = 0;
    uint64_t last_checkpoint_bytes = 0;

    uint64_t checkpoints = 0;
    uint64_t syncs = 0;
    uint64_t written_bytes = 0;
    uint64_t write_errors = 0;
    uint64_t pages_out = 0;
    uint64_t pages_in = 0;
    uint64_t page_errors = 0;
    /// Times that a page was wanted and the world had no room for it.
    uint64_t pages_refused = 0;
    /// Ticks in which an avatar or anchor was near enough to a page that had not come.
    uint64_t waiting_ticks = 0;
    /// Fetches of an offline player that failed.
    uint64_t player_errors = 0;
    /// Offline players can leave memory now.
    bool takes_players = false;
};

} // namespace lpl
