#include "core/check.hpp"
#include "transport/kinds.hpp"
#include "transport/ring_transport.hpp"
#include "transport/xdp/program.hpp"
#include "transport/xdp/queue.hpp"
#include "transport/xdp/return_paths.hpp"

#include <sys/random.h>

namespace lpl {
namespace {

using namespace xdp;

using Queues = std::vector<std::unique_ptr<Queue>>;

// Beyond the card's own ring, for the batches in which drivers refill it.
constexpr uint32_t spare_frames = 512;

uint64_t make_secret() {
    uint64_t secret = 0;
    LPL_CHECK(getentropy(&secret, sizeof secret) == 0);
    return secret;
}

/// Reads Ethernet frames from an AF_XDP socket on each queue, and sends each reply back the way that its
/// peer's latest frame came.
class XdpTransport final : public RingTransport {
public:
    XdpTransport(const std::shared_ptr<UdpSocket>& socket, Program program, Queues queues)
        : RingTransport(socket), udp_(*socket), queues_(std::move(queues)), program_(std::move(program)) {}

    [[nodiscard]] std::string_view name() const override { return transport_kind::xdp.name; }

    void send(std::span<const Datagram> batch) override {
        // Each run of datagrams with no known return path goes to the socket in one batch.
        size_t unknown = 0;
        for (size_t index = 0; index < batch.size(); ++index) {
            if (const ReturnPaths::Path* path = path_of(batch[index])) {
                detour(batch.subspan(unknown, index - unknown));
                write(batch[index], *path);
                unknown = index + 1;
            }
        }
        detour(batch.subspan(unknown));
        flush();
    }

    [[nodiscard]] bool push() override {
        flush();
        return sender().unsent() != 0;
    }

private:
    [[nodiscard]] const ReturnPaths::Path* path_of(const Datagram& datagram) {
        const ReturnPaths::Path* path = udp_.can_send(datagram) ? paths_.find(datagram.peer) : nullptr;
        // Another of our addresses may be on another VLAN.
        return path != nullptr &&
                       (!udp_.names_source(datagram) || std::ranges::equal(path->local_ip, datagram.local.ip))
                   ? path
                   : nullptr;
    }

    void write(const Datagram& datagram, const ReturnPaths::Path& path) {
        Datagram addressed = datagram;
        addressed.local = {.ip = {}, .port = udp_.address().port, .family = datagram.peer.family};
        std::ranges::copy(path.local_ip, addressed.local.ip);
        bool queued = sender().write(path.link, addressed);
        if (!queued) {
            flush();
            queued = sender().write(path.link, addressed);
        }
        if (queued) {
            ++counters_.sent_datagrams;
            counters_.sent_bytes += datagram.bytes.size();
        } else {
            ++counters_.dropped_send;
        }
    }

    void detour(std::span<const Datagram> run) {
        if (!run.empty()) {
            // So that the run does not overtake what is queued in the ring.
            flush();
            send_through_socket(run);
        }
    }

    void flush() { counters_.dropped_send += sender().flush(); }

    /// One thread sends, so one queue is enough.
    [[nodiscard]] Queue& sender() { return *queues_.front(); }

    void release_ring() override { queues_[reading_]->release(); }

    /// A batch comes from one queue, and the queues take turns.
    [[nodiscard]] size_t read_ring(std::span<Datagram> out, size_t& budget) override {
        size_t filled = 0;
        const auto deliver = [&](std::span<const uint8_t> frame) {
            if (const std::optional<Arrival> arrival = read_frame(frame)) {
                paths_.prefetch(arrival->datagram.peer);
                ways_back_[filled] = arrival->way_back;
                out[filled++] = arrival->datagram;
            } else {
                ++counters_.dropped_malformed;
            }
        };
        for (size_t idle = 0; filled == 0 && idle < queues_.size() && budget != 0;) {
            reading_ = (reading_ + 1) % queues_.size();
            Queue& queue = *queues_[reading_];
            queue.release();
            const auto most = static_cast<uint32_t>(std::min({out.size(), budget, ways_back_.size()}));
            const uint32_t count = queue.read(most, deliver);
            budget -= count;
            idle = count == 0 ? idle + 1 : 0;
        }
        // In a pass of its own, so that the table's cache misses overlap. One by one they were half of the
        // cost.
        for (size_t index = 0; index < filled; ++index) {
            paths_.learn(out[index], ways_back_[index]);
        }
        return filled;
    }

