#include "store/recorder.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "store/paging/pager.hpp"
#include "store/paging/player_pager.hpp"
#include "store/records/player_records.hpp"
#include "store/writing/checkpoint_encoder.hpp"

namespace lpl {
namespace {

// A row that is copied ahead costs about as much as stepping a row.
constexpr uint64_t awake_rows_per_copied_row = 24;
constexpr uint64_t least_rows_per_tick = 1024;
// While someone waits for the checkpoint. This many take half a millisecond. More are copied where the wait
// would otherwise be too long.
constexpr uint64_t hurried_rows_per_tick = 2048;
constexpr Tick longest_hurry_seconds = 10;
// While the world is paused, so that no tick is delayed.
constexpr uint64_t paused_rows_per_tick = 131'072;

// Hashing takes up to half as long as a step, and this many take some milliseconds.
constexpr uint64_t most_hashed_rows = 131'072;

// At a stop, clients wait this long for the disk. Then they go without the messages of unsaved ticks.
constexpr uint32_t flush_timeout_ms = 2000;
constexpr uint64_t stall_ns = 3 * ns_per_second;
constexpr size_t most_unwritten_pages = 256;

} // namespace

/// The recorder's state, kept out of the header. A checkpoint goes through each Stage in turn.
class Recorder::Parts {
public:
    Parts(Store& store, Simulation& simulation, const Rules& rules, StorageSettings settings,
          const Clock& clock, const StoreLog& log, std::unique_ptr<Capture> capture, Tick checkpoint_tick,
          bool has_players)
        : simulation_(simulation), settings_(std::move(settings)), clock_(clock), log_(log),
          tick_rate_(simulation.settings().world.tick_rate_hz), capture_(std::move(capture)),
          encoder_(simulation.world().schema(), rules),
          writer_(store, settings_, simulation.row_configuration(), tick_rate_, simulation.tick(),
                  checkpoint_tick, log),
          pager_(simulation, writer_, settings_, log),
          player_pager_(simulation, writer_, settings_, log, has_players), cut_tick_(checkpoint_tick),
          synced_tick_(simulation.tick()), synced_ns_(clock.now_ns()),
          encoding_(settings_.threads ? Background::Kind::humble : Background::Kind::none, "lpl-checkpoint",
                    [this] {
                        encoder_.encode(std::move(handed_cut_), handed_unix_seconds_,
                                        [&](Record record) { writer_.add(std::move(record)); });
                    }) {}

    StorageHooks hooks() {
        return {.add_to_frame =
                    [this](Frame& frame) {
                        pager_.add_to_frame(frame);
                        player_pager_.add_to_frame(frame);
                    },
                .stepped = [this](TickRecord& record) { stepped(record); },
                .finalised = [this](const TickRecord& record) { finalised(record); },
                .between_ticks = [this](Tick final_tick,
                                        bool paused) { return between_ticks(final_tick, paused); },
                .watch = [this](WideVec3 place) { pager_.want_around(place); },
                .is_full =
                    [this] { return writer_.status().counters.backlog_bytes >= settings_.max_backlog_bytes; },
                .look_up = [this](PlayerId player) { return player_pager_.look_up(player); }};
    }

    Tick save() { return wanted_tick_ = simulation_.tick(); }

    void give_up(std::vector<Page> pages) { pager_.give_up(std::move(pages)); }

    Result<> flush() { return writer_.wait(flush_timeout_ms); }

    Result<> finish() {
        // The next checkpoint builds on one that is on its way, even if that has to wait for the disk.
        if (stage_ == Stage::cut) {
            hand_over();
        }
        encoding_.wait();
        if (simulation_.tick() != cut_tick_) {
            if (stage_ != Stage::gathering) {
                capture_->begin();
            }
            cut();
            hand_over();
            encoding_.wait();
        }
        const Result<> written = writer_.wait();
        if (writer_.status().counters.checkpoint_tick == simulation_.tick()) {
            return {};
        }
        return written ? fail("the last checkpoint was not written") : written;
    }

