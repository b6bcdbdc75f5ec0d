#include "proto/bytes.h"
#include "proto/wire.h"
#include "transport/datagrams.hpp"

#include <catch2/catch.hpp>

#include <array>
#include <thread>

using namespace lpl;
using namespace lpl::test;

namespace {

std::unique_ptr<Transport> open_threaded(TransportKind kind, uint32_t threads) {
    TransportOptions options;
    options.threads = threads;
    return open_kind(kind, address("127.0.0.1:0"), options);
}

std::unique_ptr<Transport> open_peer() {
    return open_kind(transport_kind::socket, address("127.0.0.1:0"));
}

} // namespace

TEST_CASE("a connection's datagrams arrive in its lane, from whatever address") {
    const auto server = open_threaded(GENERATE(from_range(plain_transport_kinds)), 3);
    REQUIRE(server->lane_count() == 3);
    constexpr uint32_t connections = 30;
    for (int moves = 0; moves < 2; ++moves) {
        std::vector<Bytes> packets(connections, Bytes(LPL_WIRE_HEADER_BYTES));
        for (uint32_t slot = 0; slot < connections; ++slot) {
            lpl_store_u32(packets[slot].data() + LPL_WIRE_CONNECTION_OFFSET, 0x1234'0100 + slot);
        }
        send_all(*open_peer(), server->local_address(), packets);
    }
    std::array<std::vector<uint32_t>, 3> ids;
    const auto read_lane = [&](size_t lane) {
        (void)wait_until([&] {
            std::array<Datagram, 8> batch;
            size_t budget = SIZE_MAX;
            while (const size_t count = server->receive_lane(lane, batch, budget)) {
                for (const Datagram& datagram : std::span(batch).first(count)) {
                    ids[lane].push_back(lpl_load_u32(datagram.bytes.data() + LPL_WIRE_CONNECTION_OFFSET));
                }
            }
            return ids[lane].size() >= 2 * connections / 3;
        });
    };
    {
        const std::jthread second(read_lane, size_t{1});
        const std::jthread third(read_lane, size_t{2});
        read_lane(0);
    }
    for (size_t lane = 0; lane < ids.size(); ++lane) {
        CHECK(ids[lane].size() == 2 * connections / 3);
        CHECK(std::ranges::all_of(ids[lane], [&](uint32_t id) { return lane_of(id, 3) == lane; }));
    }
    CHECK(server->counters().received_datagrams == 2 * connections);
}

TEST_CASE("one reader gets every lane's datagrams, and those too short to name a connection") {
    const auto server = open_threaded(GENERATE(from_range(plain_transport_kinds)), 4);
    std::vector<Bytes> packets;
    for (uint8_t size = 1; size <= 40; ++size) {
        packets.emplace_back(size, size);
    }
    send_all(*open_peer(), server->local_address(), packets);
    CHECK(expect(*server, packets.size()).size() == packets.size());
}

TEST_CASE("a port that has lanes is still busy for a second server") {
    const auto server = open_threaded(transport_kind::socket, 2);
    TransportOptions options;
    options.threads = GENERATE(1U, 2U);
    const auto second = open_transport(plain_transport_kinds, server->local_address(), options);
    REQUIRE_FALSE(second);
    CHECK_THAT(second.error().message, Catch::Contains("in use"));
}

TEST_CASE("each peer's datagrams keep their order across senders, and all leave before the end") {
    auto server = open_threaded(GENERATE(from_range(plain_transport_kinds)), 4);
    const std::array peers{open_peer(), open_peer(), open_peer()};
    const std::vector<Bytes> payloads = numbered_run(200, 40);
    // Large batches go to a sender, and small ones only while a sender is busy.
    size_t next = 0;
    for (const size_t count : {60U, 1U, 2U, 50U, 1U, 85U, 1U}) {
        std::vector<Datagram> batch;
        for (const Bytes& payload : std::span(payloads).subspan(std::exchange(next, next + count), count)) {
            for (const auto& peer : peers) {
                batch.push_back({peer->local_address(), payload});
            }
        }
        server->send(batch);
    }
    server.reset();
    for (const auto& peer : peers) {
        CHECK(carry(expect(*peer, payloads.size()), payloads));
    }
}

TEST_CASE("more than a sender's queue holds is all sent, and what cannot be is counted") {
    const auto server = open_threaded(transport_kind::socket, 2);
    const auto peer = open_peer();
    const Bytes payload(20);
    const Bytes oversize(max_datagram_bytes + 1);
    std::vector<Datagram> batch(2500, Datagram{peer->local_address(), payload});
    batch[7].bytes = oversize;
    batch[2000].peer.family = LPL_FAMILY_NONE;
    server->send(batch);
    CHECK(wait_until([&] { return server->counters().sent_datagrams == 2498; }));
    CHECK(server->counters().dropped_send == 2);
}

TEST_CASE("a few datagrams are sent at once, and wake no thread") {
    const auto server = open_threaded(transport_kind::socket, 2);
    const auto peer = open_peer();
    send_all(*server, peer->local_address(), numbered_run(5, 40));
    CHECK(server->counters().sent_datagrams == 5);
    CHECK(server->counters().sender_cpu_ns == 0);
}
