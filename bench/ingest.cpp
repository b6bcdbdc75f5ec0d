#include "ingest.hpp"

#include "core/host/clock.hpp"
#include "core/host/descriptors.hpp"
#include "core/maths/random.hpp"
#include "link/private_link.hpp"
#include "proto/bytes.h"
#include "proto/wire.h"
#include "transport/open.hpp"
#include "transport/udp_socket.hpp"

#include <sched.h>

#include <algorithm>
#include <atomic>
#include <ctime>
#include <thread>

namespace lpl::bench {
namespace {

constexpr size_t input_bytes = 64;
constexpr size_t reply_bytes = 600;
// Past the header, in a cache line of its own: the server reads all of a packet.
constexpr size_t stamp_offset = input_bytes - sizeof(uint64_t);
constexpr uint32_t probes_per_tick = 100;
// Long enough that a probe never waits for the one before.
constexpr uint64_t probe_gap_ns = 50'000;
constexpr uint64_t arrival_timeout_ns = 5 * ns_per_second;

uint64_t thread_cpu_ns() {
    timespec now{};
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return static_cast<uint64_t>(now.tv_sec) * ns_per_second + static_cast<uint64_t>(now.tv_nsec);
}

/// Keeps this thread on one core and the peers on another, so that packets cross between caches as they do
/// when an interrupt brings them.
class Cores {
public:
    Cores() {
        sched_getaffinity(0, sizeof allowed_, &allowed_);
        stay_on(0);
    }
    Cores(const Cores&) = delete;
    Cores& operator=(const Cores&) = delete;
    ~Cores() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

    [[nodiscard]] bool has_two() const { return CPU_COUNT(&allowed_) > 1; }

    /// The thread starts on this one's core, and has moved when this returns.
    [[nodiscard]] std::jthread on_the_other(auto work) const {
        std::atomic<bool> moved = false;
        std::jthread thread([this, &moved, work] {
            stay_on(has_two() ? 1 : 0);
            moved = true;
            work();
        });
        while (!moved) {
            std::this_thread::yield();
        }
        return thread;
    }

private:
    void stay_on(int rank) const {
        for (size_t cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
            if (CPU_ISSET(cpu, &allowed_) && rank-- == 0) {
                cpu_set_t only{};
                CPU_SET(cpu, &only);
                sched_setaffinity(0, sizeof only, &only);
            }
        }
    }

    cpu_set_t allowed_{};
};

/// One transport, with a link and peers of its own.
struct IngestSide {
    PrivateLink link;
    OpenedTransport opened;
    std::vector<std::shared_ptr<UdpSocket>> peers{};
    std::vector<Datagram> replies{};
    uint64_t hash = 0;
    // One sample for each tick, and for each probe.
    std::vector<uint64_t> sender_ns{};
    std::vector<uint64_t> receiver_ns{};
    std::vector<uint64_t> reply_ns{};
    std::vector<uint64_t> latency_ns{};

    [[nodiscard]] Transport& transport() const { return *opened.transport; }

    void peer_sends(size_t peer, uint64_t stamp) const {
        std::array<uint8_t, input_bytes> input{LPL_WIRE_VERSION, LPL_PACKET_DATA};
        lpl_store_u64(&input[stamp_offset], stamp);
        Envelope envelope{};
        msghdr message{};
        if (peers[peer]->pack({transport().local_address(), input}, envelope, message)) {
            sendmsg(peers[peer]->descriptor(), &message, MSG_DONTWAIT);
        }
    }

    /// Reads as the sessions do, until `count` have come and nothing more is waiting.
    [[nodiscard]] Result<> receive(size_t count, auto visit) const {
        std::array<Datagram, 64> batch;
        const uint64_t deadline_ns = stopwatch_ns() + arrival_timeout_ns;
        size_t received = 0;
        for (size_t more = 1; more != 0 || (received < count && stopwatch_ns() < deadline_ns);
             received += more) {
            more = transport().receive(batch);
            for (const Datagram& datagram : std::span(batch).first(more)) {
                visit(datagram.bytes.size() == input_bytes ? lpl_load_u64(&datagram.bytes[stamp_offset]) : 0);
            }
        }
        return received == count ? Result<>()
                                 : fail("{}: {} of {} datagrams came", transport().name(), received, count);
    }