    [[nodiscard]] StorageCounters counters() const {
        StorageCounters counters = writer_.status().counters;
        pager_.count(counters);
        player_pager_.count(counters);
        counters.failing |= stalled_;
        counters.checkpointing = stage_ != Stage::idle;
        counters.pages_in = pages_in_;
        counters.pages_out = pages_out_;
        return counters;
    }

private:
    enum class Stage : uint8_t {
        idle,
        gathering,
        cut, ///< The state is copied, and waits until its tick is final.
        writing,
    };

    /// Counts each chunk's rows up to the end of the partition `last`.
    [[nodiscard]] uint64_t rows_in_awake_chunks(Partition last) const {
        uint64_t rows = 0;
        for (const Chunk* chunk : simulation_.world().awake_chunks()) {
            rows += chunk->end(last);
        }
        return rows;
    }

    [[nodiscard]] bool is_hashed(Tick tick) const {
        return settings_.hash_ticks != 0
                   ? tick % settings_.hash_ticks == 0
                   : tick % tick_rate_ == 0 && rows_in_awake_chunks(Partition::dormant) <= most_hashed_rows;
    }

    void stepped(TickRecord& record) {
        if (is_hashed(record.tick)) {
            record.hash = simulation_.hash();
        }
        if (stage_ == Stage::cut && record.tick == cut_tick_) {
            cut();
        }
    }

    void finalised(const TickRecord& record) {
        writer_.add(record);
        player_pager_.finalised(record.tick);
        pages_in_ += record.pages.in.size();
        pages_out_ += record.pages.out.size();
    }

    Tick between_ticks(Tick final_tick, bool paused) {
        LPL_ASSERT(synced_tick_ <= final_tick && final_tick <= simulation_.tick());
        const StoreWriter::Status status = writer_.status();
        // A tick that a rollback could still change must not be on the disk.
        LPL_ASSERT(status.counters.durable_tick <= final_tick);
        watch_for_stall(status.counters);
        // A backlog is written before it is full, so that only a fault of the disk holds the world.
        const bool awaited = !status.journal_failing && synced_tick_ < final_tick &&
                             (paused || status.counters.backlog_bytes >= settings_.max_backlog_bytes / 2 ||
                              simulation_.effects().has_reliable(synced_tick_ + 1, final_tick));
        const bool has_work =
            std::min(synced_tick_, status.counters.durable_tick) < final_tick || status.counters.failing;
        if (awaited || (has_work && clock_.now_ns() - synced_ns_ >= settings_.sync_ms * ns_per_ms)) {
            synced_tick_ = final_tick;
            synced_ns_ = clock_.now_ns();
            writer_.sync();
        }
        advance_checkpoint(status, final_tick, paused);
        player_pager_.set_can_write(!status.counters.failing && !stalled_);
        if (!paused) {
            pager_.look(final_tick, !status.counters.failing && !stalled_ &&
                                        status.unwritten_pages < most_unwritten_pages);
        }
        return writer_.status().counters.durable_tick;
    }

    // The writer cannot say that it is stuck in a write.
    void watch_for_stall(const StorageCounters& now) {
        const uint64_t writes = now.syncs + now.write_errors + now.written_bytes;
        if (std::exchange(writes_seen_, writes) != writes || now.durable_tick >= synced_tick_ ||
            now.failing) {
            moved_ns_ = clock_.now_ns();
        }
        const bool stalled = clock_.now_ns() - moved_ns_ >= stall_ns;
        if (std::exchange(stalled_, stalled) == stalled) {
            return;
        }
        if (stalled) {
            log_.warning(fmt::format("the disk does not answer; the world runs on unsaved from tick {}",
                                     now.durable_tick + 1));
        } else {
            log_.info("the disk answers again");
        }
    }

