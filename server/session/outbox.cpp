#include "session/outbox.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

void Outbox::add(const Path& path, std::span<const uint8_t> bytes) {
    LPL_CHECK(bytes.size() <= max_datagram_bytes);
    if (count_ == datagrams_.size() || used_buffers_ == buffers_.size()) {
        flush();
    }
    auto& buffer = buffers_[used_buffers_++];
    std::ranges::copy(bytes, buffer.begin());
    datagrams_[count_++] = {.peer = path.peer, .bytes = {buffer.data(), bytes.size()}, .local = path.local};
}

void Outbox::flush() {
    if (count_ != 0) {
        transport_.send({datagrams_.data(), count_});
        count_ = used_buffers_ = 0;
    }
}

} // namespace lpl
