// A game's fields and messages on their way to real clients, in virtual time.
#include "plugin_host/served.hpp"
#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"

#include <catch2/catch.hpp>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

std::string heard(VirtualClient& client) {
    client.take_events();
    std::string text;
    for (const auto& [delivery, bytes] : std::exchange(client.messages, {})) {
        text += std::string(bytes.begin(), bytes.end()) + " ";
    }
    return text;
}

int64_t read(const VirtualClient& client, EntityId id, const char* name) {
    uint32_t handle = 0;
    int64_t value = -1;
    if (lpl_client_find_field(client.handle, name, &handle) == LPL_OK) {
        lpl_client_read_field(client.handle, static_cast<uint64_t>(id), handle, &value);
    }
    return value;
}

/// Decrypts all that the server sends to one client, with the keys that the client derives.
struct Wiretap {
    void take(const NetworkPacket& packet) {
        const uint8_t type = packet.bytes[LPL_WIRE_TYPE_OFFSET];
        lpl_payload payload;
        if (lpl_reply reply{}; type == LPL_PACKET_ACCEPT && packet.to == client) {
            REQUIRE(lpl_reply_read(packet.bytes.data(), packet.bytes.size(), hello.client_random,
                                   token.configuration.server_to_client_key, &reply));
            lpl_connection_keys_derive(&token.configuration, hello.client_random, reply.server_random, &keys);
        } else if (type == LPL_PACKET_REQUEST && packet.from == client) {
            REQUIRE(lpl_hello_read(packet.bytes.data(), packet.bytes.size(), &hello));
        } else if (type == LPL_PACKET_DATA && packet.to == client) {
            REQUIRE(lpl_packet_open(packet.bytes.data(), packet.bytes.size(), keys.server_to_client, &window,
                                    &payload) == LPL_OPENED);
            plain.insert(plain.end(), payload.bytes, payload.bytes + payload.byte_count);
        }
    }

    Address client{};
    lpl_netcode_public token{};
    lpl_hello hello{};
    lpl_connection_keys keys{};
    lpl_window window{};
    Bytes plain;
};

} // namespace

// Values are packed by the bit, so a search for one proves little. This shows that no bit depends on it.
TEST_CASE("whatever an owner-only or server-only field holds, others' decrypted packets are the same") {
    const auto play = [](int64_t secret) {
        Script script;
        lpl_component_id purse{};
        lpl_field_id gold{}, plan{}, team{};
        script.setup = [&] {
            purse = script.component("purse", LPL_OWNER_ONLY);
            gold = script.field(purse, "gold", LPL_TYPE_I64, 0, LPL_OWNER_ONLY);
            plan = script.field(purse, "plan", LPL_TYPE_I64);
            team = script.field(purse, "team", LPL_TYPE_FIXED, LPL_Q16(2.3), LPL_PUBLIC, 15);
        };
        script.input = [&](lpl_actor me, const lpl_player* player, uint32_t) {
            if (player->id == 1) {
                host->give(me, player->avatar, purse);
                host->add(me, player->avatar, gold, host->tick(me) < 50 ? secret : 0);
                host->add(me, player->avatar, plan, secret);
            }
        };
        Served served(script);
        ServerRig& rig = served.rig;
        std::array<Wiretap, 3> taps;
        rig.network.set_tap([&](const NetworkPacket& packet) {
            std::ranges::for_each(taps, [&](Wiretap& tap) { tap.take(packet); });
            return true;
        });
        for (uint64_t player = 1; player <= taps.size(); ++player) {
            lpl_token_def def = rig.grant(player);
            def.spectator = player == 3;
            const Bytes token = VirtualNetwork::mint(def);
            REQUIRE(lpl_netcode_read(token.data(), &taps[player - 1].token));
            taps[player - 1].client = rig.join(token).endpoint->local_address();
            rig.run(12);
        }
        rig.run(40);
        const EntityId rich = rig.avatar_of(1);
        const VirtualClient& other = *std::next(rig.clients.begin());
        CHECK(read(rig.clients.front(), rich, "purse") == 1);
        CHECK(read(rig.clients.front(), rich, "purse.gold") >= 40 * secret);
        CHECK(read(rig.clients.front(), rich, "purse.plan") == -1);
        CHECK(read(other, rich, "purse") == 0);
        CHECK(read(other, rich, "purse.gold") == 0);
        CHECK(read(other, rich, "purse.team") == LPL_Q16(2.5));
        rig.network.set_tap(nullptr);
        return taps;
    };
    const auto poor = play(0);
    const auto rich = play(0x123456789abc);
    CHECK(poor[0].plain != rich[0].plain);
    for (const size_t other : {1, 2}) {
        CHECK(poor[other].plain.size() > 300);
        CHECK(poor[other].plain == rich[other].plain);
    }
}

