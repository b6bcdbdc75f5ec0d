#include "transport.hpp"

#include "core/host/clock.hpp"
#include "core/host/descriptors.hpp"
#include "network/udp_exchange.hpp"
#include "peers/enet.hpp"
#include "transport/open.hpp"

#include <algorithm>

namespace lpl::bench {
namespace {

constexpr bool have_enet = LPL_HAVE_ENET;
const TransportOptions buffers;
// Loopback nearly always delivers inside the send, but a busy kernel may finish it later.
constexpr uint64_t receive_timeout_ns = ns_per_second;

constexpr std::string_view enet_caveat =
    "ENet also keeps connections: it finds each packet's peer, frames it and drops duplicates. Our "
    "transports only move datagrams, and our session layer, which does that and encrypts, is not timed.";

struct Side {
    std::string name;
    std::unique_ptr<Exchange> exchange;
    Traffic traffic;
    std::vector<uint64_t> receive_ns{};
    std::vector<uint64_t> send_ns{};
};

struct Sides {
    std::vector<Side> all; ///< Ours, then the bare system calls, then ENet if it is built.
    size_t ours = 0;
    std::vector<std::string> left_out;
    /// Likely causes of a loss.
    std::vector<std::string> warnings;
};

Result<Sides> open_sides(const PeerSockets& sockets) {
    const auto peers = static_cast<uint32_t>(sockets.size());
    Sides sides;
    for (const TransportKind& kind : plain_transport_kinds) {
        auto opened = open_transport(std::array{kind, transport_kind::socket}, loopback, buffers);
        if (!opened) {
            return std::unexpected(opened.error());
        }
        if (!opened->passed_over.empty()) {
            sides.left_out.push_back(
                fmt::format("{}: {}", kind.name, opened->passed_over[0].unavailable.reason));
            continue;
        }
        sides.warnings = std::move(opened->warnings);
        sides.all.push_back({std::string(kind.name),
                             make_transport_exchange(std::move(opened->transport), sockets), Traffic(peers)});
    }
    sides.ours = sides.all.size();

    auto socket = UdpSocket::open(loopback);
    if (!socket) {
        return std::unexpected(socket.error());
    }
    // It is granted what ours were, and their warnings cover it.
    (void)(*socket)->set_receive_buffer(buffers.receive_buffer_bytes);
    (void)(*socket)->set_send_buffer(buffers.send_buffer_bytes);
    sides.all.push_back({"bare", make_bare_exchange(std::move(*socket), sockets), Traffic(peers)});

    if constexpr (have_enet) {
        auto enet = make_enet_exchange(peers, buffers.receive_buffer_bytes, buffers.send_buffer_bytes);
        if (!enet) {
            return fail("enet: {}", enet.error().message);
        }
        sides.all.push_back({"enet", std::move(*enet), Traffic(peers)});
    } else {
        sides.left_out.emplace_back(
            "enet: this lpl-bench was built without it (run './dev build', which installs libenet-dev)");
    }
    return sides;
}

/// Calls `read` until it returns that nothing is missing, or until a loss is certain.
void read_with_retries(auto read) {
    const uint64_t deadline_ns = stopwatch_ns() + receive_timeout_ns;
    while (read() != 0 && stopwatch_ns() < deadline_ns) {
    }
}

Contender serving(Side& side, uint32_t warmup_ticks) {
    const auto before = [&side](uint64_t tick) {
        side.traffic.begin_tick(tick);
        side.exchange->peers_send(side.traffic);
    };
    const auto step = [&side, warmup_ticks](uint64_t tick) -> Result<> {
        const uint64_t start_ns = stopwatch_ns();
        read_with_retries([&] {
            side.exchange->server_receive(side.traffic);
            return side.traffic.missing_inputs();
        });
        const uint64_t received_ns = stopwatch_ns();
        if (side.traffic.missing_inputs() == 0) {
            side.exchange->server_send(side.traffic);
        }
        if (tick >= warmup_ticks) {
            side.send_ns.push_back(stopwatch_ns() - received_ns);
            side.receive_ns.push_back(received_ns - start_ns);
        }
        return {};
    };
    const auto check = [&side]() -> Result<> {
        if (side.traffic.missing_inputs() == 0) {
            read_with_retries([&] {
                side.exchange->peers_receive(side.traffic);
                return side.traffic.missing_replies();
            });
        }
        const Result<> whole = side.traffic.check();
        return whole ? whole : fail("{}: {}", side.name, whole.error().message);
    };
    return {.before = before, .step = step, .after_timed = {}, .check = check};
}

std::vector<Figure> stage_figures(const Side& side) {
    return {{"receive_ms", summarise(side.receive_ns).median_ms},
            {"send_ms", summarise(side.send_ns).median_ms}};
}

Measurement describe(const Side& side, const Timing& timing, const Schedule& schedule) {
    Measurement measurement;
    measurement.benchmark = "transport";
    measurement.variant = fmt::format("{}, {} peers", side.name, side.traffic.peers());
    measurement.settings = {{"transport", side.name},
                            {"peers", uint64_t{side.traffic.peers()}},
                            {"warmup_ticks", uint64_t{schedule.warmup_ticks}},
                            {"timed_ticks", uint64_t{schedule.timed_ticks}}};
    measurement.timing = timing;
    measurement.hash = side.traffic.hash();
    measurement.figures = stage_figures(side);
    measurement.summary =
        fmt::format("{:.3f} ms to receive and {:.3f} ms to send", summarise(side.receive_ns).median_ms,
                    summarise(side.send_ns).median_ms);
    return measurement;
}

std::vector<Measurement> compare(const Sides& sides, std::span<const Timing> timings,
                                 const Schedule& schedule) {
    Measurement bare = describe(sides.all[sides.ours], timings[sides.ours], schedule);
    bare.summary += ", with recvmmsg and sendmmsg alone";
    std::vector<Measurement> measurements;
    for (size_t side = 0; side < sides.ours; ++side) {
        Measurement& ours = measurements.emplace_back(describe(sides.all[side], timings[side], schedule));
        const double over_bare = ours.timing.median_ms / bare.timing.median_ms;
        ours.figures.push_back({"over_bare", over_bare});
        ours.summary += fmt::format(", {:.2f} times as long as the bare system calls", over_bare);
        if (have_enet) {
            const Side& enet = sides.all.back();
            ours.peer = {enet.name, timings.back(), stage_figures(enet), std::string(enet_caveat)};
        }
    }
    std::string left_out;
    for (const std::string& reason : sides.left_out) {
        left_out += (left_out.empty() ? "" : "; ") + reason;
    }
    if (!left_out.empty()) {
        bare.figures.push_back({"left_out", left_out});
        bare.summary += "\n  left out: " + left_out;
    }
    measurements.push_back(std::move(bare));
    return measurements;
}

} // namespace

Result<std::vector<Measurement>> run_transport(const TransportBenchOptions& options) {
    if (const Result<> reserved = reserve_descriptors(uint64_t{options.peers} * (have_enet ? 2 : 1));
        !reserved) {
        return fail("{} peers need {} (or lower --peers)", options.peers, reserved.error().message);
    }
    const auto sockets = open_peer_sockets(options.peers);
    if (!sockets) {
        return std::unexpected(sockets.error());
    }
    auto sides = open_sides(*sockets);
    if (!sides) {
        return std::unexpected(sides.error());
    }
    const Schedule schedule = as_asked({.warmup_ticks = 30, .timed_ticks = 300}, options);
    std::vector<Contender> contenders;
    for (Side& side : sides->all) {
        contenders.push_back(serving(side, schedule.warmup_ticks));
    }
    const auto timings = measure(contenders, schedule);
    if (!timings) {
        return fail("{}{}", timings.error().message,
                    sides->warnings.empty() ? "" : "; " + sides->warnings.front());
    }
    return compare(*sides, *timings, schedule);
}

uint32_t peers_that_fit() {
    // The kernel charges up to about 1 KiB for a small datagram, against twice the size that it grants.
    constexpr size_t input_charge_bytes = 512;
    constexpr size_t usual = TransportBenchOptions::usual_peers;
    const auto socket = UdpSocket::open(loopback);
    const size_t fit =
        socket ? (*socket)->set_receive_buffer(buffers.receive_buffer_bytes) / input_charge_bytes : usual;
    return static_cast<uint32_t>(std::clamp<size_t>(fit, 1, usual));
}

} // namespace lpl::bench
