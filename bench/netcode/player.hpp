#pragma once

#include "client/bots/random_walker.hpp"
#include "transport/udp_socket.hpp"

#include <functional>
#include <vector>

namespace lpl::bench {

using Bytes = std::vector<uint8_t>;

/// A real SDK client that walks at random, on a loopback socket of its own.
class Player {
public:
    using Tap = std::function<void(std::span<const uint8_t>)>;

    /// Sends nothing before the first frame.
    [[nodiscard]] static Result<std::unique_ptr<Player>> create(const Bytes& token, uint64_t seed,
                                                                uint64_t now_ns);
    Player(const Player&) = delete;
    Player& operator=(const Player&) = delete;
    ~Player();

    /// One frame of 60 a second.
    void play(uint64_t now_ns);

    [[nodiscard]] lpl_state state() const { return lpl_client_state(client_); }
    [[nodiscard]] bool connected() const { return state() == LPL_STATE_CONNECTED; }
    [[nodiscard]] size_t visible() const { return lpl_client_entity_count(client_); }
    [[nodiscard]] lpl_stats stats() const;

    /// Each is shown the datagrams that pass, and may be empty.
    Tap on_send;
    Tap on_receive;

private:
    Player(std::shared_ptr<UdpSocket> socket, uint64_t seed)
        : socket_(std::move(socket)), random_walker_(seed) {}

    static bool send(void* user, const lpl_endpoint* to, const uint8_t* bytes, size_t byte_count);
    static size_t receive(void* user, uint8_t* buffer, size_t capacity);

    std::shared_ptr<UdpSocket> socket_;
    RandomWalker random_walker_;
    lpl_client* client_ = nullptr;
};

} // namespace lpl::bench