TEST_CASE("clients follow a sleeper's fields, whether a system, a handler or a command changes them") {
    Scene scene;
    const EntityId crate = scene.add(box(point(3, 0.5, 3)));
    Script script;
    lpl_component_id lamp{};
    lpl_field_id by_system{}, by_others{};
    std::function<void(lpl_actor)> in_handler, in_system;
    int32_t level = 0;
    script.setup = [&] {
        lamp = script.component("lamp", LPL_PUBLIC);
        by_system = script.field(lamp, "level", LPL_TYPE_I32, 0, LPL_PUBLIC);
        by_others = script.field(lamp, "hue", LPL_TYPE_U8, 1, LPL_PUBLIC);
        script.system({.phase = LPL_AFTER_PHYSICS, .name = "glow", .writes = "lamp.level"},
                      [&](const lpl_batch* batch) {
                          LPL_WRITE(host, batch, int32_t, by_system)[0] = level;
                          if (in_system) {
                              std::exchange(in_system, {})(lpl_row(batch, 0));
                          }
                      });
    };
    script.tick = [&](lpl_actor me) {
        if (in_handler) {
            std::exchange(in_handler, {})(me);
        }
    };
    Served served(script, scene);
    const VirtualClient& client = served.join(1, "");
    const auto seen = [&] {
        served.rig.run(40);
        return std::array{read(client, crate, "lamp"), read(client, crate, "lamp.level"),
                          read(client, crate, "lamp.hue")};
    };
    using Seen = std::array<int64_t, 3>;
    CHECK(seen() == Seen{0, 0, 0});
    in_handler = [&](lpl_actor me) { host->give(me, 1, lamp); };
    CHECK(seen() == Seen{1, 0, 1});
    level = -9;
    CHECK(seen() == Seen{1, -9, 1});
    in_handler = [&](lpl_actor me) { host->set(me, 1, by_others, 2); };
    CHECK(seen() == Seen{1, -9, 2});
    in_system = [&](lpl_actor me) { host->add(me, 1, by_others, 1); };
    CHECK(seen() == Seen{1, -9, 3});
    in_system = [&](lpl_actor me) { host->take(me, 1, lamp); };
    CHECK(seen() == Seen{0, 0, 0});
}

TEST_CASE("a game admits or refuses by the token's data, before any state is kept") {
    Script script;
    script.admit = [](const lpl_grant* grant) -> uint32_t {
        const std::string_view data = reinterpret_cast<const char*>(grant->user_data);
        return data == "friend" || grant->spectator ? 0 : data == "foe" ? 300 : 1;
    };
    Served served(script);
    CHECK(served.join(1, "friend").connected());
    CHECK(served.join(2, "foe").reason() == 300);
    CHECK(served.join(3, "").reason() == LPL_REASON_REFUSED);
    CHECK(served.join(4, "", true).connected());
    CHECK(served.join(LPL_LOCAL_PLAYER, "friend").reason() == LPL_REASON_REFUSED);
    // A refused second connection leaves the first alone.
    CHECK(served.join(1, "foe").reason() == 300);
    CHECK(served.rig.clients.front().connected());
    CHECK(served.rig.server->counters().session.dropped_for(DropReason::refused_by_game) >= 4);
    CHECK(served.rig.simulation->world().entity_count() == 1);
}

TEST_CASE("messages reach one, all, or those who are near, and a kick its player") {
    Script script;
    script.message = [](lpl_actor me, const lpl_player* from, const lpl_message* sent) {
        host->send(me, from->id, LPL_RELIABLE, "you", 3);
        host->send_all(me, LPL_RELIABLE, "all", 3);
        host->send_near(me, {LPL_Q16(100), 0, 0}, LPL_RELIABLE, "near", 4);
        (void)(sent->byte_count == 0 && host->kick(me, from->id, 777));
    };
    std::string ended;
    script.disconnect = [&](lpl_actor, const lpl_player* who, uint32_t reason) {
        ended += fmt::format("{}:{} ", who->id, reason);
    };
    Served served(script);
    VirtualClient& speaker = served.join(1, "");
    VirtualClient& neighbour = served.join(2, "");
    VirtualClient& watcher = served.join(3, "", true);
    const double camera[] = {90, 5, 0};
    lpl_client_set_camera(watcher.handle, camera);
    served.rig.place(2, 125, 0);
    served.rig.run(30);
    REQUIRE(speaker.send({1}) == LPL_OK);
    served.rig.run(6);
    CHECK(heard(speaker) == "you all ");
    CHECK(heard(neighbour) == "all near ");
    CHECK(heard(watcher) == "all near ");

    REQUIRE(speaker.send({}) == LPL_OK);
    served.rig.run(6);
    CHECK(speaker.reason() == 777);
    CHECK(heard(speaker) == "you all ");
    CHECK(served.rig.avatar_of(1) == EntityId::none);
    lpl_client_disconnect(watcher.handle, LPL_REASON_QUIT);
    served.join(2, "");
    CHECK(ended == "1:777 3:1 2:6 ");
}

