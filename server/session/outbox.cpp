#include "session/outbox.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

void Outbox::add(const Path& path, std::span<const uint8_t> bytes) {
    LPL_CHECK(bytes.size() <= max_datagram_bytes);
    if (count_ == capacity) {
        flush();
    }
    std::ranges::copy(bytes, buffers_[count_].begin());
    datagrams_[count_] = {
        .peer = path.peer, .bytes = {buffers_[count_].data(), bytes.size()}, .local = path.local};
    ++count_;
}

void Outbox::flush() {
    if (count_ != 0) {
        transport_.send({datagrams_.data(), count_});
        count_ = 0;
    }
}

} // namespace lpl
