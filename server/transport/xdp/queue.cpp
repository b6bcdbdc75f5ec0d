#include "transport/xdp/queue.hpp"

#include "transport/busy_retry.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <xdp/libxdp.h>

#include <bit>
#include <cerrno>
#include <cstring>

namespace lpl::xdp {
namespace {

// The least that the kernel allows. It keeps XDP_PACKET_HEADROOM of each frame that it fills.
constexpr uint32_t frame_bytes = 2048;
static_assert(XDP_PACKET_HEADROOM + max_frame_bytes <= frame_bytes);

constexpr uint32_t copy_batch = 32;

// Releasing a queue waits for several RCU grace periods.
constexpr int bind_timeout_ms = 2000;

std::unexpected<Error> cannot_bind(const Interface& interface, const Queue::Shape& shape, int error) {
    switch (error) {
    case EPERM:
    case EACCES:
        return fail("this process may not open AF_XDP sockets (grant CAP_NET_RAW)");
    case EAFNOSUPPORT:
        return fail(
            "the kernel or a sandbox has no AF_XDP (use a kernel with CONFIG_XDP_SOCKETS, and add AF_XDP "
            "to RestrictAddressFamilies)");
    case ENOBUFS:
    case ENOMEM:
        return fail(
            "it cannot lock {} KiB for each queue of {}, and more for sending (grant CAP_IPC_LOCK, raise "
            "'ulimit -l' or LimitMEMLOCK, or lower net.ring_slots)",
            shape.receive_frames() * (frame_bytes / 1024), interface.name);
    case EBUSY:
        return fail("queue {} of {} has an AF_XDP socket already (stop the program that has it)", shape.id,
                    interface.name);
    default:
        return fail("binding to queue {} of {} failed: {} (try net.xdp_mode = \"generic\")", shape.id,
                    interface.name, std::strerror(error));
    }
}

} // namespace

Result<std::unique_ptr<Queue>> Queue::open(const Interface& interface, const Shape& shape) {
    // libxdp would write to standard error, past the log.
    libxdp_set_print(nullptr);

    std::unique_ptr<Queue> queue(new Queue);
    const uint64_t frames = uint64_t{shape.receive_frames()} + shape.send_slots;
    auto memory = Reservation::create(frames * frame_bytes);
    if (!memory) {
        return std::unexpected(memory.error());
    }
    queue->memory_ = std::move(*memory);
    if (const int error =
            retry_while(EBUSY, [&] { return queue->bind(interface, shape); }, bind_timeout_ms)) {
        if (error == EINVAL && shape.id != 0) {
            return nullptr;
        }
        return cannot_bind(interface, shape, error);
    }

    for (uint64_t frame = shape.receive_frames(); frame < frames; ++frame) {
        queue->free_frames_.push_back(frame * frame_bytes);
    }

    // libxdp does not set close-on-exec, and a plugin's child process would keep the queue.
    fcntl(queue->descriptor(), F_SETFD, FD_CLOEXEC);
    xdp_options options{};
    socklen_t size = sizeof options;
    getsockopt(queue->descriptor(), SOL_XDP, XDP_OPTIONS, &options, &size);
    queue->zero_copy_ = (options.flags & XDP_OPTIONS_ZEROCOPY) != 0;
    // In copy mode a frame is charged to the socket until the card has sent it, and the stock buffer holds
    // about a hundred.
    const auto buffer_bytes = static_cast<int>(shape.send_slots * frame_bytes);
    setsockopt(queue->descriptor(), SOL_SOCKET, SO_SNDBUFFORCE, &buffer_bytes, sizeof buffer_bytes);
    queue->release(); // Wakes the driver, if it waits for that.
    return queue;
}

int Queue::bind(const Interface& interface, const Shape& shape) {
    unbind();
    xsk_umem_config layout{};
    layout.fill_size = std::bit_ceil(shape.receive_frames());
    layout.comp_size = std::max(shape.send_slots, 1U);
    layout.frame_size = frame_bytes;
    if (const int error =
            xsk_umem__create(&umem_, memory_.data(), memory_.size(), &fill_, &completions_, &layout)) {
        return -error;
    }
    // Before binding, which is when a zero-copy driver asks for its buffers.
    uint32_t first = 0;
    xsk_ring_prod__reserve(&fill_, shape.receive_frames(), &first);
    for (uint32_t frame = 0; frame < shape.receive_frames(); ++frame) {
        *xsk_ring_prod__fill_addr(&fill_, first + frame) = uint64_t{frame} * frame_bytes;
    }
    xsk_ring_prod__submit(&fill_, shape.receive_frames());

    xsk_socket_config config{};
    config.rx_size = shape.receive_slots;
    config.tx_size = shape.send_slots;
    config.libxdp_flags = XSK_LIBXDP_FLAGS__INHIBIT_PROG_LOAD;
    // With neither XDP_COPY nor XDP_ZEROCOPY, the kernel tries zero-copy and falls back.
    config.bind_flags = XDP_USE_NEED_WAKEUP | (shape.try_zero_copy ? 0 : XDP_COPY);
    return -xsk_socket__create(&socket_, interface.name.c_str(), shape.id, umem_, &rx_,
                               shape.send_slots == 0 ? nullptr : &tx_, &config);
}

void Queue::unbind() {
    xsk_socket__delete(std::exchange(socket_, nullptr));
    xsk_umem__delete(std::exchange(umem_, nullptr));
}

uint64_t Queue::kernel_drops() const {
    xdp_statistics statistics{};
    socklen_t size = sizeof statistics;
    getsockopt(descriptor(), SOL_XDP, XDP_STATISTICS, &statistics, &size);
    return statistics.rx_dropped + statistics.rx_ring_full;
}

void Queue::release() {
    // The kernel can hand over a frame before it shows the slot that the frame came from as free. Then these
    // wait for the next call.
    if (uint32_t slot = 0; lent_ != 0 && xsk_ring_prod__reserve(&fill_, lent_, &slot) == lent_) {
        for (uint32_t i = 0; i < lent_; ++i) {
            *xsk_ring_prod__fill_addr(&fill_, slot + i) =
                xsk_ring_cons__rx_desc(&rx_, rx_.cached_cons - lent_ + i)->addr;
        }
        xsk_ring_cons__release(&rx_, lent_);
        xsk_ring_prod__submit(&fill_, std::exchange(lent_, 0));
    }
    // A zero-copy driver that has run out of frames sleeps until it is told of more.
    if (zero_copy_ && xsk_ring_prod__needs_wakeup(&fill_) != 0) {
        recv(descriptor(), nullptr, 0, MSG_DONTWAIT);
    }
}

bool Queue::write(const LinkHeader& link, const Datagram& datagram) {
    if (free_frames_.empty()) {
        reclaim();
    }
    uint32_t slot = 0;
    if (free_frames_.empty() || xsk_ring_prod__reserve(&tx_, 1, &slot) != 1) {
        return false;
    }
    const uint64_t frame = free_frames_.back();
    free_frames_.pop_back();
    const size_t bytes = write_frame(link, datagram, next_id_++,
                                     std::span<uint8_t, max_frame_bytes>(at(frame), max_frame_bytes));
    *xsk_ring_prod__tx_desc(&tx_, slot) = {frame, static_cast<uint32_t>(bytes), 0};
    xsk_ring_prod__submit(&tx_, 1);
    return true;
}

uint32_t Queue::flush() {
    const uint32_t left = unsent();
    uint32_t dropped = 0;
    if (left != 0 && (!zero_copy_ || xsk_ring_prod__needs_wakeup(&tx_) != 0)) {
        // In copy mode a call ends with EAGAIN after a batch, and with EBUSY after a frame that the driver
        // drops. A busy card gives EAGAIN too, and what is left then goes with the next flush. The ring
        // cannot tell the two apart, since older kernels move its index only at the end.
        for (uint32_t calls = left / copy_batch + 1;
             calls != 0 && send(descriptor(), nullptr, 0, MSG_DONTWAIT) < 0;) {
            if (errno == EBUSY && !zero_copy_ && dropped < left) {
                ++dropped;
            } else {
                calls = errno == EAGAIN ? calls - 1 : 0;
            }
        }
    }
    reclaim();
    return dropped;
}

void Queue::reclaim() {
    uint32_t first = 0;
    const uint32_t count = xsk_ring_cons__peek(&completions_, completions_.size, &first);
    for (uint32_t i = 0; i < count; ++i) {
        free_frames_.push_back(*xsk_ring_cons__comp_addr(&completions_, first + i));
    }
    xsk_ring_cons__release(&completions_, count);
}

} // namespace lpl::xdp
