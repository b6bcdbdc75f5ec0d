#include "netcode/loopback_server.hpp"

#include "core/check.hpp"
#include "lpl/token.h"
#include "network/udp_exchange.hpp"

#include <algorithm>

namespace lpl::bench {

Result<std::unique_ptr<LoopbackServer>> LoopbackServer::create(SimulationSettings world,
                                                               uint32_t most_players, Clock& clock) {
    auto made = std::make_unique<LoopbackServer>(clock);
    if (const lpl_result result = lpl_token_key_generate(made->key.data()); result != LPL_OK) {
        return fail("cannot make a key: {}", lpl_result_text(result));
    }
    auto opened = open_transport(plain_transport_kinds, loopback);
    if (!opened) {
        return std::unexpected(opened.error());
    }
    made->opened = std::move(*opened);

    world.world.max_entities = std::max(world.world.max_entities, world.scene.bodies + most_players);
    auto simulation = Simulation::create(world, made->workers);
    if (!simulation) {
        return std::unexpected(simulation.error());
    }
    made->simulation = std::move(*simulation);

    ServerSettings settings;
    settings.tick_rate = tick_rate;
    settings.session.key = made->key;
    settings.session.max_sessions = std::max(settings.session.max_sessions, most_players);
    auto server = Server::create(settings, clock, made->transport(), *made->simulation);
    if (!server) {
        return std::unexpected(server.error());
    }
    made->server = std::move(*server);
    return made;
}

Bytes LoopbackServer::mint(uint64_t player, uint64_t minted_unix_seconds, const TokenKey& signer) const {
    const std::string address = to_string(transport().local_address());
    const char* listed = address.c_str();
    lpl_token_def def = lpl_token_def_default();
    def.player_id = player;
    def.now_unix_seconds = minted_unix_seconds;
    def.servers = &listed;
    def.server_count = 1;
    Bytes token(LPL_TOKEN_BYTES);
    const lpl_result minted = lpl_token_mint(&def, signer.data(), token.data());
    LPL_CHECK(minted == LPL_OK);
    return token;
}

Result<> LoopbackServer::join() {
    const uint64_t id = players.size() + 1;
    auto player = Player::create(mint(id, clock.unix_seconds(), key), id, clock.now_ns());
    if (!player) {
        return std::unexpected(player.error());
    }
    players.push_back(std::move(*player));
    return {};
}

void LoopbackServer::play() {
    for (const auto& player : players) {
        player->play(clock.now_ns());
    }
}

uint64_t LoopbackServer::connected() const {
    return static_cast<uint64_t>(std::ranges::count_if(players, &Player::connected));
}

std::string LoopbackServer::warning() const {
    return opened.warnings.empty() ? "" : "; " + opened.warnings.front();
}

} // namespace lpl::bench
