#include "client/faulty_link.hpp"

#include "core/clock.hpp"

#include <algorithm>

namespace lpl {

FaultyLink::FaultyLink(Link inner, const LinkFaults& faults, uint64_t seed)
    : inner_(inner), faults_(faults), delay_ns_(faults.latency_ms * ns_per_ms / 2), random_(seed) {}

FaultyLink::~FaultyLink() {
    advance(UINT64_MAX);
}

Link FaultyLink::link() {
    const auto on_send = [](void* self, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
        return static_cast<FaultyLink*>(self)->send(*to, bytes, byte_count);
    };
    const auto on_receive = [](void* self, uint8_t* buffer, size_t capacity) {
        return static_cast<FaultyLink*>(self)->receive(buffer, capacity);
    };
    return {on_send, on_receive, this};
}

void FaultyLink::advance(uint64_t now_ns) {
    now_ns_ = now_ns;
    for (; !outgoing_.empty() && outgoing_.front().due_ns <= now_ns; outgoing_.pop_front()) {
        const Delayed& next = outgoing_.front();
        inner_.send(inner_.user, &next.to, next.bytes.data(), next.bytes.size());
    }
}

bool FaultyLink::send(const lpl_endpoint& to, const uint8_t* bytes, size_t byte_count) {
    const lpl_endpoint destination = faults_.redirect.value_or(to);
    if (loses()) {
        return true;
    }
    if (delay_ns_ == 0) {
        return inner_.send(inner_.user, &destination, bytes, byte_count);
    }
    if (outgoing_.size() < max_delayed_datagrams) {
        outgoing_.push_back({now_ns_ + delay_ns_, destination, {bytes, bytes + byte_count}});
    }
    return true;
}

size_t FaultyLink::receive(uint8_t* buffer, size_t capacity) {
    while (const size_t length = inner_.receive(inner_.user, buffer, capacity)) {
        if (loses()) {
            continue;
        }
        if (delay_ns_ == 0) {
            return length;
        }
        if (incoming_.size() < max_delayed_datagrams) {
            incoming_.push_back({now_ns_ + delay_ns_, {}, {buffer, buffer + length}});
        }
    }
    if (incoming_.empty() || incoming_.front().due_ns > now_ns_) {
        return 0;
    }
    const size_t length = std::min(incoming_.front().bytes.size(), capacity);
    std::copy_n(incoming_.front().bytes.begin(), length, buffer);
    incoming_.pop_front();
    return length;
}

bool FaultyLink::loses() {
    constexpr uint32_t scale = 1'000'000;
    return random_.below(scale) < faults_.loss * scale;
}

} // namespace lpl
