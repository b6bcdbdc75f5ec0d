#include "session/session_rig.hpp"

#include <catch2/catch.hpp>

#include <deque>

using namespace lpl;
using namespace lpl::testing;

namespace {

/// One client that is sent all that its pacer allows, over a link whose buffer never overflows.
struct DeepBuffer {
    explicit DeepBuffer(uint64_t seed = 1) : rig({}, seed), client(rig.admit(1)) {
        client.input = lpl_input_default();
        rig.swallow = [this](const SessionRig::Captured& packet) {
            if (capacity == 0 || packet.from != address(server_text)) {
                return false;
            }
            free_ns = std::max(free_ns, rig.clock.now_ns()) + packet.bytes.size() * ns_per_second / capacity;
            queued.emplace_back(free_ns, packet);
            return true;
        };
    }

    /// As snapshots would, with a section of an unknown type.
    void fill_budget() {
        const SessionTable::Editor editor(rig.sessions->table());
        Session& session = *editor.find(0);
        for (size_t left = session.snapshot_bytes_per_second() / 20; left >= 100;) {
            std::array<uint8_t, max_datagram_bytes> packet{};
            const size_t size = std::min(left, packet.size());
            const size_t payload_bytes = size - LPL_WIRE_HEADER_BYTES - LPL_WIRE_TAG_BYTES;
            uint8_t* const payload = packet.data() + LPL_WIRE_HEADER_BYTES;
            const size_t feedback_bytes = session.write_feedback(payload, rig.tick_number);
            (void)lpl_section_finish(payload + feedback_bytes, 31,
                                     payload_bytes - feedback_bytes - LPL_SECTION_HEADER_BYTES);
            rig.sessions->outbox().add(session.path(), session.seal(packet, payload_bytes).datagram.bytes);
            left -= size;
        }
        rig.sessions->outbox().flush();
    }

    /// After each of the server's ticks, `stall_ticks` pass in which only the client runs.
    void run(uint32_t ticks, uint32_t stall_ticks = 0) {
        for (uint32_t tick = 0; tick < ticks; ++tick) {
            rig.run(1);
            for (uint32_t stalled = 0; stalled < stall_ticks; ++stalled) {
                rig.advance();
            }
            if (stall_ticks != 0 || rig.tick_number % 3 == 0) {
                fill_budget();
            }
            for (; !queued.empty() && queued.front().first <= rig.clock.now_ns(); queued.pop_front()) {
                const SessionRig::Captured& packet = queued.front().second;
                rig.network.inject({packet.from, packet.to, packet.bytes});
                delivered_bytes += packet.bytes.size();
            }
            longest_wait_ns = std::max(longest_wait_ns, free_ns - std::min(free_ns, rig.clock.now_ns()));
            backed_off_ticks += rig.sessions->counters().backed_off;
            rig.traffic.clear();
        }
    }

    SessionRig rig;
    VirtualClient& client;
    /// In bytes a second. 0 is no limit.
    uint64_t capacity = 0;
    uint64_t free_ns = 0;
    std::deque<std::pair<uint64_t, SessionRig::Captured>> queued;
    uint64_t delivered_bytes = 0;
    uint64_t longest_wait_ns = 0;
    uint32_t backed_off_ticks = 0;
};

} // namespace

TEST_CASE("a link with a deep buffer is used well and its queue stays short, with no loss to tell of it") {
    DeepBuffer link;
    link.run(2 * tick_rate);
    link.capacity = GENERATE(20'000U, 40'000U);
    link.run(20 * tick_rate);
    link.delivered_bytes = link.longest_wait_ns = 0;
    link.run(30 * tick_rate);
    CHECK(link.rig.sessions->counters().lost_packets == 0);
    CHECK(link.longest_wait_ns < 700 * ns_per_ms);
    CHECK(link.delivered_bytes > 30 * link.capacity * 7 / 10);

    link.capacity = 10'000'000;
    link.run(20 * tick_rate);
    CHECK(link.rig.sessions->counters().backed_off == 0);
}

TEST_CASE("jitter is not taken for congestion") {
    DeepBuffer link(GENERATE(1U, 2U));
    const uint64_t jitter_ms = GENERATE(30U, 80U);
    link.rig.network.set_conditions({.delay_ns = 30 * ns_per_ms, .jitter_ns = jitter_ms * ns_per_ms});
    link.run(30 * tick_rate);
    CHECK(link.backed_off_ticks == 0);
}

TEST_CASE("a longer route is not taken for congestion") {
    DeepBuffer link;
    for (const uint64_t delay_ms : {20U, 120U, 220U}) {
        link.rig.network.set_conditions({.delay_ns = delay_ms * ns_per_ms});
        link.run(6 * tick_rate);
    }
    CHECK(link.backed_off_ticks == 0);
}

TEST_CASE("a server whose ticks grow ever longer does not blame the link") {
    DeepBuffer link;
    link.run(2 * tick_rate);
    for (uint32_t stall_ticks = 2; stall_ticks <= 20; stall_ticks += 2) {
        link.run(6, stall_ticks);
    }
    link.run(2 * tick_rate);
    CHECK(link.backed_off_ticks == 0);
}
