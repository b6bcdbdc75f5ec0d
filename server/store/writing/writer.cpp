#include "store/writing/writer.hpp"

#include "core/check.hpp"
#include "sim/scene_edits/level_change.hpp"
#include "store/records/archive.hpp"
#include "store/records/batch_writer.hpp"
#include "store/records/levels.hpp"
#include "store/records/player_records.hpp"
#include "store/writing/checkpoint_encoder.hpp"

namespace lpl {
namespace {

constexpr size_t erases_at_once = 256;
// A journal record of this size is not merged into a larger one. That would save little, and compressing a
// whole second of a crowd's inputs again would keep a core from the ticks.
constexpr size_t full_journal_bytes = size_t{512} << 10;

template <class Items>
void move_all(Items& from, Items& to) {
    std::ranges::move(from, std::back_inserter(to));
    from.clear();
}

} // namespace

StoreWriter::StoreWriter(Store& store, const StorageSettings& settings, const RowConfiguration& configuration,
                         uint32_t tick_rate, Tick tick, Tick checkpoint_tick, StoreLog log)
    : store_(store), settings_(settings), configuration_(configuration), tick_rate_(tick_rate),
      log_(std::move(log)), durable_tick_(tick),
      thread_(settings.threads ? Background::Kind::prompt : Background::Kind::none, "lpl-store",
              [this] { work(); }) {
    counters_.checkpoint_tick = checkpoint_tick;
    publish();
}

void StoreWriter::add(const TickRecord& record) {
    // A replay refuses a frame with more pages, and finds a page by the tick in which it left.
    LPL_ASSERT(record.frame->page_ins.size() <= Pages::most_in_a_tick);
    LPL_ASSERT(std::ranges::all_of(record.pages.out, [&](const Page& page) {
        return page.tick == record.tick && page.bundle != nullptr;
    }));
    players_.add(record.tick, record.players);
    const std::lock_guard lock(mutex_);
    handed_.journal.add(record.tick, *record.frame, record.hash);
    if (record.frame->level_change) {
        handed_.levels.emplace_back(record.tick, record.frame->level_change->level);
    }
    for (const Page& page : record.pages.in) {
        handed_.pages.push_back({page.tile, record.tick});
    }
    handed_.pages.insert(handed_.pages.end(), record.pages.out.begin(), record.pages.out.end());
}

void StoreWriter::add(Record record) {
    {
        const std::lock_guard lock(mutex_);
        const bool is_last = record.id.kind == RecordKind::checkpoint;
        unannounced_bytes_ += record.blob.size();
        handed_.pieces.push_back(std::move(record));
        if (!is_last && unannounced_bytes_ < BatchWriter::batch_bytes) {
            return;
        }
        unannounced_bytes_ = 0;
    }
    thread_.ask();
}

void StoreWriter::sync() {
    {
        const std::lock_guard lock(mutex_);
        handed_.sync = true;
    }
    thread_.ask();
}

void StoreWriter::fetch(const Page& page) {
    {
        const std::lock_guard lock(mutex_);
        handed_.fetches.push_back(page);
    }
    thread_.ask();
}

void StoreWriter::fetch(PlayerId player, uint64_t serial) {
    players_.ask(player, serial);
    thread_.ask();
}

void StoreWriter::take_fetched(std::deque<Fetched>& fetched) {
    const std::lock_guard lock(mutex_);
    std::ranges::move(fetched_, std::back_inserter(fetched));
    fetched_.clear();
}

Result<> StoreWriter::wait(std::optional<uint32_t> timeout_ms) {
    sync();
    if (!thread_.wait(timeout_ms)) {
        return fail("the disk does not answer");
    }
    const std::lock_guard lock(mutex_);
    return published_error_ ? std::unexpected(*published_error_) : Result<>();
}

StoreWriter::Status StoreWriter::status() const {
    const std::lock_guard lock(mutex_);
    Status status = published_;
    status.unwritten_pages += handed_.pages.size();
    status.counters.backlog_bytes += handed_.journal.content.size();
    return status;
}

void StoreWriter::publish() {
    counters_.durable_tick = durable_tick_;
    counters_.failing = journal_error_ || checkpoint_error_;
    counters_.backlog_bytes = own_.journal.content.size();
    const std::lock_guard lock(mutex_);
    published_ = {counters_, journal_error_.has_value(), own_.pages.size()};
    published_error_ = journal_error_ ? journal_error_ : checkpoint_error_;
}

void StoreWriter::take_queue() {
    taken_.clear();
    {
        const std::lock_guard lock(mutex_);
        std::swap(taken_, handed_.journal);
        move_all(handed_.pages, own_.pages);
        move_all(handed_.levels, own_.levels);
        move_all(handed_.pieces, own_.pieces);
        move_all(handed_.fetches, own_.fetches);
        own_.sync |= std::exchange(handed_.sync, false);
        // The next publish() may be on the far side of a write that does not end.
        published_.counters.backlog_bytes += taken_.content.size();
        published_.unwritten_pages = own_.pages.size();
    }
    if (taken_.count != 0) {
        own_.journal.add(taken_);
    }
}

// A little of one thing at a time, so that a page or the journal never waits behind a whole checkpoint.
void StoreWriter::work() {
    if (settings_.is_stuck && settings_.is_stuck()) {
        return;
    }
    for (bool more = true; more;) {
        take_queue();
        players_.serve(store_);
        for (const Page& page : std::exchange(own_.fetches, {})) {
            serve_fetch(page);
        }
        // After a failure, only a sync tries again.
        const bool syncs = std::exchange(own_.sync, false);
        // A checkpoint needs the pages, the players and the levels of the ticks before it.
        if ((syncs || (!own_.pieces.empty() && !journal_error_)) && write_levels()) {
            write_journal();
        }
        if (!own_.pieces.empty() && own_.pages.empty() && players_.unwritten().empty() &&
            own_.levels.empty() && (syncs || !checkpoint_error_)) {
            write_pieces();
        } else if (prune_due_) {
            prune();
        }
        publish();
        more = own_.sync || prune_due_ || (!own_.pieces.empty() && !checkpoint_error_ && !journal_error_);
    }
}

void StoreWriter::serve_fetch(const Page& page) {
    Fetched fetched{page};
    const auto unwritten = std::ranges::find_if(
        own_.pages, [&](const Page& each) { return each.tile == page.tile && each.tick == page.tick; });
    if (unwritten != own_.pages.end()) {
        fetched.page = *unwritten;
    } else if (auto bundle = read_page(store_, page, configuration_)) {
        fetched.page.bundle = std::move(*bundle);
    } else {
        fetched.error = bundle.error();
    }
    const std::lock_guard lock(mutex_);
    fetched_.push_back(std::move(fetched));
}

bool StoreWriter::note(const Result<>& written, std::optional<Error>& error,
                       std::span<const Record> records) {
    const bool was_failing = journal_error_ || checkpoint_error_;
    error = written ? std::nullopt : std::optional(written.error());
    if (!written && !was_failing) {
        log_.warning(fmt::format("{}; the world runs on unsaved from tick {}, and saving is tried again",
                                 error->message, durable_tick_ + 1));
    } else if (was_failing && !journal_error_ && !checkpoint_error_) {
        log_.info("saving works again");
    }
    counters_.write_errors += written ? 0 : 1;
    for (size_t index = 0; written && index < records.size(); ++index) {
        counters_.written_bytes += records[index].blob.size();
    }
    counters_.size_bytes = store_.size_bytes().value_or(counters_.size_bytes);
    return written.has_value();
}

bool StoreWriter::write_levels() {
    for (; !own_.levels.empty(); own_.levels.pop_front()) {
        const auto& [tick, level] = own_.levels.front();
        if (level_records_.empty()) {
            const Record use = level_use(tick, level->hash());
            if (!note(store_.write({&use, 1}, {}), journal_error_, {})) {
                return false;
            }
            // The world may be going back to a level that was about to be erased.
            std::erase_if(expired_, [](const RecordId& id) { return id.kind == RecordKind::level; });
            const Result<bool> is_there = has_level(store_, level->hash());
            if (!is_there) {
                return note(std::unexpected(is_there.error()), journal_error_, {});
            }
            level_records_ = *is_there ? std::deque<Record>() : to_records(*level);
        }
        for (; !level_records_.empty(); level_records_.pop_front()) {
            const std::span<const Record> next(&level_records_.front(), 1);
            if (!note(store_.write(next, {}), journal_error_, next)) {
                return false;
            }
            // So that a long level is not taken for a disk that is stuck.
            publish();
        }
    }
    return true;
}

void StoreWriter::write_journal() {
    std::vector<Record> records(players_.unwritten().begin(), players_.unwritten().end());
    records.reserve(records.size() + own_.pages.size() + 1);
    for (const Page& page : own_.pages) {
        records.push_back(to_record(page, configuration_.schema));
    }
    // A long backlog goes in parts, or each attempt on a full disk would compress all of it.
    const JournalPart part = own_.journal.front(BatchWriter::batch_bytes);
    if (open_.end() != part.first && part.count != 0) {
        open_.clear();
        open_ids_.clear();
    }
    // A record of a few frames compresses badly, so each second's are written again as one.
    const bool merges = part.count != 0 && (open_.count + part.count >= tick_rate_ ||
                                            open_.content.size() + part.content.size() >= full_journal_bytes);
    if (merges && open_.count != 0) {
        JournalPart whole = open_;
        whole.add(part);
        records.push_back(seal(whole.id(), whole.content));
    } else if (part.count != 0) {
        records.push_back(seal(part.id(), part.content));
    }
    if (records.empty()) {
        return;
    }
    if (!note(store_.write(records, merges ? open_ids_ : std::span<const RecordId>()), journal_error_,
              records)) {
        return;
    }
    ++counters_.syncs;
    own_.pages.clear();
    players_.note_written();
    if (part.count == 0) {
        return;
    }
    if (merges) {
        open_.clear();
        open_ids_.clear();
    } else {
        open_.add(part);
        open_ids_.push_back(part.id());
    }
    // No tick is durable before all earlier ones are.
    LPL_ASSERT(part.first <= durable_tick_ + 1);
    durable_tick_ = std::max(durable_tick_, part.end() - 1);
    own_.journal.remove_front(part);
    own_.sync = own_.journal.count != 0;
}

void StoreWriter::write_pieces() {
    std::vector<Record> records;
    size_t bytes = 0;
    const auto is_complete = [&] {
        return !records.empty() && records.back().id.kind == RecordKind::checkpoint;
    };
    for (; !own_.pieces.empty() && bytes < BatchWriter::batch_bytes && !is_complete();
         own_.pieces.pop_front()) {
        bytes += own_.pieces.front().blob.size();
        records.push_back(std::move(own_.pieces.front()));
    }
    if (!note(store_.write(records, {}), checkpoint_error_, records)) {
        own_.pieces.insert(own_.pieces.begin(), std::move_iterator(records.begin()),
                           std::move_iterator(records.end()));
        return;
    }
    checkpoint_bytes_ += bytes;
    if (const RecordId last = records.back().id; last.kind == RecordKind::checkpoint) {
        LPL_ASSERT(last.tick > counters_.checkpoint_tick);
        ++counters_.checkpoints;
        counters_.checkpoint_tick = last.tick;
        counters_.last_checkpoint_bytes = std::exchange(checkpoint_bytes_, 0);
        durable_tick_ = std::max(durable_tick_, last.tick);
        prune_due_ = true;
    }
}

void StoreWriter::prune() {
    const Retention retention{Tick{settings_.keep_minutes} * 60 * tick_rate_, settings_.max_bytes};
    Result<> done;
    if (expired_.empty()) {
        done = then(find_expired(store_, retention),
                    [&](const std::vector<RecordId>& ids) { expired_.assign(ids.begin(), ids.end()); });
    }
    if (done && expired_.empty()) {
        done = then(find_expired_players(store_),
                    [&](const std::vector<RecordId>& ids) { expired_.assign(ids.begin(), ids.end()); });
    }
    const auto end = expired_.begin() + static_cast<ptrdiff_t>(std::min(expired_.size(), erases_at_once));
    const std::vector<RecordId> some(expired_.begin(), end);
    if (!some.empty()) {
        done = then(store_.write({}, some), [&] { expired_.erase(expired_.begin(), end); });
    }
    counters_.write_errors += done ? 0 : 1;
    if (const bool was_failing = std::exchange(counters_.retention_failing, !done); !done && !was_failing) {
        log_.warning(
            fmt::format("old history cannot be erased, and that is tried again at each checkpoint: {}",
                        done.error().message));
    } else if (done && was_failing) {
        log_.info("old history is erased again");
    }
    prune_due_ = done ? !some.empty() : store_.damaged() && erase_back_to_damage(store_, retention);
    counters_.size_bytes = store_.size_bytes().value_or(counters_.size_bytes);
}

} // namespace lpl
