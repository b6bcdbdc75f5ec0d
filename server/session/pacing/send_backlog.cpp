#include "session/pacing/send_backlog.hpp"

#include "core/check.hpp"

#include <algorithm>
#include <vector>

namespace lpl {
namespace {

size_t backlog_cost(ByteView bytes) {
    constexpr size_t overhead_bytes = 64;
    return bytes.size() + overhead_bytes;
}

} // namespace

void SendBacklog::add(std::span<const PlayerId> players, ByteView bytes, uint64_t now_ns) {
    if (players.empty()) {
        return;
    }
    const uint64_t number = next_numbers_.at(players.size() == 1 ? 0 : 1)++;
    messages_.emplace(number, Message{Bytes(bytes.begin(), bytes.end()), players.size()});
    bytes_ += backlog_cost(bytes);
    for (const PlayerId player : players) {
        Queue& queue = queues_[player];
        // A player who was named twice would get the message twice.
        LPL_ASSERT(queue.runs.empty() || queue.runs.back().end != number + 1);
        queue.judged_ns = queue.runs.empty() ? now_ns : queue.judged_ns;
        queue.bytes += backlog_cost(bytes);
        if (!queue.runs.empty() && queue.runs.back().end == number) {
            ++queue.runs.back().end;
        } else {
            queue.runs.push_back({number, number + 1});
            bytes_ += sizeof(Run);
        }
    }
}

void SendBacklog::pop(Queue& queue) {
    Run& run = queue.runs.front();
    const auto found = messages_.find(run.first++);
    LPL_CHECK(found != messages_.end());
    const size_t cost = backlog_cost(found->second.bytes);
    LPL_ASSERT(queue.bytes >= cost && bytes_ >= cost);
    queue.bytes -= cost;
    if (--found->second.readers == 0) {
        bytes_ -= cost;
        messages_.erase(found);
    }
    if (run.first == run.end) {
        bytes_ -= sizeof(Run);
        queue.runs.pop_front();
    }
}

void SendBacklog::drain(FunctionRef<bool(PlayerId, ByteView)> take) {
    for (auto next = queues_.begin(); next != queues_.end();) {
        Queue& queue = next->second;
        while (!queue.runs.empty() && take(next->first, messages_.at(queue.runs.front().first).bytes)) {
            pop(queue);
        }
        LPL_ASSERT(queue.runs.empty() == (queue.bytes == 0));
        next = queue.runs.empty() ? queues_.erase(next) : std::next(next);
    }
    LPL_CHECK(!queues_.empty() || (bytes_ == 0 && messages_.empty()));
}

void SendBacklog::forget(PlayerId player) {
    if (const auto found = queues_.find(player); found != queues_.end()) {
        while (!found->second.runs.empty()) {
            pop(found->second);
        }
        queues_.erase(found);
    }
}

void SendBacklog::evict(uint64_t now_ns, size_t limit_bytes, FunctionRef<void(PlayerId)> too_slow) {
    std::vector<PlayerId> evicted;
    for (auto& [player, queue] : queues_) {
        if (now_ns - queue.judged_ns >= period_ns) {
            queue.stalled_periods = queue.bytes < queue.judged_bytes ? 0 : queue.stalled_periods + 1;
            queue.judged_bytes = queue.bytes;
            queue.judged_ns = now_ns;
        }
        if (queue.stalled_periods == most_stalled_periods) {
            evicted.push_back(player);
        }
    }
    for (const PlayerId player : evicted) {
        forget(player);
    }
    while (bytes_ > limit_bytes) {
        const auto longest =
            std::ranges::max_element(queues_, {}, [](const auto& entry) { return entry.second.bytes; });
        evicted.push_back(longest->first);
        forget(evicted.back());
    }
    for (const PlayerId player : evicted) {
        too_slow(player);
    }
}

} // namespace lpl
