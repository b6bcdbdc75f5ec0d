#include "e2e/harness/player.hpp"

#include "core/host/clock.hpp"
#include "e2e/harness/process.hpp"
#include "lpl/token.h"

namespace lpl::test {

std::string development_token(const std::string& server, uint64_t player_id) {
    const char* servers[] = {server.c_str()};
    lpl_token_def def = lpl_token_def_default();
    def.player_id = player_id;
    def.now_unix_seconds = LinuxClock().unix_seconds();
    def.timeout_seconds = -1;
    def.servers = servers;
    def.server_count = 1;
    std::string token(LPL_TOKEN_BYTES, '\0');
    LPL_CHECK(lpl_token_mint(&def, lpl_token_development_key(), reinterpret_cast<uint8_t*>(token.data())) ==
              LPL_OK);
    return token;
}

Player::Player(const std::string& token, std::function<std::string()> fresh_token)
    : fresh_token_(std::move(fresh_token)) {
    lpl_client_def def = lpl_client_def_default();
    def.connect_timeout_ms = 30'000;
    if (fresh_token_) {
        def.token_user = this;
        def.fresh_token = [](void* user, uint8_t* bytes) {
            return static_cast<Player*>(user)->fresh_token_().copy(reinterpret_cast<char*>(bytes),
                                                                   LPL_TOKEN_BYTES) != 0;
        };
    }
    lpl_client* client = nullptr;
    LPL_CHECK(lpl_client_create(&def, &client) == LPL_OK);
    client_.reset(client);
    const auto* bytes = reinterpret_cast<const uint8_t*>(token.data());
    LPL_CHECK(lpl_client_connect(client, bytes, token.size(), stopwatch_ns()) == LPL_OK);
}

lpl_state Player::update() {
    const lpl_state state = lpl_client_update(client_.get(), stopwatch_ns());
    if (state == LPL_STATE_CONNECTED) {
        lpl_client_send_input(client_.get(), &input);
    }
    return state;
}

bool Player::join() {
    return eventually([&] { return update() == LPL_STATE_DISCONNECTED || avatar(); }) &&
           lpl_client_state(client_.get()) == LPL_STATE_CONNECTED;
}

lpl_reason Player::wait_for_end() {
    const bool ended = eventually([&] { return update() == LPL_STATE_DISCONNECTED; });
    return ended ? lpl_client_reason(client_.get()) : LPL_REASON_NONE;
}

std::optional<lpl_entity> Player::avatar() const {
    lpl_entity entity = lpl_entity_default();
    return lpl_client_avatar(client_.get(), &entity) ? std::optional(entity) : std::nullopt;
}

std::optional<lpl_entity> Player::find(uint64_t id) const {
    lpl_entity entity = lpl_entity_default();
    for (size_t i = 0; lpl_client_entity(client_.get(), i, &entity); ++i) {
        if (entity.id == id) {
            return entity;
        }
    }
    return std::nullopt;
}

} // namespace lpl::test
