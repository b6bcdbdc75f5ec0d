// /dev/lpl0 as any program sees it, with no transport in between.

#include "proto/ring.h"
#include "transport/on_link.hpp"
#include "transport/udp_socket.hpp"

#include "core/maths/random.hpp"

#include <catch2/catch.hpp>

#include <fcntl.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include <atomic>
#include <fstream>
#include <thread>

using namespace lpl;
using namespace lpl::test;

namespace {

constexpr uint32_t slots = 16;
constexpr size_t map_bytes = LPL_RING_MAP_BYTES(slots, slots);

Descriptor open_device() {
    Descriptor device(open("/dev/" LPL_RING_DEVICE, O_RDWR | O_CLOEXEC));
    REQUIRE(device);
    return device;
}

/// 0 or the errno.
int attach(const Descriptor& device, const lpl_ring_attach& request) {
    return ioctl(device.get(), LPL_IOC_ATTACH, &request) == 0 ? 0 : errno;
}

int attach(const Descriptor& device, int socket) {
    return attach(device, {LPL_RING_VERSION, socket, slots, slots});
}

bool can_map(const Descriptor& device, size_t bytes, int flags = MAP_SHARED, off_t offset = 0) {
    void* mapping = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, device.get(), offset);
    return mapping != MAP_FAILED && munmap(mapping, bytes) == 0;
}

template <class T>
std::atomic_ref<T> shared(T& value) {
    return std::atomic_ref(value);
}

/// Small rings and a peer, in a namespace that has only loopback.
struct Rings {
    Rings() {
        REQUIRE(attach(device, socket->descriptor()) == 0);
        void* mapping = mmap(nullptr, map_bytes, PROT_READ | PROT_WRITE, MAP_SHARED, device.get(), 0);
        REQUIRE(mapping != MAP_FAILED);
        control = static_cast<lpl_ring_control*>(mapping);
        rx = reinterpret_cast<lpl_ring_slot*>(static_cast<uint8_t*>(mapping) + LPL_RING_SLOTS_OFFSET);
        tx = rx + slots;
    }
    ~Rings() { munmap(control, map_bytes); }

    [[nodiscard]] Address reached_at() const { return address("127.0.0.1", socket->address().port); }

    [[nodiscard]] int ready_for(short events, int timeout_ms) const {
        pollfd request{device.get(), events, 0};
        poll(&request, 1, timeout_ms);
        return request.revents;
    }

    /// Addresses the next slot to the peer.
    lpl_ring_envelope& queue(uint16_t length) {
        lpl_ring_envelope& envelope = tx[tx_head++ % slots].envelope;
        envelope = {length, LPL_RING_IPV4, peer->local_address().port, 0, {127, 0, 0, 1}, {}};
        return envelope;
    }

    void kick() const {
        shared(control->tx_head.value) = tx_head;
        REQUIRE(ioctl(device.get(), LPL_IOC_KICK_TX) == 0);
    }

    NetworkNamespace place = make_namespace();
    NetworkNamespace::Visit visit{place};
    std::shared_ptr<UdpSocket> socket = UdpSocket::open(address("[::]:0")).value();
    std::unique_ptr<Transport> peer = open_in(place, "127.0.0.1");
    Descriptor device = open_device();
    lpl_ring_control* control = nullptr;
    lpl_ring_slot* rx = nullptr;
    lpl_ring_slot* tx = nullptr;
    uint32_t tx_head = 0;
};

} // namespace

