#include "client/connection.hpp"

namespace lpl {

Result<> Connection::connect(const ConnectToken& token, uint64_t now_ns) {
    const Link link = link_.link();
    lpl_client_def def = lpl_client_def_default();
    def.send = link.send;
    def.receive = link.receive;
    def.user = link.user;
    lpl_client* client = nullptr;
    lpl_result result = socket_ ? lpl_client_create(&def, &client) : LPL_ERROR_SYSTEM;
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
    link_.advance(now_ns);
    return lpl_client_update(client_.get(), now_ns);
}

lpl_stats Connection::stats() const {
    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client_.get(), &stats);
    return stats;
}

} // namespace lpl
