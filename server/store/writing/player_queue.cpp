#include "store/writing/player_queue.hpp"

#include "core/check.hpp"
#include "sim/state/saved_state.hpp"
#include "store/records/player_records.hpp"

namespace lpl {

void PlayerQueue::add(Tick tick, std::span<const OfflinePlayer> moves) {
    if (moves.empty()) {
        return;
    }
    const std::lock_guard lock(mutex_);
    for (const OfflinePlayer& move : moves) {
        moves_.emplace_back(tick, move);
    }
    backlog_ += moves.size();
}

void PlayerQueue::ask(PlayerId player, uint64_t serial) {
    const std::lock_guard lock(mutex_);
    asked_.push_back({{player}, serial});
}

std::vector<PlayerQueue::Fetch> PlayerQueue::take_answers() {
    const std::lock_guard lock(mutex_);
    return std::exchange(answered_, {});
}

size_t PlayerQueue::backlog() const {
    const std::lock_guard lock(mutex_);
    return backlog_;
}

void PlayerQueue::serve(Store& store) {
    std::vector<std::pair<Tick, OfflinePlayer>> moves;
    std::vector<Fetch> fetches;
    {
        const std::lock_guard lock(mutex_);
        moves.swap(moves_);
        fetches.swap(asked_);
    }
    for (const auto& [tick, move] : moves) {
        latest_[move.id] = unwritten_.size();
        add_player_records(tick, move, unwritten_);
    }
    for (Fetch& fetch : fetches) {
        answer(store, fetch);
        const std::lock_guard lock(mutex_);
        answered_.push_back(std::move(fetch));
    }
}

void PlayerQueue::answer(Store& store, Fetch& fetch) const {
    using State = PlayerLookup::State;
    const auto take = [&](Result<OfflinePlayer> player) {
        fetch.state = player ? State::found : State::damaged;
        if (player) {
            fetch.player = std::move(*player);
        } else {
            fetch.error = player.error();
        }
    };
    fetch.state = State::none;
    if (const auto latest = latest_.find(fetch.player.id); latest != latest_.end()) {
        if (const Record& record = unwritten_[latest->second]; !record.blob.empty()) {
            take(to_player(record));
        }
    } else if (const auto id = find_player(store, fetch.player.id, tick_limit); !id) {
        fetch.state = State::failed;
        fetch.error = id.error();
    } else if (const std::optional<RecordId>& holding = *id) {
        take(read_player(store, *holding));
    }
}

void PlayerQueue::note_written() {
    const std::lock_guard lock(mutex_);
    // Each move is two records.
    LPL_ASSERT(unwritten_.size() % 2 == 0 && unwritten_.size() / 2 <= backlog_);
    backlog_ -= unwritten_.size() / 2;
    unwritten_.clear();
    latest_.clear();
}

} // namespace lpl
