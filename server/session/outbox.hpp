#pragma once

#include "core/check.hpp"
#include "core/net/transport.hpp"

#include <array>

namespace lpl {

/// Where a peer is, and which of our addresses it knows us by.
struct Path {
    Address peer{};
    Address local{};
};

/// The one way to the transport. It gathers datagrams, so that they leave in batches and in order.
class Outbox {
public:
    explicit Outbox(Transport& transport) : transport_(transport) {}

    /// Copies the bytes. A full outbox is sent first.
    void add(const Path& path, std::span<const uint8_t> bytes);
    /// As add(), with no copy: the bytes must last until the next flush().
    void add_borrowed(const Datagram& datagram) {
        LPL_ASSERT(datagram.bytes.size() <= max_datagram_bytes);
        if (count_ == datagrams_.size()) {
            flush();
        }
        datagrams_[count_++] = datagram;
    }
    void flush();

private:
    static constexpr size_t max_batch = 256;
    static constexpr size_t max_copies = 64;

    Transport& transport_;
    size_t count_ = 0;
    size_t used_buffers_ = 0;
    std::array<Datagram, max_batch> datagrams_{};
    std::array<std::array<uint8_t, max_datagram_bytes>, max_copies> buffers_{};
};

} // namespace lpl
