#include "transport/threaded/sender_thread.hpp"

#include "core/host/clock.hpp"
#include "core/host/signal_mask.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <ctime>

namespace lpl {
namespace {

uint64_t own_cpu_ns() {
    timespec used{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
    return static_cast<uint64_t>(used.tv_sec) * ns_per_second + static_cast<uint64_t>(used.tv_nsec);
}

} // namespace

SenderThread::SenderThread(std::shared_ptr<const UdpSocket> socket) : socket_(std::move(socket)) {
    for (DatagramQueue& queue : queues_) {
        queue.reserve(max_queued);
    }
    const SignalsBlocked blocked;
    thread_ = std::thread([this] { run(); });
}

SenderThread::~SenderThread() {
    {
        const std::lock_guard lock(mutex_);
        stopping_ = true;
    }
    has_work_.notify_one();
    thread_.join();
}

void SenderThread::give(std::span<const Datagram> batch, FunctionRef<bool(const Datagram&)> is_mine) {
    std::unique_lock lock(mutex_);
    for (const Datagram& datagram : batch) {
        if (!is_mine(datagram)) {
            continue;
        }
        if (datagram.bytes.size() > max_datagram_bytes) {
            ++counters_.dropped_send;
            continue;
        }
        if (queues_[filling_].size() == max_queued) {
            const uint64_t start_ns = stopwatch_ns();
            has_work_.notify_one();
            has_room_.wait(lock, [&] { return queues_[filling_].size() < max_queued; });
            counters_.sender_wait_ns += stopwatch_ns() - start_ns;
        }
        queues_[filling_].add(datagram);
    }
    const bool must_wake = !sending_ && !queues_[filling_].empty();
    lock.unlock();
    if (must_wake) {
        has_work_.notify_one();
    }
}

bool SenderThread::is_idle() const {
    const std::lock_guard lock(mutex_);
    return !sending_ && queues_[filling_].empty();
}

void SenderThread::add_counters(TransportCounters& sum) const {
    const std::lock_guard lock(mutex_);
    sum.sent_datagrams += counters_.sent_datagrams;
    sum.sent_bytes += counters_.sent_bytes;
    sum.dropped_send += counters_.dropped_send;
    sum.sender_cpu_ns += counters_.sender_cpu_ns;
    sum.sender_wait_ns += counters_.sender_wait_ns;
}

void SenderThread::run() {
    pthread_setname_np(pthread_self(), "lpl-sender");
    // A thread of this class does not take the core from the one that wakes it, which has a tick to finish.
    // Its share of the CPU is the same, and a refusal does no harm.
    const sched_param no_priority{};
    (void)pthread_setschedparam(pthread_self(), SCHED_BATCH, &no_priority);

    std::array<Datagram, SocketSender::batch_size> batch;
    std::unique_lock lock(mutex_);
    for (;;) {
        has_work_.wait(lock, [&] { return stopping_ || !queues_[filling_].empty(); });
        DatagramQueue& queue = queues_[filling_];
        if (queue.empty()) {
            return;
        }
        filling_ ^= 1;
        sending_ = true;
        lock.unlock();
        has_room_.notify_one();

        TransportCounters sent;
        for (size_t first = 0; first < queue.size(); first += batch.size()) {
            const size_t count = std::min(batch.size(), queue.size() - first);
            for (size_t index = 0; index < count; ++index) {
                batch[index] = queue[first + index];
            }
            sender_.send(*socket_, {batch.data(), count}, sent);
        }
        queue.clear();
        const uint64_t cpu_ns = own_cpu_ns();

        lock.lock();
        sending_ = false;
        counters_.sent_datagrams += sent.sent_datagrams;
        counters_.sent_bytes += sent.sent_bytes;
        counters_.dropped_send += sent.dropped_send;
        counters_.sender_cpu_ns = cpu_ns;
    }
}

} // namespace lpl