TEST_CASE("a message for those near goes by each player's own view radius, and passes over one just kicked") {
    Script script;
    script.message = [](lpl_actor me, const lpl_player*, const lpl_message* sent) {
        if (sent->byte_count == 0) {
            host->set_view_radius(me, 1, LPL_Q16(300));
            host->set_view_radius(me, 2, LPL_Q16(5));
            return;
        }
        const lpl_point place{LPL_Q16(200), 0, 0};
        host->send_near(me, place, LPL_UNRELIABLE, "bang", 4);
        host->send_near(me, place, LPL_RELIABLE, "first", 5);
        host->kick(me, 4, 777);
        host->send_near(me, place, LPL_RELIABLE, "second", 6);
    };
    Served served(script);
    VirtualClient& sniper = served.join(1, "");
    VirtualClient& blinded = served.join(2, "");
    VirtualClient& usual = served.join(3, "");
    VirtualClient& kicked = served.join(4, "");
    served.rig.place(2, 210, 0);
    served.rig.place(3, 190, 0);
    served.rig.place(4, 200, 10);
    REQUIRE(sniper.send({}) == LPL_OK);
    served.rig.run(12);
    REQUIRE(sniper.send({1}) == LPL_OK);
    served.rig.run(12);
    for (VirtualClient* client : {&sniper, &usual}) {
        const std::string text = heard(*client);
        CHECK((text == "bang first second " || text == "first second bang "));
    }
    CHECK(heard(blinded).empty());
    CHECK(kicked.reason() == 777);
    CHECK(heard(kicked).find("second") == std::string::npos);
}

TEST_CASE("a client that cannot take the game's reliable messages is disconnected, not left with a gap") {
    // One falls behind for half a minute, and the other by more than the server keeps.
    const bool is_deluge = GENERATE(false, true);
    Script script;
    const Bytes message(is_deluge ? 100'000 : 3000);
    script.input = [&](lpl_actor me, const lpl_player* player, uint32_t) {
        (void)(player->id == 1 && host->send(me, 1, LPL_RELIABLE, message.data(), message.size()));
    };
    Settings settings;
    settings.server.session.max_queued_bytes = 16 * 1024;
    settings.server.session.max_backlog_bytes = size_t{8} << 20;
    Served served(script, {}, settings);
    const VirtualClient& flooded = served.join(1, "");
    const VirtualClient& bystander = served.join(2, "");
    served.rig.run(is_deluge ? 40 : 28 * tick_rate);
    CHECK(flooded.connected());
    served.rig.run(is_deluge ? 40 : 3 * tick_rate);
    CHECK(flooded.reason() == LPL_REASON_TOO_SLOW);
    CHECK(bystander.connected());
    CHECK(served.rig.server->counters().session.backlog_bytes == 0);
}

TEST_CASE("a burst of reliable messages that no channel holds reaches every client, and is kept once") {
    Script script;
    script.message = [&](lpl_actor me, const lpl_player*, const lpl_message*) {
        for (uint8_t number = 0; number < 200; ++number) {
            const Bytes message(1000, number);
            host->send_all(me, LPL_RELIABLE, message.data(), message.size());
            host->send(me, 1 + number % 3, LPL_RELIABLE, &number, 1);
        }
    };
    Settings settings;
    settings.server.session.max_queued_bytes = 16 * 1024;
    Served served(script, {}, settings);
    for (const uint64_t player : {1, 2, 3}) {
        served.join(player, "");
    }
    REQUIRE(served.rig.clients.front().send({}) == LPL_OK);
    served.rig.run(3);
    CHECK(served.rig.server->counters().session.backlog_bytes == Approx(200'000).margin(50'000));
    served.rig.run(6 * tick_rate);
    int index = 0;
    for (VirtualClient& client : served.rig.clients) {
        std::string expected;
        for (int number = 0; number < 200; ++number) {
            expected += std::string(1000, static_cast<char>(number)) + " ";
            expected += number % 3 == index ? std::string{static_cast<char>(number), ' '} : "";
        }
        CHECK((client.connected() && heard(client) == expected));
        ++index;
    }
}