    // These peers have moved to a route that the program does not see.
    void on_socket_datagrams(std::span<const Datagram> batch) override {
        for (const Datagram& datagram : batch) {
            paths_.forget(datagram.peer);
        }
    }

    void add_kernel_counts(TransportCounters& counters) const override {
        const lpl_steer_drops drops = program_.drops();
        counters.dropped_oversize += drops.oversize;
        counters.dropped_malformed += drops.malformed;
        counters.dropped_wrong_version += drops.wrong_version;
        counters.dropped_source_rate_limit += drops.source_rate_limit;
        for (const auto& queue : queues_) {
            counters.dropped_receive_queue += queue->kernel_drops();
        }
    }

    const UdpSocket& udp_;
    Queues queues_;
    Program program_; // After the queues, so that it is detached before they close.
    size_t reading_ = 0;
    std::array<LinkHeader, 64> ways_back_; // Of the batch that is being read.
    ReturnPaths paths_{make_secret()};
};

Result<Running> start(const std::shared_ptr<UdpSocket>& socket, const TransportOptions& options) {
    const Result<Interface> interface = examine_interface(options.xdp.interface, socket->address());
    if (!interface) {
        return std::unexpected(interface.error());
    }
    Result<Program> program = Program::load(*interface, socket->address().port, options.xdp, make_secret());
    if (!program) {
        return std::unexpected(program.error());
    }
    if (const Result<> attached = program->attach(*interface, options.xdp.mode); !attached) {
        return std::unexpected(attached.error());
    }
    const bool zero_copy = program->is_native() && options.xdp.mode != XdpMode::native_copy;
    const ReceiveQueues known = examine_queues(*interface);
    Queues queues;
    // Where the driver does not say how many there are, binding finds out.
    for (uint32_t id = 0;
         id < std::min<uint32_t>(known.count == 0 ? UINT32_MAX : known.count, LPL_STEER_MAX_QUEUES); ++id) {
        auto queue =
            Queue::open(*interface, {.id = id,
                                     .receive_slots = options.ring_slots,
                                     .send_slots = id == 0 ? options.ring_slots : 0,
                                     .try_zero_copy = zero_copy,
                                     .spare_frames = zero_copy ? known.descriptors_each + spare_frames : 0});
        if (!queue) {
            return std::unexpected(queue.error());
        }
        if (*queue == nullptr) {
            break;
        }
        if (const Result<> steered = program->steer(id, (*queue)->descriptor()); !steered) {
            return std::unexpected(steered.error());
        }
        queues.push_back(std::move(*queue));
    }
    std::string details = fmt::format(
        "{} in {} mode, {}, with {} {} of {} slots; its players bypass the firewall", interface->name,
        program->is_native() ? "native" : "generic", queues.front()->is_zero_copy() ? "zero-copy" : "copying",
        queues.size(), queues.size() == 1 ? "queue" : "queues", options.ring_slots);
    return Running{std::make_unique<XdpTransport>(socket, std::move(*program), std::move(queues)),
                   std::move(details)};
}

} // namespace

Attempt open_xdp_transport(const std::shared_ptr<UdpSocket>& socket, const TransportOptions& options) {
    if (options.xdp.interface.empty()) {
        return std::unexpected(Unavailable{"no interface is named (set net.xdp_interface)", true});
    }
    Result<Running> running = start(socket, options);
    if (!running) {
        return unavailable_because("{}", running.error().message);
    }
    return std::move(*running);
}

} // namespace lpl
