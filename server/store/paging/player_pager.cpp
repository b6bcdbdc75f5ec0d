#include "store/paging/player_pager.hpp"

#include "core/check.hpp"
#include "sim/simulation.hpp"
#include "store/records/player_records.hpp"

namespace lpl {
namespace {

using LookupState = PlayerLookup::State;

constexpr size_t most_player_fetches = 4096;
constexpr size_t most_unwritten_players = 16'384;
// How many players a tick moves out while memory is over its limit, and how many otherwise. Under rollback
// each move has a section copied.
constexpr size_t most_outs_over_limit = 256;
constexpr size_t most_idle_outs = 16;
// How long an answer is kept. After that, a record that could not be read is tried again.
constexpr Tick answer_seconds = 5;

bool lists_player(const std::vector<PlayerId>& players, PlayerId player) {
    return std::ranges::find(players, player) != players.end();
}

} // namespace

PlayerPager::PlayerPager(const Simulation& simulation, StoreWriter& writer, const StorageSettings& settings,
                         StoreLog log, bool store_has_players)
    : simulation_(simulation), writer_(writer), log_(std::move(log)),
      tick_rate_(simulation.settings().world.tick_rate_hz),
      idle_ticks_(Tick{settings.page_after_seconds} * tick_rate_), final_tick_(simulation.tick()),
      store_has_players_(store_has_players) {}

PlayerLookup PlayerPager::look_up(PlayerId player) {
    const OfflinePlayers& offline = simulation_.offline_players();
    if (unsettled_.contains(player)) {
        return {LookupState::waiting};
    }
    if (!store_has_players_ || offline.find(player) != nullptr ||
        simulation_.players().find(player) != nullptr) {
        return {};
    }
    if (!requests_.contains(player) && on_their_way_ < most_player_fetches) {
        requests_[player].fetch.serial = ++serial_;
        ++on_their_way_;
        writer_.fetch(player, serial_);
    }
    take_answers();
    const auto request = requests_.find(player);
    if (request == requests_.end()) {
        return {LookupState::waiting};
    }
    const PlayerQueue::Fetch& fetch = request->second.fetch;
    const bool has_error = fetch.state == LookupState::damaged || fetch.state == LookupState::failed;
    return {fetch.state, fetch.state == LookupState::found ? &fetch.player : nullptr,
            has_error ? &fetch.error : nullptr};
}

void PlayerPager::take_answers() {
    if (on_their_way_ == 0) {
        return;
    }
    for (PlayerQueue::Fetch& fetch : writer_.players().take_answers()) {
        LPL_ASSERT(on_their_way_ != 0 && fetch.state != LookupState::waiting);
        --on_their_way_;
        const PlayerId player = fetch.player.id;
        const auto request = requests_.find(player);
        if (request == requests_.end() || request->second.fetch.serial != fetch.serial) {
            continue;
        }
        if (fetch.state == LookupState::damaged || fetch.state == LookupState::failed) {
            ++errors_;
            log_.warning(fmt::format(
                "player {} cannot join, and their record is kept: {} (if it stays so, {})",
                static_cast<uint64_t>(player), fetch.error.message, unreadable_player_remedy(player)));
        }
        request->second = {std::move(fetch), simulation_.tick()};
    }
}

void PlayerPager::bring_in(PlayerId player, Frame& frame) {
    const auto request = requests_.extract(player);
    const LookupState state = request ? request.mapped().fetch.state : LookupState::none;
    if (state == LookupState::found || state == LookupState::damaged) {
        frame.player_ins.push_back(std::move(request.mapped().fetch.player));
    }
}

void PlayerPager::add_to_frame(Frame& frame) {
    const Tick now = simulation_.tick();
    std::erase_if(frame.deleted_players, [&](PlayerId player) { return !look_up(player).allows_deletion(); });
    std::erase_if(frame.joins, [&](PlayerId player) {
        return !lists_player(frame.deleted_players, player) && !look_up(player).allows_join();
    });
    for (const std::vector<PlayerId>* players : {&frame.deleted_players, &frame.joins}) {
        for (const PlayerId player : *players) {
            bring_in(player, frame);
        }
    }
    choose_outs(frame);
    store_has_players_ |= !frame.player_outs.empty();
    for (const std::vector<PlayerId>* players : {&frame.deleted_players, &frame.player_outs}) {
        for (const PlayerId player : *players) {
            unsettled_[player] = now + 1;
            // What was fetched before is out of date.
            requests_.erase(player);
        }
    }
    take_answers();
    std::erase_if(requests_, [&](const auto& entry) {
        return entry.second.fetch.state != LookupState::waiting &&
               now - entry.second.answered >= answer_seconds * tick_rate_;
    });
}

void PlayerPager::choose_outs(Frame& frame) const {
    const auto& by_age = simulation_.offline_players().by_age();
    if (!can_write_ || by_age.empty() || writer_.players().backlog() >= most_unwritten_players) {
        return;
    }
    const size_t limit = simulation_.settings().max_absent_players.value_or(0);
    const size_t excess = std::min(by_age.size() - std::min(by_age.size(), limit), most_outs_over_limit);
    size_t count = 0;
    for (const auto& [since, player] : by_age) {
        // A tick that is not final could save another avatar when it is resimulated.
        if (since > final_tick_ ||
            (count >= excess && (count >= most_idle_outs || final_tick_ - since < idle_ticks_))) {
            break;
        }
        // A player has at most one record for a tick.
        if (!lists_player(frame.joins, player) && !lists_player(frame.deleted_players, player)) {
            frame.player_outs.push_back(player);
            ++count;
        }
    }
}

void PlayerPager::finalised(Tick tick) {
    LPL_CHECK(tick == final_tick_ + 1);
    final_tick_ = tick;
    std::erase_if(unsettled_, [&](const auto& entry) { return entry.second <= tick; });
}

void PlayerPager::count(StorageCounters& counters) const {
    counters.player_errors = errors_;
    counters.takes_players = can_write_;
}

} // namespace lpl
