#include "replication/level_streaming/level_rig.hpp"
#include "replication/level_streaming/tile_cache.hpp"
#include "session/impostor.hpp"
#include "session/sessions.hpp"

#include <catch2/catch.hpp>

#include <deque>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

/// A floor under four tiles, which hold about 600 kB together.
LevelBuilder hall_builder() {
    LevelBuilder builder;
    add_floor(builder, -31, 0, -31, 62, 62);
    for (int32_t index = 0; index < 4; ++index) {
        add_clutter(builder, index % 2 - 1, index / 2 - 1, 12'000);
    }
    return builder;
}

const std::shared_ptr<const Level>& hall() {
    static const std::shared_ptr<const Level> level = [] {
        LevelBuilder builder = hall_builder();
        return without_ground(builder);
    }();
    return level;
}

/// The hall with one more step in the tile (0, 0), and a far tile.
std::shared_ptr<const Level> edited_hall() {
    LevelBuilder builder = hall_builder();
    add_floor(builder, 20, 0.2, 20, 2, 2);
    add_floor(builder, 70, 0, 5, 2, 2);
    return without_ground(builder);
}

std::shared_ptr<const Level> long_valley() {
    LevelBuilder builder;
    add_hills(builder, 2000, 16);
    return without_ground(builder);
}

double encoded_bytes(const Level& level) {
    return static_cast<double>(write_cooked(level).size());
}

double level_bytes_sent(const ServerRig& rig) {
    return static_cast<double>(rig.server->counters().level.sent_bytes);
}

VirtualClient& join_as_spectator(ServerRig& rig, uint64_t id) {
    lpl_token_def grant = rig.grant(id);
    grant.spectator = true;
    return rig.join(VirtualNetwork::mint(grant));
}

void look_from(const VirtualClient& client, double x, double z) {
    const double camera[3] = {x, 0, z};
    REQUIRE(lpl_client_set_camera(client.handle, camera) == LPL_OK);
}

} // namespace

TEST_CASE("a client gets the whole level around it quickly, and each byte about once") {
    const auto [loss, most_seconds, most_bytes] =
        GENERATE(table<double, double, double>({{0, 2.5, 1.1}, {0.05, 4.5, 1.25}, {0.15, 40, 1.5}}));
    CAPTURE(loss);
    ServerRig rig(scene_on(hall()));
    rig.network.set_conditions({.delay_ns = 75 * ns_per_ms,
                                .jitter_ns = loss > 0 ? 10 * ns_per_ms : 0,
                                .loss = loss,
                                .duplication = loss});
    const VirtualClient& client = rig.join(1);
    CHECK(download(rig, client) < most_seconds);
    rig.run(tick_rate);
    CHECK(level_bytes_sent(rig) < most_bytes * encoded_bytes(*hall()));

    const lpl_level_info level = level_of(client);
    CHECK(level.total_tiles == 4);
    CHECK_FALSE(level.has_ground);
    CHECK_FALSE(level.is_loading);
    const double sent = level_bytes_sent(rig);
    rig.run(tick_rate);
    CHECK(level_bytes_sent(rig) == sent);
    CHECK(level_of(client).revision == level.revision);
}

