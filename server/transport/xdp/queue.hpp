#pragma once

#include "core/containers/reservation.hpp"
#include "transport/xdp/frame.hpp"
#include "transport/xdp/interface.hpp"

#include <xdp/xsk.h>

#include <memory>
#include <vector>

namespace lpl::xdp {

/// The AF_XDP socket of one of an interface's queues, with the memory of its frames.
class Queue {
public:
    struct Shape {
        uint32_t id = 0;
        uint32_t receive_slots = 0;
        uint32_t send_slots = 0; ///< May be 0.
        bool try_zero_copy = false;
        /// In zero-copy mode the card takes all its buffers from us, those for the host's other traffic too.
        /// These are for it, so that it goes on working while the receive ring is full.
        uint32_t spare_frames = 0;

        [[nodiscard]] uint32_t receive_frames() const { return receive_slots + spare_frames; }
    };

    /// Null if the interface has no such queue. An error has the remedy.
    [[nodiscard]] static Result<std::unique_ptr<Queue>> open(const Interface& interface, const Shape& shape);

    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    ~Queue() { unbind(); }

    [[nodiscard]] int descriptor() const { return xsk_socket__fd(socket_); }
    [[nodiscard]] bool is_zero_copy() const { return zero_copy_; }
    /// Frames that found no room on their way in.
    [[nodiscard]] uint64_t kernel_drops() const;

    /// Calls `visit` with each of up to `most` frames, and returns how many. They are valid until release().
    template <class Visit>
    uint32_t read(uint32_t most, Visit visit) {
        uint32_t first = 0;
        const uint32_t count = xsk_ring_cons__peek(&rx_, most, &first);
        // Another core or the card has written them, so none is in our cache. Two lines hold a player's
        // input.
        for (uint32_t i = 0; i < count; ++i) {
            const uint8_t* bytes = at(xsk_ring_cons__rx_desc(&rx_, first + i)->addr);
            __builtin_prefetch(bytes);
            __builtin_prefetch(bytes + 64);
        }
        for (uint32_t i = 0; i < count; ++i) {
            const xdp_desc& frame = *xsk_ring_cons__rx_desc(&rx_, first + i);
            visit(std::span<const uint8_t>(at(frame.addr), frame.len));
        }
        lent_ += count;
        return count;
    }
    void release();

    /// Queues a frame for flush(). False if there is no room.
    [[nodiscard]] bool write(const LinkHeader& link, const Datagram& datagram);
    /// Has the kernel send what is queued, and returns how many frames the driver dropped.
    [[nodiscard]] uint32_t flush();
    /// Frames that a busy card has left for another flush().
    [[nodiscard]] uint32_t unsent() { return tx_.size - xsk_prod_nb_free(&tx_, tx_.size); }

private:
    Queue() = default;

    /// Returns 0 or an errno.
    [[nodiscard]] int bind(const Interface& interface, const Shape& shape);
    void unbind();
    void reclaim();
    [[nodiscard]] uint8_t* at(uint64_t offset) const {
        return reinterpret_cast<uint8_t*>(memory_.data()) + offset;
    }

    Reservation memory_;
    xsk_umem* umem_ = nullptr;
    xsk_socket* socket_ = nullptr;
    bool zero_copy_ = false;

    xsk_ring_prod fill_{};
    xsk_ring_cons rx_{};
    uint32_t lent_ = 0;

    xsk_ring_prod tx_{};
    xsk_ring_cons completions_{};
    std::vector<uint64_t> free_frames_; // A stack, so that the same few stay in the cache.
    uint16_t next_id_ = 0;
};

} // namespace lpl::xdp
