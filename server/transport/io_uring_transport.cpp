#include "core/check.hpp"
#include "transport/kinds.hpp"
#include "transport/udp_transport.hpp"

#include <liburing.h>
#include <sys/mman.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace lpl {
namespace {

// Datagrams queue in the socket until receive() asks for them, so these only have to hold one batch. Few
// enough to stay in the cache.
constexpr unsigned buffer_count = 256;
constexpr uint16_t buffer_group = 0;
constexpr unsigned send_batch_size = 128;

// The kernel lays out a buffer as io_uring_recvmsg_out, name, control message, payload. It does not align
// the control message, so the room for the name has to.
constexpr size_t name_bytes = CMSG_ALIGN(sizeof(SocketAddress));
constexpr size_t header_bytes = sizeof(io_uring_recvmsg_out) + name_bytes + control_bytes;
constexpr size_t buffer_bytes = header_bytes + max_datagram_bytes;

/// Mapped as whole pages, which the kernel requires of the buffer ring.
struct ReceiveMemory {
    std::array<io_uring_buf, buffer_count> ring;
    struct alignas(64) Buffer {
        uint8_t bytes[buffer_bytes];
    };
    std::array<Buffer, buffer_count> buffers;
};

struct Unmap {
    void operator()(ReceiveMemory* memory) const { munmap(memory, sizeof *memory); }
};

/// Owns one io_uring.
class Ring {
public:
    Ring() = default;
    Ring(const Ring&) = delete;
    Ring& operator=(const Ring&) = delete;
    ~Ring() {
        if (open_) {
            io_uring_queue_exit(&ring_);
        }
    }

    /// Returns 0 or a negated errno.
    [[nodiscard]] int open(unsigned submissions, unsigned completions) {
        // With DEFER_TASKRUN (Linux 6.1) the kernel copies datagrams only when asked for events, in one
        // batch, and not whenever the tick's thread happens to make a system call.
        int result = 0;
        for (const unsigned mode :
             {IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN, IORING_SETUP_COOP_TASKRUN}) {
            io_uring_params parameters{};
            parameters.flags = mode | IORING_SETUP_CQSIZE | IORING_SETUP_SUBMIT_ALL;
            parameters.cq_entries = completions;
            result = io_uring_queue_init_params(submissions, &ring_, &parameters);
            if (result != -EINVAL) {
                break;
            }
        }
        open_ = result == 0;
        return result;
    }

    [[nodiscard]] io_uring* get() { return &ring_; }

    /// The oldest completion, without entering the kernel; null when there is none.
    [[nodiscard]] io_uring_cqe* peek() {
        io_uring_cqe* completion = nullptr;
        return io_uring_peek_cqe(&ring_, &completion) == 0 ? completion : nullptr;
    }

    /// Takes back the requests that a failed submit left in the queue.
    void withdraw_unsubmitted() { ring_.sq.sqe_head = ring_.sq.sqe_tail = *ring_.sq.ktail = *ring_.sq.khead; }

private:
    io_uring ring_{};
    bool open_ = false;
};

std::unexpected<Unavailable> unavailable(int negated_errno) {
    switch (-negated_errno) {
    case EPERM:
    case EACCES:
        return unavailable_because(
            "this process is not permitted to use it (set the sysctl kernel.io_uring_disabled to 0, and "
            "allow the io_uring system calls in the seccomp profile of the container or service)");
    case ENOSYS:
        return unavailable_because(
            "the kernel lacks it or a sandbox hides it (use a kernel with CONFIG_IO_URING, and allow the "
            "io_uring system calls in the seccomp profile)");
    case EINVAL:
        return unavailable_because("the kernel has no multishot receive (use Linux 6.0 or later)");
    case ENOMEM:
        return unavailable_because(
            "there is not enough lockable memory for its rings (raise 'ulimit -l' or LimitMEMLOCK)");
    default:
        return unavailable_because("setting it up failed: {}", std::strerror(-negated_errno));
    }
}

/// Receives through one multishot request into provided buffers, and submits each batch of sends at once.
class IoUringTransport final : public UdpTransport {
public:
    explicit IoUringTransport(std::shared_ptr<UdpSocket> socket) : UdpTransport(std::move(socket)) {
        receive_layout_.msg_namelen = name_bytes;
        receive_layout_.msg_controllen = control_bytes;
    }
    ~IoUringTransport() override { cancel_receive(); }

