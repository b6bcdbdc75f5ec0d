#pragma once

// UDP sockets for thousands of clients on one thread. The SDK's own socket ends each update with a read that
// finds nothing, and has the kernel find a route for each datagram. These do neither.

#include "client/faulty_link.hpp"
#include "core/error.hpp"
#include "core/host/descriptor.hpp"

#include <sys/socket.h>

#include <array>
#include <memory>

namespace lpl {

class PolledSocket;

/// Learns in one system call which sockets have something to read. It must outlive them.
class SocketPoller {
public:
    [[nodiscard]] static Result<std::unique_ptr<SocketPoller>> create();
    SocketPoller(const SocketPoller&) = delete;
    SocketPoller& operator=(const SocketPoller&) = delete;

    /// Never blocks. A datagram that arrives later is not read before the next call.
    void poll();

private:
    friend class PolledSocket;

    static constexpr unsigned batch_datagrams = 8;

    explicit SocketPoller(Descriptor epoll);

    Descriptor epoll_;
    // A client reads all that waits before the next one runs, so one batch serves all, and stays in the
    // cache.
    const PolledSocket* batch_owner_ = nullptr;
    unsigned batch_size_ = 0;
    unsigned batch_taken_ = 0;
    std::array<mmsghdr, batch_datagrams> messages_{};
    std::array<iovec, batch_datagrams> vectors_{};
    std::array<std::array<uint8_t, LPL_MAX_DATAGRAM_BYTES>, batch_datagrams> buffers_{};
};

/// Talks to one server at a time: the one that it last sent to. It is opened by the first send.
class PolledSocket {
public:
    explicit PolledSocket(SocketPoller& poller) : poller_(poller) {}
    PolledSocket(const PolledSocket&) = delete;
    PolledSocket& operator=(const PolledSocket&) = delete;
    ~PolledSocket();

    [[nodiscard]] Link link();

private:
    friend class SocketPoller;

    bool connect_to(const lpl_endpoint& server);
    bool transmit(const lpl_endpoint& to, const uint8_t* bytes, size_t byte_count);
    bool read_batch();
    size_t take(uint8_t* buffer, size_t capacity);

    SocketPoller& poller_;
    Descriptor descriptor_;
    lpl_endpoint peer_{};
    bool readable_ = false;
};

} // namespace lpl
