#include "transport/socket_sender.hpp"

#include <utility>

namespace lpl {

void SocketSender::send(const UdpSocket& socket, std::span<const Datagram> batch,
                        TransportCounters& counters) {
    size_t packed = 0;
    for (const Datagram& datagram : batch) {
        if (!socket.pack(datagram, envelopes_[packed], messages_[packed].msg_hdr)) {
            ++counters.dropped_send;
        } else if (++packed == batch_size) {
            flush(socket, std::exchange(packed, 0), counters);
        }
    }
    flush(socket, packed, counters);
}

void SocketSender::flush(const UdpSocket& socket, size_t count, TransportCounters& counters) {
    std::span<mmsghdr> rest = std::span(messages_).first(count);
    while (!rest.empty()) {
        // sendmmsg stops at the first message that fails, and reports it only when it comes first.
        const int sent =
            sendmmsg(socket.descriptor(), rest.data(), static_cast<unsigned>(rest.size()), MSG_DONTWAIT);
        if (sent <= 0) {
            ++counters.dropped_send;
            rest = rest.subspan(1);
            continue;
        }
        for (const mmsghdr& message : rest.first(static_cast<size_t>(sent))) {
            ++counters.sent_datagrams;
            counters.sent_bytes += message.msg_len;
        }
        rest = rest.subspan(static_cast<size_t>(sent));
    }
}

} // namespace lpl
