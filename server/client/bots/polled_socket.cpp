#include "client/bots/polled_socket.hpp"

#include "core/net/socket_address.hpp"

#include <sys/epoll.h>

#include <algorithm>
#include <cerrno>
#include <cstring>
#include <system_error>

namespace lpl {

Result<std::unique_ptr<SocketPoller>> SocketPoller::create() {
    Descriptor epoll(epoll_create1(EPOLL_CLOEXEC));
    if (!epoll) {
        return fail("epoll_create1: {}", std::generic_category().message(errno));
    }
    return std::unique_ptr<SocketPoller>(new SocketPoller(std::move(epoll)));
}

SocketPoller::SocketPoller(Descriptor epoll) : epoll_(std::move(epoll)) {
    for (size_t index = 0; index < batch_datagrams; ++index) {
        vectors_[index] = {buffers_[index].data(), buffers_[index].size()};
        messages_[index].msg_hdr.msg_iov = &vectors_[index];
        messages_[index].msg_hdr.msg_iovlen = 1;
    }
}

void SocketPoller::poll() {
    constexpr int most_events = 512;
    std::array<epoll_event, most_events> events;
    for (int count = most_events; count == most_events;) {
        count = epoll_wait(epoll_.get(), events.data(), most_events, 0);
        for (int index = 0; index < count; ++index) {
            static_cast<PolledSocket*>(events[static_cast<size_t>(index)].data.ptr)->readable_ = true;
        }
    }
}

PolledSocket::~PolledSocket() {
    if (poller_.batch_owner_ == this) {
        poller_.batch_owner_ = nullptr;
    }
}

Link PolledSocket::link() {
    const auto on_send = [](void* self, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
        return static_cast<PolledSocket*>(self)->transmit(*to, bytes, byte_count);
    };
    const auto on_receive = [](void* self, uint8_t* buffer, size_t capacity) {
        return static_cast<PolledSocket*>(self)->take(buffer, capacity);
    };
    return {on_send, on_receive, this};
}

bool PolledSocket::connect_to(const lpl_endpoint& server) {
    const bool is_ipv6 = server.family == LPL_ENDPOINT_IPV6;
    Address address{};
    std::memcpy(address.ip, server.ip, sizeof server.ip);
    address.port = server.port;
    address.family = LPL_FAMILY_IPV4;
    if (is_ipv6) {
        address.family = LPL_FAMILY_IPV6;
    }
    SocketAddress name{};
    const socklen_t name_bytes = to_socket_address(address, address.family, name);

    // The next node of a mesh knows the client by its port, which connecting again keeps.
    if (!descriptor_ || peer_.family != server.family ||
        ::connect(descriptor_.get(), &name.any, name_bytes) != 0) {
        Descriptor opened(
            ::socket(is_ipv6 ? AF_INET6 : AF_INET, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
        // By the edge, or every poll would list a socket again until its client's turn had come.
        epoll_event interest{};
        interest.events = EPOLLIN | EPOLLET;
        interest.data.ptr = this;
        if (!opened || ::connect(opened.get(), &name.any, name_bytes) != 0 ||
            epoll_ctl(poller_.epoll_.get(), EPOLL_CTL_ADD, opened.get(), &interest) != 0) {
            return false;
        }
        descriptor_ = std::move(opened);
    }
    peer_ = server;
    return true;
}

bool PolledSocket::transmit(const lpl_endpoint& to, const uint8_t* bytes, size_t byte_count) {
    static_assert(std::has_unique_object_representations_v<lpl_endpoint>);
    if ((!descriptor_ || std::memcmp(&peer_, &to, sizeof to) != 0) && !connect_to(to)) {
        return false;
    }
    // There is a route, so a failure is one lost datagram.
    (void)::send(descriptor_.get(), bytes, byte_count, 0);
    return true;
}

bool PolledSocket::read_batch() {
    if (!readable_) {
        return false;
    }
    const int count =
        recvmmsg(descriptor_.get(), poller_.messages_.data(), SocketPoller::batch_datagrams, 0, nullptr);
    // A batch that is not full has emptied the socket. Behind an ICMP error, datagrams may still wait.
    readable_ = count < 0 ? errno != EAGAIN : static_cast<unsigned>(count) == SocketPoller::batch_datagrams;
    poller_.batch_owner_ = this;
    poller_.batch_size_ = static_cast<unsigned>(std::max(count, 0));
    poller_.batch_taken_ = 0;
    return count > 0;
}

size_t PolledSocket::take(uint8_t* buffer, size_t capacity) {
    while ((poller_.batch_owner_ == this && poller_.batch_taken_ < poller_.batch_size_) || read_batch()) {
        const unsigned index = poller_.batch_taken_++;
        if (const size_t length = std::min<size_t>(poller_.messages_[index].msg_len, capacity); length != 0) {
            std::memcpy(buffer, poller_.buffers_[index].data(), length);
            return length;
        }
    }
    return 0;
}

} // namespace lpl
