// Plugins in the real server, with real clients, in virtual time.
#include "daemon/config/settings.hpp"
#include "daemon/run/plugin_runtime.hpp"
#include "plugin_host/adapter/adapters.hpp"
#include "plugin_host/adapter/scene_extractor.hpp"
#include "plugin_host/script.hpp"
#include "proto/connection/handshake.h"
#include "proto/connection/packet.h"
#include "tick/server_rig.hpp"
#include "tick/timeline.hpp"

#include <catch2/catch.hpp>

#include <future>
#include <sys/eventfd.h>

using namespace lpl;
using namespace lpl::test;
using namespace lpl::testing;

namespace {

struct Served {
    explicit Served(const Script& script, Scene bodies = {}, const Settings& settings = {})
        : plugins(set_up({&script}).value()),
          rig(std::move(bodies), with_plugins(small_world(), *plugins), settings.server),
          game(Game::install(*plugins, *rig.simulation, false).value()),
          runtime(PluginRuntime::start(*plugins, settings, *rig.simulation, *rig.server).value()) {}

    VirtualClient& join(uint64_t player, std::string_view user_data, bool spectator = false) {
        lpl_token_def def = rig.grant(player);
        def.user_data = user_data.data();
        def.user_data_bytes = user_data.size();
        def.spectator = spectator;
        VirtualClient& client = rig.join(VirtualNetwork::mint(def));
        rig.run(12);
        return client;
    }

    /// Adapters run in real time.
    template <class T>
    T run_until(std::promise<T>& promise) {
        std::future<T> future = promise.get_future();
        for (int round = 0; round < 60'000; ++round) {
            rig.run(1);
            if (future.wait_for(std::chrono::milliseconds(1)) == std::future_status::ready) {
                return future.get();
            }
        }
        throw std::runtime_error("the adapter never got there");
    }

