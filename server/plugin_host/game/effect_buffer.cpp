#include "plugin_host/game/effect_buffer.hpp"

#include "core/check.hpp"
#include "world/hash.hpp"

#include <lpl/events.h>

namespace lpl {
namespace {

// What one actor of a system may send: a share of a handler's, and at least the largest message.
size_t actor_allowance(size_t limit_bytes) {
    return std::max(limit_bytes / 16, size_t{LPL_MAX_RELIABLE_BYTES} + Effects::overhead_bytes);
}

void forget_spending(auto& worker) {
    if (!worker.spent.all().empty()) {
        worker.spent.clear();
    }
}

} // namespace

EffectBuffer::EffectBuffer(unsigned workers, size_t limit_bytes)
    : workers_(workers), limit_bytes_(limit_bytes) {
    const auto most_effects = static_cast<uint32_t>(limit_bytes / Effects::overhead_bytes);
    for (Worker& worker : workers_) {
        for (size_t lane = 0; lane < Effect::lane_count; ++lane) {
            const bool is_reliable = lane == std::to_underlying(Effect::Lane::reliable);
            worker.lanes.push_back({OrderedQueue<Queued>(is_reliable ? UINT32_MAX : most_effects)});
        }
    }
}

bool EffectBuffer::afford(Worker& own, Issuer issuer, bool is_system, const Effect& effect,
                          size_t byte_count) const {
    if (std::exchange(own.rank, issuer.system) != issuer.system) {
        forget_spending(own);
    }
    Spent& spent = own.spent[is_system ? EntityId{issuer.id} : EntityId::none];
    size_t& total = effect.is_message() ? spent.message_bytes : spent.kick_bytes;
    const size_t wanted = total + byte_count + Effects::overhead_bytes;
    if (wanted > (is_system ? actor_allowance(limit_bytes_) : limit_bytes_)) {
        return false;
    }
    total = wanted;
    return true;
}

bool EffectBuffer::push(unsigned worker, Issuer issuer, bool is_system, const Effect& effect,
                        std::span<const uint8_t> bytes) {
    Worker& own = workers_[worker];
    Lane& lane = own.lanes[std::to_underlying(effect.lane())];
    if (effect.lane() == Effect::Lane::reliable) {
        if (!afford(own, issuer, is_system, effect, bytes.size())) {
            ++own.refused;
            return false;
        }
    } else if (lane.bytes.size() + bytes.size() > limit_bytes_) {
        ++own.dropped;
        return true;
    }
    lane.queue.push({issuer, 0, effect, worker, static_cast<uint32_t>(bytes.size()), lane.bytes.size()});
    lane.bytes.append(bytes);
    return true;
}

std::span<const uint8_t> EffectBuffer::bytes_of(const Queued& queued) const {
    const Lane& lane = workers_[queued.worker].lanes[std::to_underlying(queued.effect.lane())];
    LPL_ASSERT(queued.offset + queued.byte_count <= lane.bytes.size());
    return {lane.bytes.data() + queued.offset, queued.byte_count};
}

EffectBuffer::Worker& EffectBuffer::gather() {
    Worker& all = workers_.front();
    for (Worker& worker : std::span(workers_).subspan(1)) {
        for (size_t lane = 0; lane < Effect::lane_count; ++lane) {
            all.lanes[lane].queue.take_from(worker.lanes[lane].queue);
        }
        all.dropped += std::exchange(worker.dropped, 0);
        all.refused += std::exchange(worker.refused, 0);
    }
    return all;
}

void EffectBuffer::hand_over(Tick tick, Effects& effects) {
    Worker& all = gather();
    for (Lane& lane : all.lanes) {
        for (const Queued& queued : lane.queue.sorted()) {
            effects.add(tick, queued.effect, bytes_of(queued));
        }
        effects.count_dropped(lane.queue.dropped());
    }
    LPL_CHECK(all.lanes[std::to_underlying(Effect::Lane::reliable)].queue.dropped() == 0);
    effects.count_dropped(all.dropped + all.refused);
}

void EffectBuffer::clear() {
    for (Worker& worker : workers_) {
        for (Lane& lane : worker.lanes) {
            lane.queue.clear();
            lane.bytes.clear();
        }
        forget_spending(worker);
        worker.dropped = worker.refused = 0;
    }
}

std::optional<uint64_t> EffectBuffer::digest(SystemId rank) {
    static_assert(std::has_unique_object_representations_v<Effect>);
    const auto rank_of = [](const Queued& queued) { return queued.issuer.system; };
    Worker& all = gather();
    uint64_t dropped = all.dropped;
    uint64_t sum = 0;
    for (Lane& lane : all.lanes) {
        for (const Queued& queued : std::ranges::equal_range(lane.queue.sorted(), rank, {}, rank_of)) {
            const std::span<const uint8_t> bytes = bytes_of(queued);
            for (const uint64_t part :
                 {queued.issuer.id,
                  hash_text({reinterpret_cast<const char*>(&queued.effect), sizeof(Effect)}),
                  hash_text({reinterpret_cast<const char*>(bytes.data()), bytes.size()})}) {
                sum = mix64(sum + 1 + part);
            }
        }
        dropped += lane.queue.dropped();
    }
    return dropped == 0 ? std::optional(sum) : std::nullopt;
}

} // namespace lpl
