#pragma once

#include "core/host/clock.hpp"
#include "level/level.hpp"
#include "sim/storage_hooks.hpp"
#include "store/records/records.hpp"
#include "store/settings.hpp"
#include "store/writing/background.hpp"
#include "store/writing/player_queue.hpp"
#include "store/writing/retention.hpp"
#include "world/serial/entity_bundle.hpp"

#include <deque>

namespace lpl {

/// All of a running world's traffic with its store, on one thread. No call but wait() waits for the disk.
///
/// What cannot be written is kept and tried again at the next sync. No tick is ever dropped, so the caller
/// bounds the backlog, by making no more ticks.
class StoreWriter {
public:
    struct Fetched {
        Page page;
        /// If set, the page has no bundle.
        std::optional<Error> error{};
    };

    struct Status {
        StorageCounters counters;
        bool journal_failing = false;
        /// Pages that are in memory only.
        size_t unwritten_pages = 0;
    };

    /// The store must end at `tick`, and be used by nobody else while this lives.
    StoreWriter(Store& store, const StorageSettings& settings, const RowConfiguration& configuration,
                uint32_t tick_rate, Tick tick, Tick checkpoint_tick, StoreLog log);

    /// For each final tick, in order.
    void add(const TickRecord& record);
    /// A checkpoint's pieces and then the checkpoint, of a tick that has been added. From any thread.
    void add(Record record);
    /// Has the ticks so far written.
    void sync();
    /// The page's tick must have been added.
    void fetch(const Page& page);
    /// Appends the pages whose fetches have ended.
    void take_fetched(std::deque<Fetched>& fetched);
    /// The answer comes through players().
    void fetch(PlayerId player, uint64_t serial);
    [[nodiscard]] PlayerQueue& players() { return players_; }

    /// Returns once all that was asked for has been tried, with the error if that has failed.
    [[nodiscard]] Result<> wait(std::optional<uint32_t> timeout_ms = std::nullopt);
    [[nodiscard]] Status status() const;

private:
    /// What has been handed over. The thread takes it under the lock, and then owns its own.
    struct Queue {
        JournalPart journal;
        /// A page with no bundle has come back in that tick.
        std::vector<Page> pages;
        /// With the tick that takes each.
        std::deque<std::pair<Tick, std::shared_ptr<const Level>>> levels;
        std::deque<Record> pieces;
        std::vector<Page> fetches;
        bool sync = false;
    };

    void work();
    void take_queue();
    void serve_fetch(const Page& page);
    /// False if any level is left unwritten.
    bool write_levels();
    void write_journal();
    void write_pieces();
    void prune();
    /// Counts a write, and logs a change between failing and not.
    bool note(const Result<>& written, std::optional<Error>& error, std::span<const Record> records);
    void publish();

    Store& store_;
    const StorageSettings settings_;
    const RowConfiguration configuration_;
    const uint32_t tick_rate_;
    StoreLog log_;

    PlayerQueue players_;
    mutable std::mutex mutex_;
    Queue handed_;
    size_t unannounced_bytes_ = 0;
    std::vector<Fetched> fetched_;
    Status published_;
    std::optional<Error> published_error_;

    // The thread's own.
    Queue own_;
    JournalPart taken_;
    Tick durable_tick_;
    StorageCounters counters_;
    std::optional<Error> journal_error_;
    std::optional<Error> checkpoint_error_;
    /// The latest small records of the journal, which will be merged into one.
    JournalPart open_;
    std::vector<RecordId> open_ids_;
    /// What is left to write of the first of the levels.
    std::deque<Record> level_records_;
    uint64_t checkpoint_bytes_ = 0;
    bool prune_due_ = true;
    std::deque<RecordId> expired_;

    Background thread_;
};

} // namespace lpl