TEST_CASE("only a bound UDP socket can be attached, once, with sizes that make sense") {
    const Descriptor device = open_device();
    CHECK(ioctl(device.get(), LPL_IOC_VERSION) == LPL_RING_VERSION);
    CHECK(ioctl(device.get(), LPL_IOC_KICK_TX) == -1);
    CHECK(ioctl(device.get(), LPL_IOC_ATTACH, nullptr) == -1);
    CHECK_FALSE(can_map(device, 4096));

    CHECK(attach(device, -1) == EBADF);
    CHECK(attach(device, device.get()) == ENOTSOCK);
    CHECK(attach(device, Descriptor(socket(AF_INET, SOCK_DGRAM, 0)).get()) == EDESTADDRREQ);
    CHECK(attach(device, Descriptor(socket(AF_INET, SOCK_STREAM, 0)).get()) == EPROTOTYPE);
    CHECK(attach(device, Descriptor(socket(AF_INET, SOCK_RAW, IPPROTO_UDP)).get()) == EPROTOTYPE);
    CHECK(attach(device, Descriptor(socket(AF_UNIX, SOCK_DGRAM, 0)).get()) == EPROTOTYPE);

    const auto bound = UdpSocket::open(address("127.0.0.1:0")).value();
    CHECK(attach(device, {LPL_RING_VERSION + 1, bound->descriptor(), 0, 0}) == EPROTO);
    for (const uint32_t size : {1U, 8U, 100U, 2U * LPL_RING_MAX_SLOTS, 1U << 31, UINT32_MAX}) {
        CHECK(attach(device, {LPL_RING_VERSION, bound->descriptor(), size, 0}) == EINVAL);
        CHECK(attach(device, {LPL_RING_VERSION, bound->descriptor(), 0, size}) == EINVAL);
    }
    REQUIRE(attach(device, {LPL_RING_VERSION, bound->descriptor(), 0, 0}) == 0);
    CHECK(attach(device, bound->descriptor()) == EBUSY);

    constexpr size_t bytes = LPL_RING_MAP_BYTES(4096, 4096);
    CHECK(can_map(device, bytes));
    CHECK_FALSE(can_map(device, bytes + 4096));
    CHECK_FALSE(can_map(device, 4096, MAP_PRIVATE));
    CHECK_FALSE(can_map(device, 4096, MAP_SHARED, 4096));
}

TEST_CASE("the number of rings is limited") {
    const auto limit_to = [](int rings) {
        std::ofstream("/sys/module/lpl_kmod/parameters/max_rings") << rings;
    };
    std::optional<Rings> first(std::in_place);
    limit_to(1);
    const auto refused = open_transport(std::array{transport_kind::kmod}, address("127.0.0.1:0"));
    first.reset();
    const auto allowed = open_transport(std::array{transport_kind::kmod}, address("127.0.0.1:0"));
    limit_to(64);
    REQUIRE_FALSE(refused);
    CHECK_THAT(refused.error().message, Catch::Contains("max_rings"));
    CHECK(allowed);
}

TEST_CASE_METHOD(Rings, "a mapping cannot be grown, and keeps its rings after the file is closed") {
    // The kernel refuses, or else gives pages that fault. Either way nothing past the rings can be read.
    if (void* grown = mremap(control, map_bytes, 2 * map_bytes, MREMAP_MAYMOVE); grown != MAP_FAILED) {
        control = static_cast<lpl_ring_control*>(grown);
        int ends[2];
        REQUIRE(pipe(ends) == 0);
        const Descriptor reading(ends[0]);
        const Descriptor writing(ends[1]);
        CHECK(write(writing.get(), static_cast<uint8_t*>(grown) + 2 * map_bytes - 1, 1) == -1);
        mremap(grown, 2 * map_bytes, map_bytes, 0);
    }
    device = Descriptor();
    send_all(*peer, reached_at(), {numbered(0, 5)});
    CHECK(wait_until([&] { return shared(control->rx_head.value) == 1; }));
}

