// compat_wire record|client|server FILE...
//
// Records a connection between today's client and server, or replays a recording to one of the two, which
// must then note all that it noted at the time. A file has the name of its plot.

#include "compat/wire/sides.hpp"

#include <sodium.h>

#include <filesystem>

namespace lpl::testing {
namespace {

/// The bytes depend only on how many are drawn, so the keys stay the same when a side draws more or in
/// another order.
void fix_randomness() {
    static randombytes_implementation fixed{.implementation_name = [] { return "fixed"; },
                                            .random = []() -> uint32_t { return 7; },
                                            .stir = nullptr,
                                            .uniform = [](uint32_t) -> uint32_t { return 0; },
                                            .buf =
                                                [](void* bytes, size_t count) {
                                                    for (size_t at = 0; at < count; ++at) {
                                                        static_cast<uint8_t*>(bytes)[at] =
                                                            static_cast<uint8_t>(count * 31 + at * 7);
                                                    }
                                                },
                                            .close = nullptr};
    randombytes_set_implementation(&fixed);
}

/// With real randomness, so that its two keys differ.
Bytes mint_for_plot(Plot plot) {
    randombytes_set_implementation(&randombytes_sysrandom_implementation);
    lpl_token_def grant = VirtualNetwork().grant(plot_player);
    grant.user_data = "Anna";
    grant.user_data_bytes = 4;
    grant.spectator = plot == Plot::spectator;
    grant.protocol_id = plot == Plot::denied ? 9 : 0;
    Bytes token = VirtualNetwork::mint(grant);
    fix_randomness();
    return token;
}

bool is_to_client(const Address& to) {
    return to.ip[0] == 198;
}

WireRecording record_plot(Plot plot) {
    WireRecording recording;
    recording.token = mint_for_plot(plot);
    uint32_t tick = 0;
    ServerSide server(plot);
    ClientSide client(plot, server.rig, recording.token);
    server.rig.network.set_tap([&](const NetworkPacket& packet) {
        // These take the first fragments of the long messages, and snapshots.
        const bool lost =
            plot == Plot::player && (is_to_client(packet.to) ? tick >= 35 && tick < 42 : tick == 21);
        if (!lost) {
            recording.packets.push_back(
                {tick, packet.from, packet.to, {packet.bytes.begin(), packet.bytes.end()}});
        }
        return !lost;
    });
    for (; tick < ticks_of(plot); ++tick) {
        server.tick(tick);
        client.act(tick);
        server.rig.advance();
        client.observe(tick);
    }
    server.rig.network.set_tap(nullptr);
    recording.client = client.account;
    recording.server = server.account;
    return recording;
}

Account replay_to_client(Plot plot, const WireRecording& recording) {
    VirtualNetwork network;
    ClientSide client(plot, network, recording.token);
    for (uint32_t tick = 0; tick < ticks_of(plot); ++tick) {
        for (const WireRecording::Packet& packet : recording.packets) {
            if (packet.tick == tick && is_to_client(packet.to)) {
                network.network.inject({packet.from, packet.to, packet.bytes});
            }
        }
        client.act(tick);
        network.advance();
        client.observe(tick);
    }
    return client.account;
}

/// A client only hands the cookie back, so a server is free to make it in another way.
void put_cookie(const Bytes& token, const Bytes& challenge, Bytes& response) {
    lpl_netcode_public opened;
    lpl_hello hello;
    if (challenge.size() >= LPL_WIRE_HEADER_BYTES + LPL_COOKIE_BYTES &&
        lpl_netcode_read(token.data(), &opened) && lpl_hello_read(response.data(), response.size(), &hello)) {
        std::copy_n(challenge.begin() + LPL_WIRE_HEADER_BYTES, LPL_COOKIE_BYTES, hello.cookie);
        lpl_hello_write(&hello, opened.terms.client_to_server_key, response.data());
    }
}

Account replay_to_server(Plot plot, const WireRecording& recording) {
    Bytes challenge;
    ServerSide server(plot);
    server.rig.network.set_tap([&](const NetworkPacket& packet) {
        if (packet.bytes[LPL_WIRE_TYPE_OFFSET] == LPL_PACKET_CHALLENGE) {
            challenge.assign(packet.bytes.begin(), packet.bytes.end());
        }
        return true;
    });
    for (uint32_t tick = 0; tick < ticks_of(plot); ++tick) {
        // A server may come to send fewer packets, and would then refuse the acknowledgements of the rest.
        if (Bytes spare(LPL_WIRE_MAX_BYTES); server.session() != nullptr) {
            (void)server.session()->seal(spare, 0);
        }
        server.tick(tick);
        for (WireRecording::Packet packet : recording.packets) {
            if (packet.tick == tick && !is_to_client(packet.to)) {
                if (packet.bytes[LPL_WIRE_TYPE_OFFSET] == LPL_PACKET_RESPONSE) {
                    put_cookie(recording.token, challenge, packet.bytes);
                }
                server.rig.network.inject({packet.from, packet.to, packet.bytes});
            }
        }
        server.rig.advance();
    }
    server.rig.network.set_tap(nullptr);
    return server.account;
}

bool holds_account(const std::string& path, std::string_view side, const Account& then, const Account& now) {
    if (std::ranges::includes(now, then)) {
        fmt::print("{}: the {} noted the same {} things\n", path, side, then.size());
        return true;
    }
    fmt::print("{}: today's {} no longer understands that release's packets in the same way\n", path, side);
    for (const auto& [label, some, others] :
         {std::tuple("then", &then, &now), std::tuple("now ", &now, &then)}) {
        for (const std::string& line : *some) {
            if (!others->contains(line)) {
                fmt::print("  only {}: {}\n", label, line);
            }
        }
    }
    return false;
}

bool run_plot(std::string_view mode, const std::string& path) {
    const auto name = std::ranges::find(plot_names, std::filesystem::path(path).stem().string());
    LPL_CHECK(name != plot_names.end());
    const auto plot = static_cast<Plot>(name - plot_names.begin());
    fix_randomness();
    if (mode == "record") {
        record_plot(plot).write(path);
        return true;
    }
    const WireRecording recording = WireRecording::read(path);
    return mode == "client" ? holds_account(path, mode, recording.client, replay_to_client(plot, recording))
                            : holds_account(path, mode, recording.server, replay_to_server(plot, recording));
}

} // namespace

Bytes long_message() {
    Bytes bytes(2500);
    for (size_t at = 0; at < bytes.size(); ++at) {
        bytes[at] = static_cast<uint8_t>(at % 251);
    }
    return bytes;
}

std::string describe_message(bool reliable, std::span<const uint8_t> bytes) {
    std::array<uint8_t, crypto_generichash_BYTES_MIN> digest{};
    crypto_generichash(digest.data(), digest.size(), bytes.data(), bytes.size(), nullptr, 0);
    return fmt::format("{} {} bytes, digest {}", bytes.size(), reliable ? "reliable" : "unreliable",
                       hex_of(digest));
}

} // namespace lpl::testing

int main(int argc, char** argv) {
    const std::string_view mode = argc > 2 ? argv[1] : "";
    if (mode != "record" && mode != "client" && mode != "server") {
        fmt::print(stderr, "Usage: compat_wire record|client|server FILE...\n");
        return 2;
    }
    bool held = true;
    for (const char* path : std::span(argv + 2, argv + argc)) {
        held &= lpl::testing::run_plot(mode, path);
    }
    return held ? 0 : 1;
}