TEST_CASE("a game gets the ground's height, and triangles that cover the level once") {
    LevelBuilder builder;
    add_floor(builder, -10, 3, 20, 50, 30);
    ServerRig rig(scene_on(builder.build({.ground = -2_fx}).value()));
    const VirtualClient& client = rig.join(1);
    lpl_level_info level = lpl_level_info_default();
    CHECK_FALSE(lpl_client_level(client.handle, &level));
    REQUIRE(download(rig, client) < 1);
    CHECK(level_of(client).has_ground);
    CHECK(level_of(client).ground == -2);

    double area = 0;
    lpl_tile_info tile = lpl_tile_info_default();
    for (size_t cursor = 0; lpl_client_next_tile(client.handle, &cursor, &tile);) {
        CHECK(tile.origin[0] == 32 * tile.x);
        CHECK(tile.origin[2] == 32 * tile.z);
        CHECK(tile.max_y == 3);
        std::vector<lpl_level_triangle> triangles(
            lpl_client_tile_triangles(client.handle, tile.x, tile.z, nullptr, 0));
        REQUIRE(lpl_client_tile_triangles(client.handle, tile.x, tile.z, triangles.data(),
                                          triangles.size()) == triangles.size());
        for (const auto& [at, flags] : triangles) {
            area += ((at[1][2] - at[0][2]) * (at[2][0] - at[0][0]) -
                     (at[1][0] - at[0][0]) * (at[2][2] - at[0][2])) /
                    2;
        }
    }
    CHECK(area == Approx(50 * 30));
    CHECK(lpl_client_tile_triangles(client.handle, 9, 9, nullptr, 0) == 0);
}

