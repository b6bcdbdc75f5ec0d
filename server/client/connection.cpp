#include "client/connection.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl {

Result<> Connection::connect(const ConnectToken& token, uint64_t now_ns, FreshToken fresh_token) {
    LPL_ASSERT(!client_);
    const Link link = link_.link();
    lpl_client_def def = lpl_client_def_default();
    def.send = link.send;
    def.receive = link.receive;
    def.user = link.user;
    fresh_token_ = std::move(fresh_token);
    if (fresh_token_) {
        def.token_user = &fresh_token_;
        def.fresh_token = [](void* user, uint8_t* bytes) {
            const Result<ConnectToken> fresh = (*static_cast<FreshToken*>(user))();
            if (fresh) {
                std::ranges::copy(*fresh, bytes);
            }
            return fresh.has_value();
        };
    }
    lpl_client* client = nullptr;
    lpl_result result = has_socket_ ? lpl_client_create(&def, &client) : LPL_ERROR_SYSTEM;
    client_.reset(client);
    if (result == LPL_OK) {
        link_.advance(now_ns);
        result = lpl_client_connect(client, token.data(), token.size(), now_ns);
    }
    if (result != LPL_OK) {
        return fail("cannot connect: {}", lpl_result_text(result));
    }
    return {};
}

lpl_state Connection::update(uint64_t now_ns) {
    LPL_ASSERT(client_ != nullptr);
    link_.advance(now_ns);
    return lpl_client_update(client_.get(), now_ns);
}

lpl_stats Connection::stats() const {
    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client_.get(), &stats);
    return stats;
}

} // namespace lpl