TEST_CASE_METHOD(Rings, "poll wakes the reader, and the writer of a full ring") {
    CHECK(ready_for(POLLIN | POLLOUT, 0) == POLLOUT);
    std::jthread sender([&] {
        usleep(200'000);
        send_all(*peer, reached_at(), {numbered(0, 5)});
    });
    CHECK(ready_for(POLLIN, -1) == POLLIN);
    sender.join();
    CHECK(rx[0].envelope.length == 5);
    shared(control->rx_tail.value) = 1;
    CHECK(ready_for(POLLIN, 0) == 0);

    for (uint32_t slot = 0; slot < slots; ++slot) {
        queue(10);
    }
    shared(control->tx_head.value) = tx_head;
    CHECK(ready_for(POLLOUT, 0) == 0);
    const std::jthread kicker([&] {
        usleep(200'000);
        ioctl(device.get(), LPL_IOC_KICK_TX);
    });
    CHECK(ready_for(POLLOUT, -1) == POLLOUT);
    CHECK(expect(*peer, slots).back().peer == reached_at());
}

TEST_CASE_METHOD(Rings, "a full ring keeps what it has, and counts the rest") {
    send_all(*peer, reached_at(), numbered_run(slots + 5, 100));
    REQUIRE(wait_until([&] { return shared(control->rx.dropped_full) == 5; }));
    CHECK(control->rx_head.value == slots);
    for (uint32_t slot = 0; slot < slots; ++slot) {
        CHECK(Bytes(rx[slot].payload, rx[slot].payload + rx[slot].envelope.length) == numbered(slot, 100));
    }
}

TEST_CASE_METHOD(Rings, "slots and indexes that make no sense are refused and counted") {
    queue(LPL_RING_PAYLOAD_BYTES + 1);
    queue(UINT16_MAX);
    queue(10).family = 9;
    queue(10).peer_port = 0;
    std::ranges::copy(address("192.0.2.9:0").ip, queue(10).local_ip); // Not an address of this host.
    queue(11);
    kick();
    CHECK(expect(*peer, 1)[0].bytes.size() == 11);
    CHECK(shared(control->tx.failed) == 5);

    const uint32_t honest_head = tx_head;
    uint64_t failed = 5;
    for (const uint32_t head : {honest_head + slots + 1, honest_head - 1, 1U << 31}) {
        tx_head = head;
        kick();
        ++failed;
        CHECK(wait_until([&] { return shared(control->tx.failed) == failed; }));
    }
    tx_head = honest_head;
    queue(12);
    kick();
    CHECK(expect(*peer, 1)[0].bytes.size() == 12);

    shared(control->rx_tail.value) = 3; // Past the head.
    send_all(*peer, reached_at(), {numbered(0, 5)});
    CHECK(wait_until([&] { return shared(control->rx.dropped_full) == 1; }));
}

// The kernel's log, which is checked at the end, would show a stray access or a thread that spins.
TEST_CASE_METHOD(Rings, "memory that is scribbled on under traffic harms nothing") {
    std::atomic<bool> everywhere = false;
    std::jthread scribbler([&](const std::stop_token& stop) {
        Random random(1);
        auto* words = reinterpret_cast<uint32_t*>(control);
        while (!stop.stop_requested()) {
            const auto value = static_cast<uint32_t>(random.next());
            const size_t first = everywhere ? 0 : LPL_RING_SLOTS_OFFSET / 4;
            shared(words[first + random.next() % (map_bytes / 4 - first)]) = value;
            // Noise alone would hardly ever get as far as a slot, so at first most of it is plausible.
            lpl_ring_envelope& envelope = tx[value % slots].envelope;
            if (value % 7 == 0) {
                envelope = {0, 0, peer->local_address().port, 0, {127, 0, 0, 1}, {}};
            }
            shared(envelope.length) =
                static_cast<uint16_t>(value % 3 == 0 ? value >> 8 : (value >> 8) % 1300);
            shared(envelope.family) = static_cast<uint16_t>(value >> 30);
            const uint32_t reach = value % 5 == 0 ? UINT32_MAX : slots + 2;
            shared(control->tx_head.value) = shared(control->tx_tail.value) + (value >> 8) % reach;
            shared(control->rx_tail.value) = shared(control->rx_head.value) - (value >> 16) % reach;
        }
    });
    const auto payloads = numbered_run(4, 1200);
    for (int round = 0; round < 1000; ++round) {
        everywhere = round >= 750;
        send_all(*peer, reached_at(), payloads);
        ioctl(device.get(), LPL_IOC_KICK_TX);
        (void)ready_for(POLLIN | POLLOUT, 0);
    }
    scribbler.request_stop();
    scribbler.join();
    std::vector<Received> sent;
    drain(*peer, sent);
    CHECK(sent.size() > slots);
    CHECK(peer->counters().dropped_oversize == 0);

    // The kernel's own indexes are whole, so the rings work again for whoever finds them. With a tail that is
    // near enough, the next datagram shows the head.
    uint32_t tail = 0;
    REQUIRE(wait_until([&] {
        shared(control->rx_tail.value) = tail += slots - 1;
        shared(control->rx_head.value) = 0;
        send_all(*peer, reached_at(), {numbered(7, 7)});
        return shared(control->rx_head.value) != 0;
    }));
    const uint32_t head = shared(control->rx_head.value);
    CHECK(head > slots);
    CHECK(rx[(head - 1) % slots].envelope.length == 7);
}