TEST_CASE("tiles are encoded once for all clients, who share the server's budget evenly") {
    ServerSettings settings;
    settings.replication.level_total_bytes_per_second = 1'000'000;
    ServerRig rig(scene_on(hall()), scene("empty", 0), settings);
    for (uint64_t player = 1; player <= 6; ++player) {
        rig.join(player);
    }
    rig.run(2 * tick_rate);
    CHECK(level_bytes_sent(rig) == Approx(1'800'000).margin(200'000));
    for (const VirtualClient& client : rig.clients) {
        CHECK(static_cast<double>(client.stats().received_bytes) == Approx(300'000).epsilon(0.25));
    }
    for (const VirtualClient& client : rig.clients) {
        CHECK(download(rig, client) < 3);
    }
    CHECK(rig.server->counters().level.encoded_tiles == 4);
}

TEST_CASE("on a narrow link the level gives way to snapshots and messages") {
    const size_t queue_packets = GENERATE(12, 200);
    CAPTURE(queue_packets);
    ServerRig rig(scene_on(hall()));
    // A router that passes 60 kB a second to the client, and drops what its queue does not hold.
    struct Queued {
        Address to;
        Bytes bytes;
    };
    std::deque<Queued> queue;
    size_t dropped = 0;
    rig.network.set_conditions({.delay_ns = 60 * ns_per_ms});
    rig.network.set_tap([&](const NetworkPacket& packet) {
        const bool is_servers = packet.from == address(server_text);
        if (is_servers && queue.size() < queue_packets) {
            queue.push_back({packet.to, {packet.bytes.begin(), packet.bytes.end()}});
        } else {
            dropped += is_servers ? 1 : 0;
        }
        return !is_servers;
    });
    VirtualClient& client = rig.join(1);
    client.input = walking(0, 0);
    int64_t credit = 0;
    uint32_t ticks = 0;
    uint64_t longest_lag = 0;
    size_t messages = 0;
    for (; ticks < 30 * tick_rate && !holds_all(client, *hall()); ++ticks) {
        rig.run(1);
        for (credit = std::min<int64_t>(credit, 0) + 1000; credit > 0 && !queue.empty(); queue.pop_front()) {
            credit -= std::ssize(queue.front().bytes);
            rig.network.inject({address(server_text), queue.front().to, queue.front().bytes});
        }
        if (ticks % 30 == 29) {
            REQUIRE(rig.server->sessions().send_message(PlayerId{1}, true, Bytes(100)) == SendResult::queued);
            ++messages;
        }
        (void)client.take_events();
        if (ticks > 4 * tick_rate) {
            longest_lag = std::max(longest_lag, rig.simulation->tick() - client.stats().server_tick);
        }
    }
    rig.network.set_tap(nullptr);
    CHECK(static_cast<double>(ticks) / tick_rate < 1.8 * encoded_bytes(*hall()) / 60'000);
    CHECK(longest_lag < tick_rate / 2);
    CHECK(dropped < 150);
    CHECK(client.messages.size() + 1 >= messages);
}

TEST_CASE("when the level changes, a client downloads only the tiles that did") {
    ServerRig rig(scene_on(hall()));
    rig.network.set_conditions({.delay_ns = 75 * ns_per_ms, .jitter_ns = 30 * ns_per_ms, .loss = 0.03});
    const VirtualClient& client = rig.join(1);
    REQUIRE(download(rig, client) < 10);
    const double sent = level_bytes_sent(rig);
    const uint64_t revision = level_of(client).revision;
    const std::shared_ptr<const Level> edited = edited_hall();
    World& world = rig.simulation->world();
    world.set_level(edited);
    CHECK(download(rig, client) < 3);
    CHECK(level_bytes_sent(rig) - sent < encoded_bytes(*edited) / 3);
    CHECK(level_of(client).revision > revision);
    CHECK(rig.server->counters().level.encoded_tiles == 6);

    SECTION("and ends with the right one after it has gone to and fro, as in a rollback") {
        for (uint32_t change = 1; change <= 21; ++change) {
            world.set_level(change % 2 == 1 ? hall() : edited);
            rig.run(change);
        }
        CHECK(download(rig, client) < 3);
        rig.run(tick_rate);
        CHECK(holds_all(client, *hall()));
    }
    SECTION("and drops them all for a bare ground plane") {
        world.set_level(Level::flat());
        CHECK(download(rig, client) < 0.5);
        CHECK(level_of(client).has_ground);
        CHECK(level_of(client).memory_bytes == 0);
    }
}

TEST_CASE("tiles that are left far behind go too when the level loses them") {
    ServerRig rig(scene_on(long_valley()));
    const VirtualClient& client = join_as_spectator(rig, 1);
    look_from(client, 1500, 0);
    rig.run(tick_rate);
    REQUIRE(holds_tile(client, 1500 / 32, 0));
    CHECK_FALSE(holds_tile(client, 0, 0));
    look_from(client, 0, 0);
    rig.run(tick_rate);
    CHECK(holds_tile(client, 1500 / 32, 0));
    rig.simulation->world().set_level(hall());
    CHECK(download(rig, client) < 3);
}

TEST_CASE("a client keeps its tiles from one connection to the next") {
    ServerRig rig(scene_on(long_valley()));
    VirtualClient& client = rig.admit(1);
    rig.run(tick_rate);
    const lpl_level_info before = level_of(client);
    const double sent = level_bytes_sent(rig);
    REQUIRE(before.held_tiles >= 16);
    lpl_client_disconnect(client.handle, LPL_REASON_QUIT);
    client.connect(VirtualNetwork::mint(rig.grant(1)));
    rig.run(tick_rate);
    CHECK(client.connected());
    CHECK(level_of(client).revision == before.revision);
    CHECK(level_bytes_sent(rig) == sent);
}

TEST_CASE("a game that ships the level downloads none of it, or what has changed since") {
    const bool is_edited = GENERATE(false, true);
    ServerRig rig(scene_on(is_edited ? edited_hall() : hall()));
    const VirtualClient& client = rig.join(1);
    Bytes cooked = write_cooked(*hall());
    REQUIRE(lpl_client_load_level(client.handle, cooked.data(), cooked.size()) == LPL_OK);
    CHECK(lpl_client_load_level(client.handle, cooked.data(), cooked.size() - 1) == LPL_ERROR_LEVEL);
    CHECK(lpl_client_load_level(client.handle, nullptr, 0) == LPL_ERROR_ARGUMENT);
    cooked[cooked.size() / 2] ^= 1;
    CHECK(lpl_client_load_level(client.handle, cooked.data(), cooked.size()) == LPL_ERROR_LEVEL);
    CHECK(holds_all(client, *hall()));

    rig.run(2 * tick_rate);
    CHECK(holds_all(client, rig.simulation->world().level()));
    CHECK(level_bytes_sent(rig) <= (is_edited ? encoded_bytes(*hall()) / 3 : 0));
}

TEST_CASE("within its memory limit a client keeps the nearest tiles, and then asks for no more") {
    const std::shared_ptr<const Level> valley = long_valley();
    const uint64_t limit = uint64_t{10} * valley->find_tile(0, 0)->memory_bytes;
    ServerRig rig(scene_on(valley));
    const VirtualClient& client = join_as_spectator(rig, 1);
    lpl_client_set_level_memory(client.handle, limit);
    for (int32_t x = 0; x < 40; ++x) {
        look_from(client, 32 * x + 16, 0);
        rig.run(15);
        CHECK(level_of(client).memory_bytes <= limit);
        CHECK((holds_tile(client, x - 1, 0) && holds_tile(client, x, -1) && holds_tile(client, x + 1, 0)));
    }
    CHECK_FALSE(holds_tile(client, 30, 0));
    const double sent = level_bytes_sent(rig);
    rig.run(tick_rate);
    CHECK(level_bytes_sent(rig) == sent);

    lpl_client_set_level_memory(client.handle, 0);
    rig.run(1);
    CHECK(level_of(client).held_tiles == 0);
}

TEST_CASE("tiles come ahead of an avatar that outruns the radius") {
    ServerSettings settings;
    settings.replication.level_radius_m = 32;
    ServerRig rig(scene_on(long_valley(), point(-1900, 0, 0)), scene("empty", 0), settings);
    rig.network.set_conditions(distant);
    const VirtualClient& client = rig.join(1);
    rig.run(tick_rate);
    int misses = 0;
    for (uint32_t tick = 0; tick < 10 * tick_rate; ++tick) {
        rig.command(rig.avatar_of(1), edit::SetVelocity{vec(300, 1, 0)});
        rig.run(1);
        // Its prediction runs half a round trip ahead of the server.
        const int64_t x = rig[rig.avatar_of(1)].position().x + metres(40);
        misses +=
            tick > tick_rate && !holds_tile(client, static_cast<int32_t>(x >> LPL_TILE_SHIFT), 0) ? 1 : 0;
    }
    CHECK(rig[rig.avatar_of(1)].position().x > metres(900));
    CHECK(misses == 0);
}

TEST_CASE("a client that asks for everything again and again gets no more than its budget") {
    ServerSettings settings;
    settings.replication.level_bytes_per_second = 200'000;
    settings.replication.level_cache_kib = 1;
    ServerRig rig(scene_on(hall()), scene("empty", 0), settings);
    Impostor greedy(rig, 1);
    const double sent_before = level_bytes_sent(rig);
    const uint64_t encoded_before = rig.server->counters().level.encoded_tiles;
    for (int32_t tick = 0; tick < 120; ++tick) {
        lpl_wants wants{hall()->hash(), LPL_MAX_WANTS, {}};
        for (int32_t index = 0; index < LPL_MAX_WANTS; ++index) {
            wants.wants[index] = {
                (index + tick) % 3 - 1, index / 3 % 3 - 1, index > 20, index % 2 == 0 ? 0U : 1U << 21, {}};
        }
        (void)greedy.receive(*greedy.endpoint);
        const lpl_ack ack{greedy.received, 0};
        Bytes payload(LPL_ACK_SECTION_MAX_BYTES + LPL_WANTS_SECTION_MAX_BYTES);
        const size_t ack_bytes = lpl_ack_write(payload.data(), &ack);
        payload.resize(ack_bytes + lpl_wants_write(payload.data() + ack_bytes, &wants));
        greedy.send(payload);
        rig.run(1);
    }
    const LevelStreamCounters counters = rig.server->counters().level;
    CHECK(level_bytes_sent(rig) - sent_before == Approx(300'000).margin(105'000));
    CHECK(counters.encoded_tiles - encoded_before <= 2 * TileCache::work_per_second / 12'000 + 1);
    CHECK(static_cast<double>(counters.cache_bytes) < encoded_bytes(*hall()) / 3);
}
