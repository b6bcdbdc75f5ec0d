#include "core/host/descriptor.hpp"
#include "proto/ring.h"
#include "transport/kinds.hpp"
#include "transport/ring_transport.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <cstring>

namespace lpl {
namespace {

static_assert(LPL_RING_PAYLOAD_BYTES == max_datagram_bytes);
static_assert(LPL_RING_IPV4 == LPL_FAMILY_IPV4 && LPL_RING_IPV6 == LPL_FAMILY_IPV6);
static_assert(LPL_RING_MIN_SLOTS <= TransportOptions::min_ring_slots &&
              LPL_RING_MAX_SLOTS >= TransportOptions::max_ring_slots);

constexpr const char* device_path = "/dev/" LPL_RING_DEVICE;

template <class T>
T load(T& shared) {
    return std::atomic_ref(shared).load(std::memory_order_acquire);
}

void publish(lpl_ring_index& index, uint32_t value) {
    std::atomic_ref(index.value).store(value, std::memory_order_release);
}

Address to_address(uint16_t family, const uint8_t (&ip)[16], uint16_t port) {
    if (family == LPL_RING_IPV6) {
        return lpl_address_from_ipv6(ip, port);
    }
    return {.ip = {ip[0], ip[1], ip[2], ip[3]}, .port = port, .family = LPL_FAMILY_IPV4};
}

/// The daemon's side of the kernel module's two rings, which proto/ring.h describes.
class KmodTransport final : public RingTransport {
public:
    KmodTransport(const std::shared_ptr<UdpSocket>& socket, Descriptor device, void* mapping, uint32_t slots)
        : RingTransport(socket), udp_(*socket), device_(std::move(device)), slots_(slots),
          control_(static_cast<lpl_ring_control*>(mapping)),
          rx_(reinterpret_cast<lpl_ring_slot*>(static_cast<uint8_t*>(mapping) + LPL_RING_SLOTS_OFFSET)),
          tx_(rx_ + slots) {}
    ~KmodTransport() override { munmap(control_, LPL_RING_MAP_BYTES(slots_, slots_)); }

    [[nodiscard]] std::string_view name() const override { return transport_kind::kmod.name; }

    void send(std::span<const Datagram> batch) override {
        for (const Datagram& datagram : batch) {
            if (!udp_.can_send(datagram) || !has_room()) {
                ++counters_.dropped_send;
                continue;
            }
            lpl_ring_slot& slot = tx_[tx_head_++ & (slots_ - 1)];
            slot.envelope = {};
            slot.envelope.length = static_cast<uint16_t>(datagram.bytes.size());
            slot.envelope.family = datagram.peer.family;
            slot.envelope.peer_port = datagram.peer.port;
            std::ranges::copy(datagram.peer.ip, slot.envelope.peer_ip);
            if (udp_.names_source(datagram)) {
                std::ranges::copy(datagram.local.ip, slot.envelope.local_ip);
            }
            std::ranges::copy(datagram.bytes, slot.payload);
        }
        if (tx_head_ != tx_tail_) {
            publish(control_->tx_head, tx_head_);
            ioctl(device_.get(), LPL_IOC_KICK_TX);
        }
    }

private:
    [[nodiscard]] bool has_room() {
        if (tx_head_ - tx_tail_ >= slots_) {
            tx_tail_ = load(control_->tx_tail.value);
        }
        return tx_head_ - tx_tail_ < slots_;
    }

    void release_ring() override { publish(control_->rx_tail, rx_tail_); }

    [[nodiscard]] size_t read_ring(std::span<Datagram> out, size_t& budget) override {
        const size_t waiting = load(control_->rx_head.value) - rx_tail_;
        const size_t count = std::min({waiting, size_t{slots_}, out.size(), budget});
        for (Datagram& datagram : out.first(count)) {
            const lpl_ring_slot& slot = rx_[rx_tail_++ & (slots_ - 1)];
            const lpl_ring_envelope& envelope = slot.envelope;
            datagram = {to_address(envelope.family, envelope.peer_ip, envelope.peer_port),
                        {slot.payload, std::min<size_t>(envelope.length, max_datagram_bytes)},
                        to_address(envelope.family, envelope.local_ip, udp_.address().port)};
        }
        budget -= count;
        return count;
    }

    void add_kernel_counts(TransportCounters& counters) const override {
        counters.dropped_receive_queue += load(control_->rx.dropped_full);
        counters.dropped_oversize += load(control_->rx.dropped_oversize);
        counters.dropped_checksum += load(control_->rx.dropped_checksum);
        counters.sent_datagrams += load(control_->tx.sent);
        counters.sent_bytes += load(control_->tx.sent_bytes);
        counters.dropped_send += load(control_->tx.failed);
    }

    const UdpSocket& udp_;
    Descriptor device_;
    uint32_t slots_;
    lpl_ring_control* control_;
    lpl_ring_slot* rx_;
    lpl_ring_slot* tx_;
    uint32_t rx_tail_ = 0;
    uint32_t tx_head_ = 0;
    uint32_t tx_tail_ = 0; // As last seen.
};

std::unexpected<Unavailable> cannot_open(int error) {
    switch (error) {
    case ENOENT:
    case ENODEV:
    case ENXIO:
        return std::unexpected(Unavailable{
            fmt::format("there is no {} (install the module and run 'modprobe lpl_kmod'; a sandbox must also "
                        "show the device)",
                        device_path),
            true});
    case EACCES:
    case EPERM:
        return unavailable_because(
            "this process may not open {} (give its user read and write access, and allow the "
            "device in the service or container)",
            device_path);
    default:
        return unavailable_because("cannot open {}: {}", device_path, std::strerror(error));
    }
}

std::unexpected<Unavailable> cannot_attach(int error) {
    switch (error) {
    case EUSERS:
        return unavailable_because(
            "all of the module's rings are in use (raise /sys/module/lpl_kmod/parameters/max_rings)");
    case ENOMEM:
        return unavailable_because("there is not enough memory for the rings (lower net.ring_slots)");
    default:
        return unavailable_because("attaching to {} failed: {}", device_path, std::strerror(error));
    }
}

} // namespace

Attempt open_kmod_transport(const std::shared_ptr<UdpSocket>& socket, const TransportOptions& options) {
    Descriptor device(open(device_path, O_RDWR | O_CLOEXEC));
    if (!device) {
        return cannot_open(errno);
    }
    const int version = ioctl(device.get(), LPL_IOC_VERSION);
    if (version < 0) {
        return unavailable_because("{} is not lpl_kmod's device (remove it, and load the module again)",
                                   device_path);
    }
    if (version != LPL_RING_VERSION) {
        return unavailable_because(
            "the module has ring version {} and this daemon {} (install the module of this release, "
            "then run 'rmmod lpl_kmod' and 'modprobe lpl_kmod')",
            version, LPL_RING_VERSION);
    }
    const uint32_t slots = options.ring_slots;
    const lpl_ring_attach request{LPL_RING_VERSION, socket->descriptor(), slots, slots};
    if (ioctl(device.get(), LPL_IOC_ATTACH, &request) != 0) {
        return cannot_attach(errno);
    }
    const size_t bytes = LPL_RING_MAP_BYTES(slots, slots);
    void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, device.get(), 0);
    if (mapping == MAP_FAILED) {
        return cannot_attach(errno);
    }
    // The mapping holds the port, so a plugin's child process must not inherit it.
    madvise(mapping, bytes, MADV_DONTFORK);
    return Running{std::make_unique<KmodTransport>(socket, std::move(device), mapping, slots),
                   fmt::format("rings of {} slots through {}", slots, device_path)};
}

} // namespace lpl
