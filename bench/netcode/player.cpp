#include "netcode/player.hpp"

#include "network/udp_exchange.hpp"

#include <algorithm>

namespace lpl::bench {

Result<std::unique_ptr<Player>> Player::create(const Bytes& token, uint64_t seed, uint64_t now_ns) {
    auto socket = UdpSocket::open(loopback);
    if (!socket) {
        return std::unexpected(socket.error());
    }
    std::unique_ptr<Player> player(new Player(std::move(*socket), seed));
    lpl_client_def def = lpl_client_def_default();
    def.send = send;
    def.receive = receive;
    def.user = player.get();
    lpl_result result = lpl_client_create(&def, &player->client_);
    if (result == LPL_OK) {
        result = lpl_client_connect(player->client_, token.data(), token.size(), now_ns);
    }
    if (result != LPL_OK) {
        return fail("a player cannot connect: {}", lpl_result_text(result));
    }
    return player;
}

Player::~Player() {
    // The client says goodbye, and what the tap writes to may be gone.
    on_send = nullptr;
    lpl_client_destroy(client_);
}

void Player::play(uint64_t now_ns) {
    if (lpl_client_update(client_, now_ns) == LPL_STATE_CONNECTED) {
        const lpl_input input = random_walker_.next(1.0F / 60);
        lpl_client_send_input(client_, &input);
    }
}

lpl_stats Player::stats() const {
    lpl_stats stats = lpl_stats_default();
    lpl_client_stats(client_, &stats);
    return stats;
}

bool Player::send(void* user, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count) {
    const Player& self = *static_cast<Player*>(user);
    Datagram datagram{.peer = {{}, to->port, to->family}, .bytes = {bytes, byte_count}};
    std::ranges::copy(to->ip, datagram.peer.ip);
    if (self.on_send) {
        self.on_send(datagram.bytes);
    }
    Envelope envelope;
    msghdr message;
    if (!self.socket_->pack(datagram, envelope, message)) {
        return false;
    }
    sendmsg(self.socket_->descriptor(), &message, MSG_DONTWAIT);
    return true;
}

size_t Player::receive(void* user, uint8_t* buffer, size_t capacity) {
    const Player& self = *static_cast<Player*>(user);
    const auto size = static_cast<size_t>(
        std::max<ssize_t>(recv(self.socket_->descriptor(), buffer, capacity, MSG_DONTWAIT), 0));
    if (size != 0 && self.on_receive) {
        self.on_receive({buffer, size});
    }
    return size;
}

} // namespace lpl::bench