    /// Returns 0 or a negated errno.
    [[nodiscard]] int start() {
        // Each completion but the last holds a buffer, so this queue cannot overflow.
        if (const int error = receive_ring_.open(2, 2 * buffer_count)) {
            return error;
        }
        if (const int error = send_ring_.open(send_batch_size, send_batch_size)) {
            return error;
        }
        if (const int error = provide_buffers()) {
            return error;
        }
        if (const int result = ask_for_datagrams(); result < 0) {
            armed_ = false;
            return result;
        }
        // Linux 5.19 gets this far, and refuses only the request itself.
        const io_uring_cqe* first = receive_ring_.peek();
        return first != nullptr && first->res == -EINVAL ? -EINVAL : 0;
    }

    [[nodiscard]] std::string_view name() const override { return transport_kind::io_uring.name; }

    [[nodiscard]] size_t receive_within(std::span<Datagram> out, size_t& budget) override {
        for (const uint16_t buffer : std::span(lent_).first(std::exchange(lent_count_, 0))) {
            recycle(buffer);
        }
        // A receive request ends when the buffers run out, which is ordinary in a burst: the rest waits in
        // the socket for the next request. Two endings in a row with nothing read are a lasting fault.
        int endings = 0;
        while (lent_count_ < out.size() && budget != 0 && endings < 2) {
            io_uring_cqe* completion = receive_ring_.peek();
            if (completion == nullptr && lent_count_ == 0) {
                LPL_CHECK(ask_for_datagrams() != -EEXIST); // Only the thread that opened a ring may use it.
                completion = receive_ring_.peek();
            }
            if (completion == nullptr) {
                break;
            }
            if ((completion->flags & IORING_CQE_F_BUFFER) != 0) {
                deliver(*completion, out);
                --budget;
                endings = 0;
            }
            if ((completion->flags & IORING_CQE_F_MORE) == 0) {
                armed_ = false;
                ++endings;
            }
            io_uring_cqe_seen(receive_ring_.get(), completion);
        }
        counters_.received_datagrams += lent_count_;
        return lent_count_;
    }

    void send(std::span<const Datagram> batch) override {
        unsigned packed = 0;
        for (const Datagram& datagram : batch) {
            if (!socket_->pack(datagram, envelopes_[packed], messages_[packed])) {
                ++counters_.dropped_send;
                continue;
            }
            // MSG_DONTWAIT makes each request finish inside the submit, which keeps their order and frees
            // the caller's bytes. Linking them would let one failure cancel the rest.
            io_uring_prep_sendmsg(io_uring_get_sqe(send_ring_.get()), socket_->descriptor(),
                                  &messages_[packed], MSG_DONTWAIT);
            if (++packed == send_batch_size) {
                flush(std::exchange(packed, 0));
            }
        }
        if (packed > 0) {
            flush(packed);
        }
    }

private:
    [[nodiscard]] io_uring_buf_ring* buffer_ring() {
        return reinterpret_cast<io_uring_buf_ring*>(memory_->ring.data());
    }

