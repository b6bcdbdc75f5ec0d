#include "compat/wire/sides.hpp"

#include "core/quat.hpp"

namespace lpl::testing {
namespace {

constexpr EntityId plot_crate = World::id_for(0, 1);
constexpr EntityId plot_doomed = World::id_for(0, 2);

Scene plot_scene() {
    using namespace test;
    Scene scene;
    scene.add(box(point(-8.0003, 1.0001, 9.0007), vec(4, 2, 1), trait::fixed));
    BodyDef crate = box(point(-5, 9, -6), vec(0.5, 1.5, 2.5));
    crate.rotation = pack(Quat::about(vec(0.6, 0, 0.8), {0x30000000}));
    crate.health = -7;
    crate.layers = 5;
    scene.add(crate);
    scene.add(box(point(-12, 0.5, -3)));
    scene.add(moving(box(point(-20, 6, 20), vec(3, 0.5, 3), trait::kinematic), vec(2, 0.25, -4)));
    scene.add(box(point(-15, 1, 15), vec(2, 2, 2), trait::fixed | trait::trigger));
    return scene;
}

} // namespace

SimulationSettings ServerSide::settings_with(Columns& columns) {
    SimulationSettings settings = scene("empty", 0);
    Schema& schema = settings.schema;
    const ColumnGroup group = schema.add_group().value();
    columns = {schema.add<uint8_t>("team", group).value(), schema.add<int16_t>("mood", group).value(),
               schema.add<int32_t>("heat", group).value(), schema.add<uint64_t>("gold", group).value()};
    LPL_CHECK(schema.share("team", {Visibility::everyone}));
    LPL_CHECK(schema.share("mood", {Visibility::everyone, ValueType::signed_integer}));
    LPL_CHECK(schema.share("heat", {Visibility::everyone, ValueType::fixed_point, 12}));
    LPL_CHECK(schema.share("gold", {Visibility::owner}));
    return settings;
}

ServerSide::ServerSide(Plot plot) : plot_(plot), rig(plot_scene(), settings_with(columns_)) {
    rig.game = [this] { note_frame(); };
}

void ServerSide::tick(uint32_t tick) {
    if (plot_ == Plot::player) {
        change_world(tick);
    } else if (plot_ == Plot::spectator && tick == 33) {
        rig.server->sessions().expel(PlayerId{plot_player}, LPL_CLOSE_KICKED);
    } else if (plot_ == Plot::hop && tick >= 31) {
        send_hop(tick);
        return;
    }
    rig.server->tick();
    note_session();
}

void ServerSide::change_world(uint32_t tick) {
    const PlayerId player{plot_player};
    if (tick == 15) {
        rig.command(rig.avatar_of(plot_player), edit::SetValue(columns_.gold, UINT64_MAX - 1));
        rig.command(plot_crate, edit::SetValue(columns_.team, uint8_t{200}));
        rig.command(plot_crate, edit::SetValue(columns_.heat, int32_t{-3 * 65536}));
    } else if (tick == 35) {
        (void)rig.server->sessions().send_message(player, true, long_message());
        (void)rig.server->sessions().send_message(player, true, Bytes{'e', 'n', 'd'});
    } else if (tick == 50) {
        (void)rig.server->sessions().send_message(player, false, Bytes{'p', 'o', 'p'});
        rig.command(plot_crate, edit::SetValue(columns_.mood, int16_t{-300}));
        rig.command(plot_doomed, edit::Despawn{});
    } else if (tick == 62) {
        rig.command(plot_crate, edit::Teleport{test::point(30, 4, -25)});
        rig.command({}, edit::Spawn{test::box(test::point(-9, 3, -14))});
    }
}

// It stands in for two nodes: the one that sends the client on, and the one that it comes to.
void ServerSide::send_hop(uint32_t tick) {
    lpl_hop hop{address("192.0.2.2:7778"), 0x01020304, {}};
    std::ranges::fill(hop.keys.client_to_server, 1);
    std::ranges::fill(hop.keys.server_to_client, 2);
    Bytes packet(LPL_WIRE_MAX_BYTES);
    uint8_t* payload = packet.data() + LPL_WIRE_HEADER_BYTES;
    if (session() != nullptr && tick == 31) {
        const Datagram datagram = session()->seal(packet, lpl_hop_write(payload, &hop)).datagram;
        rig.server_endpoint->send({&datagram, 1});
    } else if (session() != nullptr && tick == 33) {
        packet.resize(lpl_packet_seal(packet.data(), lpl_close_write(payload, LPL_CLOSE_SERVER_STOPPING),
                                      hop.connection_id, 1, hop.keys.server_to_client));
        const Datagram datagram{session()->path().peer, packet};
        rig.network.open(hop.server).value()->send({&datagram, 1});
    }
}

void ServerSide::note_frame() {
    const Frame& frame = rig.simulation->frame();
    for (const NewConnection& connection : frame.connections) {
        account.insert(
            fmt::format("admits {} {:x} with user data {}", connection.spectator ? "spectator" : "player",
                        std::to_underlying(connection.player), hex_of(frame.bytes_of(connection).first(4))));
    }
    for (const auto& [player, input] : frame.inputs) {
        if (input.buttons != 0 && (input.flags != 0 || rig.simulation->tick() % 10 == 0)) {
            account.insert(fmt::format("tick {}: applies move {},{} yaw {} pitch {} buttons {:x} axes {} "
                                       "flags {} concentration {} lag {}",
                                       rig.simulation->tick(), input.move_x, input.move_z, input.yaw,
                                       input.pitch, input.buttons, fmt::join(input.axes, ","), input.flags,
                                       +input.concentration, input.view_lag));
        }
    }
    for (const PlayerMessage& message : frame.messages) {
        account.insert(fmt::format("gets message {}: {}", message.reliable ? ++reliable_messages_ : 0,
                                   describe_message(message.reliable, frame.bytes_of(message))));
    }
    for (const EndedConnection& ended : frame.disconnections) {
        account.insert(fmt::format("sees it end with reason {}", ended.reason));
    }
}

void ServerSide::note_session() {
    if (rig.server->counters().session.dropped_for(DropReason::wrong_protocol) != 0) {
        account.insert("denies it for its protocol id");
    }
    const Session* now = session();
    if (now == nullptr) {
        return;
    }
    account.insert("sends to " + to_string(now->path().peer));
    if (now->has_welcome()) {
        account.insert("knows that the welcome has arrived");
    }
    if (const WideVec3 camera = now->camera(); camera.x != 0) {
        account.insert(fmt::format("puts the camera at {},{},{}", camera.x, camera.y, camera.z));
    }
    for (const auto handle : std::span(now->predicted().handles, now->predicted().count)) {
        account.insert(fmt::format("is asked for the exact state of handle {}", handle));
    }
    if (const EntityView avatar = rig[rig.avatar_of(plot_player)]; avatar && avatar.velocity().x > 2_fx) {
        account.insert("walks the avatar along +x");
    }
}

} // namespace lpl::testing
