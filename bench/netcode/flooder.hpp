#pragma once

#include "netcode/loopback_server.hpp"

#include <atomic>
#include <thread>

namespace lpl::bench {

/// What someone on the path has learned from the players' datagrams.
struct Overheard {
    std::vector<Bytes> hellos;
    std::vector<uint32_t> connection_ids;

    void hear(std::span<const uint8_t> datagram);
};

/// A thread that sends bad datagrams to the benchmark's own server. A fifth each are random bytes, forged
/// tokens, expired tokens, replayed hellos, and forged data with real connection ids.
class Flooder {
public:
    /// It sends at most `per_second` times `seconds`, and stops after `seconds` or when destroyed.
    [[nodiscard]] static Result<std::unique_ptr<Flooder>>
    start(const LoopbackServer& host, const Overheard& overheard, uint32_t per_second, uint32_t seconds);

    [[nodiscard]] uint64_t sent() const { return sent_; }

private:
    void run(const std::stop_token& stop, uint32_t per_second, uint32_t seconds);

    std::shared_ptr<UdpSocket> socket_;
    /// Made beforehand and sent round and round, so that the thread costs little more than its system calls.
    std::vector<Bytes> datagrams_;
    std::vector<Envelope> envelopes_;
    std::vector<mmsghdr> messages_;
    std::atomic<uint64_t> sent_ = 0;
    std::jthread thread_; ///< Last, so that it ends before what it uses.
};

} // namespace lpl::bench