    [[nodiscard]] int provide_buffers() {
        void* pages = mmap(nullptr, sizeof(ReceiveMemory), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
        if (pages == MAP_FAILED) {
            return -errno;
        }
        memory_.reset(static_cast<ReceiveMemory*>(pages));

        io_uring_buf_reg registration{};
        registration.ring_addr = reinterpret_cast<uintptr_t>(buffer_ring());
        registration.ring_entries = buffer_count;
        registration.bgid = buffer_group;
        if (const int error = io_uring_register_buf_ring(receive_ring_.get(), &registration, 0)) {
            return error;
        }
        for (unsigned buffer = 0; buffer < buffer_count; ++buffer) {
            recycle(static_cast<uint16_t>(buffer));
        }
        return 0;
    }

    void recycle(uint16_t buffer) {
        io_uring_buf_ring_add(buffer_ring(), memory_->buffers[buffer].bytes, buffer_bytes, buffer,
                              io_uring_buf_ring_mask(buffer_count), 0);
        io_uring_buf_ring_advance(buffer_ring(), 1);
    }

    /// Has the kernel move waiting datagrams into buffers. A request that fails to be submitted stays
    /// queued for the next call.
    [[nodiscard]] int ask_for_datagrams() {
        if (!armed_) {
            io_uring_sqe* request = io_uring_get_sqe(receive_ring_.get());
            io_uring_prep_recvmsg_multishot(request, socket_->descriptor(), &receive_layout_, 0);
            request->flags |= IOSQE_BUFFER_SELECT;
            request->buf_group = buffer_group;
            armed_ = true;
        }
        return io_uring_submit_and_get_events(receive_ring_.get());
    }

    void deliver(const io_uring_cqe& completion, std::span<Datagram> out) {
        const auto buffer = static_cast<uint16_t>(completion.flags >> IORING_CQE_BUFFER_SHIFT);
        io_uring_recvmsg_out* header =
            io_uring_recvmsg_validate(memory_->buffers[buffer].bytes, completion.res, &receive_layout_);
        if (header == nullptr || (header->flags & MSG_TRUNC) != 0) {
            ++counters_.dropped_oversize;
            recycle(buffer);
            return;
        }
        msghdr message{};
        message.msg_name = io_uring_recvmsg_name(header);
        message.msg_control = io_uring_recvmsg_cmsg_firsthdr(header, &receive_layout_);
        message.msg_controllen = header->controllen;
        const auto* payload = static_cast<const uint8_t*>(io_uring_recvmsg_payload(header, &receive_layout_));
        LPL_ASSERT(lent_count_ < out.size() && lent_count_ < lent_.size());
        out[lent_count_] = socket_->unpack(message, {payload, header->payloadlen});
        lent_[lent_count_++] = buffer;
        counters_.received_bytes += header->payloadlen;
    }

    void flush(unsigned count) {
        const int result = io_uring_submit(send_ring_.get());
        LPL_CHECK(result != -EEXIST); // Only the thread that opened a ring may use it.
        const unsigned submitted = result < 0 ? 0 : static_cast<unsigned>(result);
        if (submitted < count) {
            send_ring_.withdraw_unsubmitted();
            counters_.dropped_send += count - submitted;
        }
        for (unsigned finished = 0; finished < submitted;) {
            io_uring_cqe* completion = nullptr;
            if (const int error = io_uring_wait_cqe(send_ring_.get(), &completion)) {
                LPL_CHECK(error == -EINTR);
                continue;
            }
            if (completion->res < 0) {
                ++counters_.dropped_send;
            } else {
                ++counters_.sent_datagrams;
                counters_.sent_bytes += static_cast<unsigned>(completion->res);
            }
            io_uring_cqe_seen(send_ring_.get(), completion);
            ++finished;
        }
    }

    /// Closing a ring would cancel the request only later, in the background: until then it would keep the
    /// port bound and could write to the buffers.
    void cancel_receive() {
        if (armed_) {
            io_uring_sync_cancel_reg everything{};
            everything.flags = IORING_ASYNC_CANCEL_ANY;
            everything.timeout = {.tv_sec = 1, .tv_nsec = 0};
            io_uring_register_sync_cancel(receive_ring_.get(), &everything);
            io_uring_get_events(receive_ring_.get());
        }
    }

    std::unique_ptr<ReceiveMemory, Unmap> memory_;
    Ring receive_ring_;
    msghdr receive_layout_{};
    bool armed_ = false;
    std::array<uint16_t, buffer_count> lent_{}; // The buffers behind the last receive()'s datagrams.
    size_t lent_count_ = 0;

    // A ring of its own, so that send() can reap its completions without meeting received datagrams.
    Ring send_ring_;
    std::array<msghdr, send_batch_size> messages_{};
    std::array<Envelope, send_batch_size> envelopes_{};
};

} // namespace

Attempt open_io_uring_transport(const std::shared_ptr<UdpSocket>& socket,
                                const TransportOptions& /*options*/) {
    auto transport = std::make_unique<IoUringTransport>(socket);
    if (const int error = transport->start()) {
        return unavailable(error);
    }
    return Running{std::move(transport)};
}

} // namespace lpl
