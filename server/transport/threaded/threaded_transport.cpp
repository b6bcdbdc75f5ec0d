#include "transport/threaded/threaded_transport.hpp"

#include "core/check.hpp"
#include "core/maths/random.hpp"
#include "proto/bytes.h"
#include "transport/socket_transport.hpp"
#include "transport/threaded/sender_thread.hpp"

#include <algorithm>

namespace lpl {
namespace {

// Fewer are sent in about the time that it takes to wake a thread.
constexpr size_t fewest_handed_over = 32;

class ThreadedTransport final : public Transport {
public:
    ThreadedTransport(std::unique_ptr<Transport> first,
                      const std::vector<std::shared_ptr<UdpSocket>>& sockets, uint32_t senders) {
        LPL_CHECK(!sockets.empty() && senders != 0);
        lanes_.push_back(std::move(first));
        for (size_t lane = 1; lane < sockets.size(); ++lane) {
            lanes_.push_back(make_socket_transport(sockets[lane]));
        }
        for (size_t sender = 0; sender < senders; ++sender) {
            senders_.push_back(std::make_unique<SenderThread>(sockets[sender % sockets.size()]));
        }
    }

    [[nodiscard]] std::string_view name() const override { return lanes_.front()->name(); }
    [[nodiscard]] Address local_address() const override { return lanes_.front()->local_address(); }

    // The lanes take turns, so that a flood in one does not starve the others.
    [[nodiscard]] size_t receive_within(std::span<Datagram> out, size_t& budget) override {
        for (size_t tried = 0; tried < lanes_.size() && budget != 0; ++tried) {
            last_read_ = (last_read_ + 1) % lanes_.size();
            if (const size_t count = lanes_[last_read_]->receive_within(out, budget)) {
                return count;
            }
        }
        return 0;
    }

    [[nodiscard]] size_t lane_count() const override { return lanes_.size(); }
    [[nodiscard]] size_t receive_lane(size_t lane, std::span<Datagram> out, size_t& budget) override {
        return lanes_[lane]->receive_within(out, budget);
    }

    void send(std::span<const Datagram> batch) override {
        // Past a sender that still has work, a datagram could overtake an earlier one to the same peer.
        if (batch.size() < fewest_handed_over &&
            std::ranges::all_of(senders_, [](const auto& sender) { return sender->is_idle(); })) {
            lanes_.front()->send(batch);
            return;
        }
        for (size_t sender = 0; sender < senders_.size(); ++sender) {
            senders_[sender]->give(batch, [&](const Datagram& datagram) {
                return senders_.size() == 1 || sender_of(datagram.peer) == sender;
            });
        }
    }

    [[nodiscard]] TransportCounters counters() const override {
        TransportCounters sum = lanes_.front()->counters();
        for (size_t lane = 1; lane < lanes_.size(); ++lane) {
            const TransportCounters more = lanes_[lane]->counters();
            sum.received_datagrams += more.received_datagrams;
            sum.received_bytes += more.received_bytes;
            sum.dropped_oversize += more.dropped_oversize;
            sum.dropped_receive_queue += more.dropped_receive_queue;
        }
        for (const std::unique_ptr<SenderThread>& sender : senders_) {
            sender->add_counters(sum);
        }
        return sum;
    }

private:
    [[nodiscard]] size_t sender_of(const Address& peer) const {
        return mix64(lpl_load_u64(peer.ip) ^ lpl_load_u64(peer.ip + 8) ^ uint64_t{peer.port} << 48) %
               senders_.size();
    }

    std::vector<std::unique_ptr<Transport>> lanes_;
    std::vector<std::unique_ptr<SenderThread>> senders_;
    size_t last_read_ = 0;
};

} // namespace

std::unique_ptr<Transport> make_threaded_transport(std::unique_ptr<Transport> first,
                                                   const std::vector<std::shared_ptr<UdpSocket>>& sockets,
                                                   uint32_t senders) {
    return std::make_unique<ThreadedTransport>(std::move(first), sockets, senders);
}

} // namespace lpl
