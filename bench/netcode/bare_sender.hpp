#pragma once

#include "network/udp_exchange.hpp"

namespace lpl::bench {

/// Sends datagrams of given sizes to loopback sockets of its own, with sendmmsg and nothing else.
class BareSender {
public:
    [[nodiscard]] static Result<BareSender> open(uint32_t peers);

    void queue(uint32_t peer, size_t bytes) { queued_.push_back({peer, bytes}); }
    /// Does all that can be done before the system call.
    void prepare();
    [[nodiscard]] Result<> send();
    /// Reads what was sent, and empties the queue. Fails if any of it is lost.
    [[nodiscard]] Result<> drain();

    /// Of all that has been drained.
    [[nodiscard]] uint64_t delivered_bytes() const { return delivered_bytes_; }

private:
    struct Queued {
        uint32_t peer;
        size_t bytes;
    };

    std::shared_ptr<UdpSocket> socket_;
    PeerSockets peers_;
    std::vector<Queued> queued_;
    std::vector<uint8_t> payloads_;
    std::vector<Envelope> envelopes_;
    std::vector<mmsghdr> messages_;
    uint64_t delivered_bytes_ = 0;
};

} // namespace lpl::bench