    [[nodiscard]] Result<> peers_receive() const {
        const uint64_t deadline_ns = stopwatch_ns() + arrival_timeout_ns;
        std::array<uint8_t, max_datagram_bytes> bytes{};
        for (const auto& peer : peers) {
            while (recv(peer->descriptor(), bytes.data(), bytes.size(), MSG_DONTWAIT) != reply_bytes) {
                if (stopwatch_ns() > deadline_ns) {
                    return fail("{}: a reply was lost", transport().name());
                }
                std::this_thread::yield();
            }
        }
        return {};
    }
};

Address on_link(const PrivateLink::Addresses& end) {
    return *parse_address(fmt::format("{}:0", end.ipv4));
}

Result<IngestSide> open_side(TransportKind kind, uint32_t peers) {
    auto link = PrivateLink::create();
    if (!link) {
        return std::unexpected(link.error());
    }
    const NetworkNamespace::Visit at_server(link->server);
    auto opened = open_transport(std::array{kind, transport_kind::socket}, on_link(PrivateLink::server_has),
                                 {.xdp = {.interface = PrivateLink::interface}});
    if (!opened) {
        return std::unexpected(opened.error());
    }
    IngestSide side{std::move(*link), std::move(*opened)};
    const NetworkNamespace::Visit at_client(side.link.client);
    static constexpr std::array<uint8_t, reply_bytes> reply{};
    while (side.opened.passed_over.empty() && side.peers.size() < peers) {
        auto peer = UdpSocket::open(on_link(PrivateLink::client_has));
        if (!peer) {
            return std::unexpected(peer.error());
        }
        side.replies.push_back({(*peer)->address(), reply});
        side.peers.push_back(std::move(*peer));
    }
    return side;
}

/// A tick: the peers send while the server is away, it reads all that has come, and it answers. Then it
/// watches the transport without a pause while single probes arrive.
Contender ticking(IngestSide& side, const Cores& cores, uint32_t warmup_ticks) {
    const auto before = [&side, &cores, warmup_ticks](uint64_t tick) {
        if (tick == warmup_ticks) {
            side.sender_ns = side.receiver_ns = side.reply_ns = side.latency_ns = {};
        }
        const std::jthread sending = cores.on_the_other([&side, tick] {
            const uint64_t start_ns = thread_cpu_ns();
            for (size_t peer = 0; peer < side.peers.size(); ++peer) {
                side.peer_sends(peer, tick << 32 | peer);
            }
            side.sender_ns.push_back(thread_cpu_ns() - start_ns);
        });
    };
    const auto step = [&side](uint64_t) {
        const uint64_t start_ns = thread_cpu_ns();
        Result<> whole = side.receive(side.peers.size(), [&](uint64_t stamp) { side.hash += mix64(stamp); });
        side.receiver_ns.push_back(thread_cpu_ns() - start_ns);
        return whole;
    };
    const auto check = [&side, &cores]() -> Result<> {
        const uint64_t start_ns = thread_cpu_ns();
        side.transport().send(side.replies);
        side.reply_ns.push_back(thread_cpu_ns() - start_ns);
        if (Result<> answered = side.peers_receive(); !answered) {
            return answered;
        }
        const std::jthread probing = cores.on_the_other([&side] {
            for (size_t probe = 0; probe < probes_per_tick; ++probe) {
                for (const uint64_t due_ns = stopwatch_ns() + probe_gap_ns; stopwatch_ns() < due_ns;) {
                }
                side.peer_sends(probe % side.peers.size(), stopwatch_ns());
            }
        });
        return side.receive(probes_per_tick,
                            [&](uint64_t sent_ns) { side.latency_ns.push_back(stopwatch_ns() - sent_ns); });
    };
    return {.before = before, .step = step, .after_timed = {}, .check = check};
}

double ns_per_packet(const IngestSide& side, const std::vector<uint64_t>& samples_ns) {
    return summarise(samples_ns).median_ms * 1e6 / static_cast<double>(side.peers.size());
}

Measurement describe(const IngestSide& side, const IngestSide& socket, const Timing& timing,
                     const Schedule& schedule) {
    const std::string name(side.transport().name());
    const double receiver_ns = ns_per_packet(side, side.receiver_ns);
    const double over_socket = receiver_ns / ns_per_packet(socket, socket.receiver_ns);
    const double sender_ns = ns_per_packet(side, side.sender_ns);
    const double reply_ns = ns_per_packet(side, side.reply_ns);
    const Timing latency = summarise(side.latency_ns);

    Measurement measurement;
    measurement.benchmark = "ingest";
    measurement.variant = fmt::format("{}, {} peers", name, side.peers.size());
    measurement.settings = {{"transport", name},
                            {"details", side.opened.details},
                            {"peers", uint64_t{side.peers.size()}},
                            {"warmup_ticks", uint64_t{schedule.warmup_ticks}},
                            {"timed_ticks", uint64_t{schedule.timed_ticks}}};
    measurement.timing = timing;
    measurement.hash = side.hash;
    measurement.figures = {{"receiver_cpu_ns", receiver_ns},
                           {"over_socket", over_socket},
                           {"sender_cpu_ns", sender_ns},
                           {"reply_cpu_ns", reply_ns},
                           {"latency_median_us", latency.median_ms * 1000},
                           {"latency_p99_us", latency.p99_ms * 1000}};
    measurement.summary = fmt::format("a packet takes the receiver {:.0f} ns of CPU ({:.2f} of the "
                                      "socket's), the sender with the kernel's work "
                                      "{:.0f} ns, and a reply {:.0f} ns; latency {:.1f} us, p99 {:.1f} us",
                                      receiver_ns, over_socket, sender_ns, reply_ns, latency.median_ms * 1000,
                                      latency.p99_ms * 1000);
    return measurement;
}

} // namespace

Result<std::vector<Measurement>> run_ingest(const TransportBenchOptions& options) {
    if (const Result<> reserved = reserve_descriptors(uint64_t{options.peers} * all_transport_kinds.size());
        !reserved) {
        return fail("{} peers need {} (or lower --peers)", options.peers, reserved.error().message);
    }
    std::vector<IngestSide> sides;
    std::string left_out;
    for (const TransportKind& kind : all_transport_kinds) {
        Result<IngestSide> side = open_side(kind, options.peers);
        if (!side) {
            return std::unexpected(side.error());
        }
        if (side->opened.passed_over.empty()) {
            sides.push_back(std::move(*side));
        } else {
            left_out += fmt::format("{}{}: {}", left_out.empty() ? "" : "; ", kind.name,
                                    side->opened.passed_over[0].unavailable.reason);
        }
    }

    const Cores cores;
    const Schedule schedule = as_asked({.warmup_ticks = 30, .timed_ticks = 300}, options);
    std::vector<Contender> contenders(sides.size());
    std::ranges::transform(sides, contenders.begin(),
                           [&](IngestSide& side) { return ticking(side, cores, schedule.warmup_ticks); });
    const auto timings = measure(contenders, schedule);
    if (!timings) {
        return std::unexpected(timings.error());
    }

    // The socket is the last kind, and always works.
    std::vector<Measurement> measurements(sides.size());
    for (size_t side = 0; side < sides.size(); ++side) {
        measurements[side] = describe(sides[side], sides.back(), (*timings)[side], schedule);
    }
    if (!left_out.empty()) {
        measurements.back().figures.push_back({"left_out", left_out});
        measurements.back().summary += "\n  left out: " + left_out;
    }
    if (!cores.has_two()) {
        measurements.back().summary += "\n  on one core the latencies are only the scheduler's";
    }
    return measurements;
}

} // namespace lpl::bench
