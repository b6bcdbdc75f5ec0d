#include "client/faulty_link.hpp"

#include "core/host/clock.hpp"

#include <algorithm>

namespace lpl {

FaultyLink::FaultyLink(Link inner, const LinkFaults& faults, uint64_t seed)
    : inner_(inner), faults_(faults), random_(seed) {}

FaultyLink::~FaultyLink() {
    advance(UINT64_MAX);
}

Link FaultyLink::link() {
    if (!faults_.any()) {
        return inner_;
    }
    const auto on_send = [](void* self, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
        return static_cast<FaultyLink*>(self)->send(*to, {bytes, byte_count});
    };
    const auto on_receive = [](void* self, uint8_t* buffer, size_t capacity) {
        return static_cast<FaultyLink*>(self)->receive(buffer, capacity);
    };
    return {on_send, on_receive, this};
}

void FaultyLink::advance(uint64_t now_ns) {
    now_ns_ = now_ns;
    while (!outgoing_.empty() && outgoing_.begin()->first <= now_ns) {
        const Delayed& next = outgoing_.begin()->second;
        inner_.send(inner_.user, &next.to, next.bytes.data(), next.bytes.size());
        outgoing_.erase(outgoing_.begin());
    }
}

bool FaultyLink::send(const lpl_endpoint& to, std::span<const uint8_t> bytes) {
    const lpl_endpoint destination = faults_.redirect.value_or(to);
    return !carry(outgoing_, destination, bytes) ||
           inner_.send(inner_.user, &destination, bytes.data(), bytes.size());
}

size_t FaultyLink::receive(uint8_t* buffer, size_t capacity) {
    while (incoming_.empty() || incoming_.begin()->first > now_ns_) {
        const size_t length = inner_.receive(inner_.user, buffer, capacity);
        if (length == 0 || carry(incoming_, {}, {buffer, length})) {
            return length;
        }
    }
    const std::vector<uint8_t>& bytes = incoming_.begin()->second.bytes;
    const size_t length = std::min(bytes.size(), capacity);
    std::copy_n(bytes.begin(), length, buffer);
    incoming_.erase(incoming_.begin());
    return length;
}

bool FaultyLink::carry(Queue& queue, const lpl_endpoint& to, std::span<const uint8_t> bytes) {
    if (bytes.size() > faults_.mtu_bytes || happens(faults_.loss)) {
        return false;
    }
    bool passes = false;
    for (int copies = happens(faults_.duplication) ? 2 : 1; copies > 0; --copies) {
        const uint64_t delay_ns = draw_delay_ns();
        if (delay_ns == 0 && !passes) {
            passes = true;
        } else if (queue.size() < max_delayed_datagrams) {
            queue.emplace(now_ns_ + delay_ns, Delayed{to, {bytes.begin(), bytes.end()}});
        }
    }
    return passes;
}

uint64_t FaultyLink::draw_delay_ns() {
    const uint64_t jitter_ns = random_.next() % (faults_.jitter_ms * ns_per_ms + 1);
    const uint64_t held_ns = happens(faults_.reordering) ? LinkFaults::reorder_delay_ms * ns_per_ms : 0;
    return faults_.latency_ms * ns_per_ms / 2 + jitter_ns + held_ns;
}

bool FaultyLink::happens(double chance) {
    constexpr uint32_t scale = 1'000'000;
    return chance > 0 && random_.below(scale) < chance * scale;
}

} // namespace lpl