    std::unique_ptr<Plugins> plugins;
    ServerRig rig;
    std::unique_ptr<Game> game;
    PluginRuntime runtime;
};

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

const lpl_picture* wait_for_picture(lpl_adapter* adapter,
                                    const std::function<bool(const lpl_picture*)>& wanted) {
    while (!host->is_stopping(adapter)) {
        if (const lpl_picture* picture = host->next_picture(adapter, 60'000);
            picture != nullptr && wanted(picture)) {
            return picture;
        }
    }
    return nullptr;
}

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

TEST_CASE("an adapter that polls now and then gets a picture for each ask, and the last one at a stop") {
    Script script;
    script.adapter = [](lpl_adapter*) {};
    const auto plugins = set_up({&script}).value();
    lpl_adapter adapter(*script.self, eventfd(0, EFD_NONBLOCK));
    uint64_t paints = 0;
    const auto turns = [&](int count) {
        while (count-- > 0) {
            adapter.publish([&](Picture& picture) { return (picture.tick = ++paints) != 0; });
        }
    };
    turns(20);
    CHECK(adapter.next_picture(0) == nullptr);
    for (uint64_t ask = 1; ask <= 3; ++ask) {
        turns(20);
        if (ask == 3) {
            adapter.ask_to_stop();
        }
        const lpl_picture* picture = adapter.next_picture(0);
        CHECK((picture != nullptr && picture->tick == ask));
    }
    CHECK(adapter.next_picture(60'000) == nullptr);
}

TEST_CASE("an adapter sees the sphere that it asks for, with every field and the events in it") {
    Scene scene;
    scene.add(box(point(200, 30, 0), vec(1, 1, 1), trait::reports));
    scene.add(box(point(0, 0.5, 0)));
    scene.add(box(point(600, 1, 9), vec(1000, 2, 1), trait::fixed));
    scene.add(box(point(215, 0.5, 0)));
    scene.add(box(point(225, 0.5, 0)));
    Script script;
    script.setup = [&] {
        const lpl_component_id tank = script.component("tank");
        script.field(tank, "fuel", LPL_TYPE_I16, -7);
        script.start = [=](lpl_actor me) { host->give(me, 1, tank); };
    };
    std::promise<void> looking;
    std::promise<std::string> seen;
    script.adapter = [&](lpl_adapter* adapter) {
        const double centre[] = {200, 0, 0};
        host->look(adapter, centre, 30);
        looking.set_value();
        const lpl_picture* picture =
            wait_for_picture(adapter, [](auto* next) { return next->notice_count != 0; });
        std::string text =
            fmt::format("{} hit {}:", lpl_picture_notice(picture, 0)->b, lpl_picture_notice(picture, 0)->a);
        for (size_t index = 0; index < picture->entity_count; ++index) {
            text +=
                fmt::format(" {}@{}={}", lpl_picture_entity(picture, index)->id,
                            lpl_picture_entity(picture, index)->position[0],
                            lpl_picture_value(picture, index, lpl_picture_find_field(picture, "tank.fuel")));
        }
        seen.set_value(text);
    };
    Settings settings;
    settings.plugins.max_picture_entities = 3;
    Served served(script, scene, settings);
    looking.get_future().wait();
    CHECK(served.run_until(seen) == "1 hit 0: 1@200=-7 3@600=0 4@215=0");
    CHECK(served.rig.simulation->players().all().empty());
}

TEST_CASE("an adapter's input makes a player, whose shortest press still counts") {
    Script script;
    std::promise<lpl_player> pressed;
    script.input = [&](lpl_actor, const lpl_player* player, uint32_t buttons) {
        if (buttons == 4) {
            pressed.set_value(*player);
        }
    };
    std::promise<lpl_result> supplied;
    script.adapter = [&](lpl_adapter* adapter) {
        lpl_input input = lpl_input_default();
        for (const uint32_t buttons : {4U, 0U}) {
            input.buttons = buttons;
            input.yaw = 3.14159265F;
            host->supply_input(adapter, &input);
        }
        input.axes[1] = NAN;
        supplied.set_value(host->supply_input(adapter, &input));
    };
    Served served(script);
    CHECK(supplied.get_future().get() == LPL_ERROR_ARGUMENT);
    const lpl_player player = served.run_until(pressed);
    CHECK(player.id == LPL_LOCAL_PLAYER);
    CHECK(player.yaw == LPL_HALF_TURN);
    served.rig.run(2);
    CHECK(served.rig.simulation->players().all()[0].input.buttons == 0);
}

TEST_CASE("an adapter's player joins in the tick in which the store answers") {
    Script script;
    script.adapter = [&](lpl_adapter* adapter) {
        const lpl_input input = lpl_input_default();
        host->supply_input(adapter, &input);
    };
    Served served(script);
    std::promise<size_t> answered;
    int asked = 0;
    StorageHooks hooks;
    hooks.look_up = [&](PlayerId) {
        if (++asked < 3) {
            return PlayerLookup{PlayerLookup::State::waiting};
        }
        answered.set_value(served.rig.simulation->players().all().size());
        return PlayerLookup{};
    };
    served.rig.driver().set_storage(std::move(hooks));
    CHECK(served.run_until(answered) == 0);
    CHECK(served.rig.avatar_of(LPL_LOCAL_PLAYER) != EntityId::none);
}

TEST_CASE("a stalled adapter holds up no tick, and then gets a fresh picture and what it can of the news") {
    Script script;
    script.tick = [](lpl_actor me) {
        const uint64_t tick = host->tick(me);
        host->send_all(me, LPL_RELIABLE, &tick, sizeof tick);
    };
    std::promise<uint64_t> first;
    std::promise<void> go_on;
    std::promise<std::array<uint64_t, 5>> second;
    script.adapter = [&](lpl_adapter* adapter) {
        const auto any = [](auto*) { return true; };
        const lpl_picture* picture = wait_for_picture(adapter, any);
        const uint64_t held = picture->tick;
        first.set_value(held);
        go_on.get_future().wait();
        const uint64_t still = picture->tick;
        picture = wait_for_picture(adapter, any);
        uint64_t oldest = 0;
        std::memcpy(&oldest, lpl_picture_notice(picture, 0)->bytes, sizeof oldest);
        second.set_value({still, picture->tick, oldest, picture->notice_count, picture->lost_notices});
    };
    Served served(script);
    const uint64_t held = served.run_until(first);
    served.rig.run(5000);
    go_on.set_value();
    const auto [still, tick, oldest, count, lost] = served.run_until(second);
    CHECK(still == held);
    CHECK(tick > held + 5000);
    CHECK(oldest == held + 1);
    CHECK(count == Notices::max_count);
    CHECK(count + lost == tick - held);
    CHECK(script.self->pictures == 2);
}

TEST_CASE("the inputs of adapters add up and expire, and one that will not stop is named") {
    std::promise<void> release;
    Script head("head");
    Script hand("hand");
    head.adapter = hand.adapter = [&, done = release.get_future().share()](lpl_adapter* adapter) {
        const lpl_input input{sizeof input, 0.25F, 0, 0.5F, 0, 1U << adapter->plugin().index, {}, false};
        while (!host->is_stopping(adapter)) {
            host->supply_input(adapter, &input);
            host->next_picture(adapter, 5);
        }
        done.wait();
    };
    const auto plugins = set_up({&head, &hand}).value();
    const auto adapters = Adapters::start(*plugins).value();
    const auto eventually = [&](uint32_t buttons, float move_x) {
        for (int round = 0; round < 60'000;
             ++round, std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
            const auto sum = adapters->take_input();
            if (sum && sum->buttons == buttons && sum->move_x == move_x && sum->yaw == 1) {
                return true;
            }
        }
        return false;
    };
    CHECK(eventually(3, 0.5F));
    CHECK(adapters->stop(10).error().message == "plugin 'head': its adapter did not stop within 10 ms");
    CHECK(eventually(0, 0));
    release.set_value();
    CHECK(adapters->stop(60'000));
}

TEST_CASE("a picture has the nearest entities wherever it is centred, and the extras only on request") {
    Scene scene;
    Random random(3);
    for (int count = 0; count < 3000; ++count) {
        scene.add(box(point(random.between(-900, 900), 0.5, random.between(-900, 900))));
    }
    const Script script;
    Served served(script, scene);
    served.join(1, "");
    const Simulation& simulation = *served.rig.simulation;
    const auto avatar = static_cast<uint64_t>(simulation.avatar_of(PlayerId{1}));
    constexpr uint32_t most = 100;
    SceneExtractor extractor(simulation.world(), simulation.players(), served.plugins->declarations(), most);
    SceneExtractor unlimited(simulation.world(), simulation.players(), served.plugins->declarations(), 4000);
    Picture all;
    Picture picture;
    for (const WideVec3 centre : {point(700, 0, 700), point(-2500, 0, 64), point(600, 900, -2000)}) {
        const auto distance_of = [&](const lpl_entity& entity) {
            return std::pair(std::hypot(entity.position[0] - to_double(centre.x),
                                        entity.position[1] - to_double(centre.y),
                                        entity.position[2] - to_double(centre.z)),
                             entity.id);
        };
        unlimited.extract(all, centre, metres(4096), {}, LPL_CONTENT_HIBERNATED);
        REQUIRE(all.entities.size() == 3001);
        std::ranges::sort(all.entities, {}, distance_of);
        std::ranges::sort(std::span(all.entities).first(most), {}, &lpl_entity::id);
        extractor.extract(picture, centre, metres(4096), {}, LPL_CONTENT_HIBERNATED);
        CHECK(std::ranges::equal(picture.entities, std::span(all.entities).first(most), {}, &lpl_entity::id,
                                 &lpl_entity::id));
        CHECK(picture.names.list() == nullptr);

        extractor.extract(picture, centre, metres(4096), {},
                          LPL_CONTENT_HIBERNATED | LPL_CONTENT_AVATARS | LPL_CONTENT_NAMES);
        REQUIRE(picture.entities.size() == most + 1);
        CHECK(picture.entities.back().id == avatar);
        CHECK(std::string_view(picture.names.list()[most]).empty());
    }
}

TEST_CASE("pictures share the world's level, and keep it when the world takes another") {
    const Script script;
    Served served(script, {});
    Simulation& simulation = *served.rig.simulation;
    SceneExtractor extractor(simulation.world(), simulation.players(), served.plugins->declarations(), 100);
    std::array<Picture, 3> pictures;
    extractor.extract(pictures[0], {}, metres(10), {}, 0);
    extractor.extract(pictures[1], {}, metres(10), {}, 0);
    CHECK(pictures[0].level == pictures[1].level);
    simulation.world().set_level(Level::bare({.ground = -7_fx}));
    extractor.extract(pictures[2], {}, metres(10), {}, 0);
    simulation.world().set_level(Level::flat());
    CHECK((pictures[0].level->has_ground && pictures[0].level->ground == 0));
    CHECK(pictures[2].level->ground == -7);
    CHECK(pictures[2].level->hash != pictures[0].level->hash);
}
