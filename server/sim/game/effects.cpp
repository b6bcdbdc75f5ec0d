#include "sim/game/effects.hpp"

#include "core/check.hpp"

namespace lpl {
namespace {

template <class T>
void drop_front(Scratch<T>& items, size_t count) {
    if (count != 0) {
        std::copy(items.begin() + count, items.end(), items.begin());
        items.resize(items.size() - count);
    }
}

} // namespace

void Effects::add(Tick tick, const Effect& effect, std::span<const uint8_t> bytes) {
    Queue& queue = lanes_[std::to_underlying(effect.lane())];
    LPL_ASSERT(queue.held.empty() || queue.held.back().tick <= tick);
    if (&queue != &reliable() && queue.counted_bytes() + overhead_bytes + bytes.size() > limit_bytes_) {
        ++dropped_;
        return;
    }
    queue.held.push_back({tick, effect, bytes.size()});
    queue.bytes.append(bytes);
}

void Effects::release(Tick final_tick, Tick durable_tick, Sink sink) {
    LPL_CHECK(durable_tick <= final_tick);
    for (Queue& queue : lanes_) {
        const Tick last = &queue == &reliable() ? durable_tick : final_tick;
        size_t count = 0;
        size_t offset = 0;
        for (; count < queue.held.size() && queue.held[count].tick <= last; ++count) {
            const Held& next = queue.held[count];
            releasing_ = next.tick;
            sink(next.effect, {queue.bytes.data() + offset, next.byte_count});
            offset += next.byte_count;
        }
        drop_front(queue.held, count);
        drop_front(queue.bytes, offset);
        LPL_ASSERT(!queue.held.empty() || queue.bytes.empty());
    }
}

void Effects::discard_after(Tick tick) {
    for (auto& [held, bytes] : lanes_) {
        while (!held.empty() && held.back().tick > tick) {
            LPL_ASSERT(held.back().byte_count <= bytes.size());
            bytes.resize(bytes.size() - held.back().byte_count);
            held.resize(held.size() - 1);
        }
    }
}

size_t Effects::memory_bytes() const {
    size_t total = 0;
    for (const Queue& queue : lanes_) {
        total += total_memory_bytes(queue.held, queue.bytes);
    }
    return total;
}

} // namespace lpl