    void advance_checkpoint(const StoreWriter::Status& status, Tick final_tick, bool paused) {
        const Tick now = simulation_.tick();
        const Tick interval = Tick{settings_.checkpoint_seconds} * tick_rate_;
        const bool hurried = wanted_tick_ > cut_tick_;
        if (stage_ == Stage::writing && status.counters.checkpoint_tick == cut_tick_) {
            stage_ = Stage::idle;
        } else if (stage_ == Stage::idle && now > cut_tick_ && (hurried || now - cut_tick_ >= interval)) {
            capture_->begin();
            stage_ = Stage::gathering;
        } else if (stage_ == Stage::gathering) {
            const uint64_t awake = rows_in_awake_chunks(Partition::active);
            const Tick allowed =
                std::min(interval / 2 + 1, hurried ? longest_hurry_seconds * tick_rate_ : interval);
            const uint64_t rows =
                std::max({paused    ? paused_rows_per_tick
                          : hurried ? hurried_rows_per_tick
                                    : least_rows_per_tick,
                          awake / awake_rows_per_copied_row, capture_->rows_at_begin() / allowed});
            // A tick that has been hashed has had its share of the work.
            const bool rests = is_hashed(now) && settings_.hash_ticks != 1 && !paused;
            if (capture_->gather(rests ? 0 : rows) && !rests) {
                cut();
            }
        }
        if (stage_ == Stage::cut && cut_tick_ <= final_tick) {
            hand_over();
        }
    }

    void cut() {
        LPL_ASSERT(simulation_.tick() >= cut_tick_);
        capture_->cut();
        cut_tick_ = simulation_.tick();
        stage_ = Stage::cut;
    }

    void hand_over() {
        LPL_CHECK(stage_ == Stage::cut);
        handed_cut_ = capture_->take();
        LPL_ASSERT(handed_cut_.tick == cut_tick_);
        handed_unix_seconds_ = clock_.unix_seconds();
        stage_ = Stage::writing;
        encoding_.ask();
    }

    Simulation& simulation_;
    const StorageSettings settings_;
    const Clock& clock_;
    StoreLog log_;
    uint32_t tick_rate_;
    std::unique_ptr<Capture> capture_;
    CheckpointEncoder encoder_;
    StoreWriter writer_;
    Pager pager_;
    PlayerPager player_pager_;

    Stage stage_ = Stage::idle;
    /// The tick of the latest checkpoint, which may not be written yet.
    Tick cut_tick_;
    Tick wanted_tick_ = 0;
    Tick synced_tick_;
    uint64_t synced_ns_;
    uint64_t moved_ns_ = synced_ns_;
    uint64_t writes_seen_ = 0;
    bool stalled_ = false;
    uint64_t pages_in_ = 0;
    uint64_t pages_out_ = 0;

    /// These two are the encoding thread's from hand_over() until it has taken them.
    Cut handed_cut_;
    uint64_t handed_unix_seconds_ = 0;
    Background encoding_;
};

Result<std::unique_ptr<Recorder>> Recorder::start(Store& store, Simulation& simulation, const Rules& rules,
                                                  const StorageSettings& settings, const Clock& clock,
                                                  const StoreLog& log) {
    const auto newest = store.list({.kind = RecordKind::checkpoint, .limit = 1, .newest_first = true});
    if (!newest || newest->empty()) {
        return newest ? fail("the store has no checkpoint") : std::unexpected(newest.error());
    }
    return then(Capture::create(simulation), [&](std::unique_ptr<Capture> capture) {
        std::vector<Page> lost =
            settings.accept_loss ? Pager::find_unreadable(store, simulation, log) : std::vector<Page>();
        auto parts =
            std::make_unique<Parts>(store, simulation, rules, settings, clock, log, std::move(capture),
                                    newest->front().id.tick, may_have_players(store));
        parts->give_up(std::move(lost));
        return std::unique_ptr<Recorder>(new Recorder(std::move(parts)));
    });
}

Recorder::Recorder(std::unique_ptr<Parts> parts) : parts_(std::move(parts)) {}

Recorder::~Recorder() = default;

StorageHooks Recorder::hooks() {
    StorageHooks all = parts_->hooks();
    // finish() reports a failure.
    all.flush = [this] { (void)flush(); };
    return all;
}

Tick Recorder::save() {
    return parts_->save();
}

Result<> Recorder::flush() {
    return parts_->flush();
}

Result<> Recorder::finish() {
    return parts_->finish();
}

StorageCounters Recorder::counters() const {
    return parts_->counters();
}

} // namespace lpl
