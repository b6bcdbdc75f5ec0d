#pragma once

#include "core/function_ref.hpp"
#include "core/net/datagram_queue.hpp"
#include "transport/socket_sender.hpp"

#include <condition_variable>
#include <mutex>
#include <thread>

namespace lpl {

/// A thread that sends what it is given, in order, and sleeps otherwise. One thread gives.
class SenderThread {
public:
    /// What may wait, beside as many that are being sent.
    static constexpr size_t max_queued = 1024;

    explicit SenderThread(std::shared_ptr<const UdpSocket> socket);
    SenderThread(const SenderThread&) = delete;
    SenderThread& operator=(const SenderThread&) = delete;
    /// Returns once all has been sent.
    ~SenderThread();

    /// Copies the datagrams that `is_mine` picks. At a full queue it waits for the thread, which waits for
    /// nothing but the CPU: a snapshot that has been paid for is worth more late than lost.
    void give(std::span<const Datagram> batch, FunctionRef<bool(const Datagram&)> is_mine);
    /// Whether the kernel has all that was given.
    [[nodiscard]] bool is_idle() const;
    void add_counters(TransportCounters& sum) const;

private:
    void run();

    std::shared_ptr<const UdpSocket> socket_;
    SocketSender sender_;

    /// Guards the members below, but for the queue that `filling_` does not name, which is the thread's.
    mutable std::mutex mutex_;
    std::condition_variable has_work_;
    std::condition_variable has_room_;
    std::array<DatagramQueue, 2> queues_;
    size_t filling_ = 0;
    bool sending_ = false;
    bool stopping_ = false;
    TransportCounters counters_;

    std::thread thread_;
};

} // namespace lpl
