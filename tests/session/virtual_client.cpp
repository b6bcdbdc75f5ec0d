#include "session/virtual_client.hpp"

#include "core/check.hpp"

#include <algorithm>

namespace lpl::testing {
namespace {

bool send_simulated(void* user, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
    Datagram datagram{.peer = {{}, to->port, to->family}, .bytes = {bytes, byte_count}};
    std::ranges::copy(to->ip, datagram.peer.ip);
    static_cast<SimulatedEndpoint*>(user)->send({&datagram, 1});
    return true;
}

size_t receive_simulated(void* user, uint8_t* buffer, size_t capacity) {
    Datagram datagram;
    if (static_cast<SimulatedEndpoint*>(user)->receive({&datagram, 1}) == 0) {
        return 0;
    }
    LPL_CHECK(datagram.bytes.size() <= capacity);
    std::ranges::copy(datagram.bytes, buffer);
    return datagram.bytes.size();
}

} // namespace

Address address(std::string_view text) {
    return parse_address(text).value();
}

VirtualClient::VirtualClient(SimulatedNetwork& network, const Clock& clock, bool reconnects,
                             uint64_t max_data_bytes)
    : endpoint(network.open(address("198.51.100.1:0")).value()), clock_(clock) {
    lpl_client_def def = lpl_client_def_default();
    def.send = send_simulated;
    def.receive = receive_simulated;
    def.user = endpoint.get();
    def.max_data_bytes = max_data_bytes;
    if (reconnects) {
        def.token_user = this;
        def.fresh_token = [](void* user, uint8_t* token) {
            return std::ranges::copy(static_cast<VirtualClient*>(user)->fresh_token(), token).out != token;
        };
    }
    LPL_CHECK(lpl_client_create(&def, &handle) == LPL_OK);
}

void VirtualClient::connect(const Bytes& token) {
    LPL_CHECK(lpl_client_connect(handle, token.data(), token.size(), now_ns()) == LPL_OK);
}

void VirtualClient::update() {
    if (!frozen && ++calls_ % frame_ticks == 0 &&
        lpl_client_update(handle, now_ns()) == LPL_STATE_CONNECTED && input) {
        LPL_CHECK(lpl_client_send_input(handle, &*input) == LPL_OK);
    }
}

std::vector<lpl_event> VirtualClient::take_events() {
    std::vector<lpl_event> events;
    for (lpl_event event = lpl_event_default(); lpl_client_next_event(handle, &event);) {
        events.push_back(event);
        if (event.type == LPL_EVENT_MESSAGE) {
            messages.emplace_back(event.delivery, Bytes(event.bytes, event.bytes + event.byte_count));
        }
    }
    return events;
}

lpl_stats VirtualClient::stats() const {
    lpl_stats stats = lpl_stats_default();
    LPL_CHECK(lpl_client_stats(handle, &stats) == LPL_OK);
    return stats;
}

lpl_entity VirtualClient::avatar() const {
    lpl_entity entity = lpl_entity_default();
    LPL_CHECK(lpl_client_avatar(handle, &entity));
    return entity;
}

std::map<uint64_t, lpl_entity> VirtualClient::entities() const {
    std::map<uint64_t, lpl_entity> entities;
    lpl_entity entity = lpl_entity_default();
    for (size_t index = 0; lpl_client_entity(handle, index, &entity); ++index) {
        const bool listed_once = entities.emplace(entity.id, entity).second;
        LPL_CHECK(listed_once);
    }
    return entities;
}

VirtualNetwork::VirtualNetwork(uint64_t seed)
    : network(clock, seed), server_endpoint(network.open(address(server_text)).value()) {}

lpl_token_def VirtualNetwork::grant(uint64_t player) const {
    lpl_token_def def = lpl_token_def_default();
    def.player_id = player;
    def.now_unix_seconds = clock.unix_seconds();
    def.servers = &server_text;
    def.server_count = 1;
    return def;
}

Bytes VirtualNetwork::mint(const lpl_token_def& def, const uint8_t* key) {
    Bytes token(LPL_TOKEN_BYTES);
    LPL_CHECK(lpl_token_mint(&def, key, token.data()) == LPL_OK);
    return token;
}

VirtualClient& VirtualNetwork::join(const Bytes& token) {
    VirtualClient& client = clients.emplace_back(network, clock);
    client.connect(token);
    return client;
}

void VirtualNetwork::advance() {
    clock.advance(tick_ns);
    for (VirtualClient& client : clients) {
        client.update();
    }
}

} // namespace lpl::testing
