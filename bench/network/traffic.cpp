#include "network/traffic.hpp"

#include "core/maths/random.hpp"

#include <algorithm>
#include <cstring>

namespace lpl::bench {

void Traffic::begin_tick(uint64_t tick) {
    tick_ = static_cast<uint32_t>(tick);
    std::ranges::fill(heard_, 0);
    std::ranges::fill(answered_, 1);
    missing_inputs_ = peers();
    missing_replies_ = 0;
    for (uint32_t peer = first_answered(); peer < peers(); peer += reply_stride) {
        answered_[peer] = 0;
        ++missing_replies_;
    }
}

std::array<uint8_t, Traffic::input_bytes> Traffic::input(uint32_t peer) const {
    const Stamp stamp{tick_, peer};
    std::array<uint8_t, input_bytes> bytes{};
    std::memcpy(bytes.data(), &stamp, sizeof stamp);
    return bytes;
}

uint32_t Traffic::hear_input(std::span<const uint8_t> bytes) {
    const uint32_t peer = accept(bytes, input_bytes, heard_);
    if (peer < peers()) {
        --missing_inputs_;
    } else {
        ++strays_;
    }
    return peer;
}

std::span<const uint8_t> Traffic::reply(uint32_t peer) {
    const Stamp stamp{tick_, peer};
    std::memcpy(replies_[peer].data(), &stamp, sizeof stamp);
    return replies_[peer];
}

void Traffic::hear_reply(uint32_t peer, std::span<const uint8_t> bytes) {
    if (accept(bytes, reply_bytes, answered_) == peer) {
        --missing_replies_;
    } else {
        ++strays_;
    }
}

Result<> Traffic::check() const {
    if (missing_inputs_ != 0) {
        return fail("{} of {} inputs were lost in tick {}", missing_inputs_, peers(), tick_);
    }
    if (missing_replies_ != 0) {
        return fail("{} replies were lost in tick {}", missing_replies_, tick_);
    }
    if (strays_ != 0) {
        return fail("{} datagrams arrived twice, cut short or in the wrong place by tick {}", strays_, tick_);
    }
    return {};
}

uint32_t Traffic::accept(std::span<const uint8_t> bytes, size_t size, std::vector<uint8_t>& seen) {
    if (bytes.size() != size) {
        return peers();
    }
    Stamp stamp{};
    std::memcpy(&stamp, bytes.data(), sizeof stamp);
    if (stamp.tick != tick_ || stamp.peer >= peers() || std::exchange(seen[stamp.peer], 1) != 0) {
        return peers();
    }
    hash_ += mix64(mix64(uint64_t{stamp.tick} << 32 | stamp.peer) + size);
    return stamp.peer;
}

} // namespace lpl::bench
