#pragma once

#include "lpl/events.h"
#include "lpl/token.h"
#include "transport/simulated_network.hpp"

#include <list>

namespace lpl::testing {

using Bytes = std::vector<uint8_t>;

inline constexpr const char* server_text = "192.0.2.1:7777";
inline constexpr uint32_t tick_rate = 60;

[[nodiscard]] Address address(std::string_view text);

/// A real SDK client on the simulated network.
class VirtualClient {
public:
    VirtualClient(SimulatedNetwork& network, const Clock& clock, bool reconnects = false,
                  uint64_t max_data_bytes = LPL_DEFAULT_DATA_BYTES);
    VirtualClient(const VirtualClient&) = delete;
    VirtualClient& operator=(const VirtualClient&) = delete;
    ~VirtualClient() { lpl_client_destroy(handle); }

    void connect(const Bytes& token);
    /// Sends `input` too, if there is one. Does nothing while `frozen`.
    void update();

    [[nodiscard]] bool connected() const { return lpl_client_state(handle) == LPL_STATE_CONNECTED; }
    [[nodiscard]] lpl_reason reason() const { return lpl_client_reason(handle); }
    [[nodiscard]] lpl_stats stats() const;
    [[nodiscard]] lpl_entity avatar() const;
    [[nodiscard]] std::map<uint64_t, lpl_entity> entities() const;

    /// Reads all events. Messages are added to `messages`.
    std::vector<lpl_event> take_events();
    [[nodiscard]] lpl_result send(const Bytes& message, lpl_delivery delivery = LPL_RELIABLE) const {
        return lpl_client_send_message(handle, delivery, message.data(), message.size());
    }

    std::unique_ptr<SimulatedEndpoint> endpoint;
    lpl_client* handle = nullptr;
    std::optional<lpl_input> input;
    /// For one that reconnects. It gives nothing while there is no token.
    std::function<Bytes()> fresh_token;
    bool frozen = false;
    /// It updates on one call in this many.
    uint32_t frame_ticks = 1;
    /// Its clock's speed. Set it before connecting.
    double clock_rate = 1;
    std::vector<std::pair<lpl_delivery, Bytes>> messages;

private:
    [[nodiscard]] uint64_t now_ns() const {
        return static_cast<uint64_t>(static_cast<double>(clock_.now_ns()) * clock_rate);
    }

    const Clock& clock_;
    uint32_t calls_ = 0;
};

/// A network with clients on it, and the endpoint for a server at `server_text`.
struct VirtualNetwork {
    explicit VirtualNetwork(uint64_t seed = 1);

    /// For this server, from now.
    [[nodiscard]] lpl_token_def grant(uint64_t player) const;
    [[nodiscard]] static Bytes mint(const lpl_token_def& def,
                                    const uint8_t* key = lpl_token_development_key());

    VirtualClient& join(const Bytes& token);
    VirtualClient& join(uint64_t player) { return join(mint(grant(player))); }
    /// Lets one tick's time pass, and updates every client.
    void advance();

    uint64_t tick_ns = ns_per_second / tick_rate;
    SimulatedClock clock;
    SimulatedNetwork network;
    std::unique_ptr<SimulatedEndpoint> server_endpoint;
    std::list<VirtualClient> clients;
};

} // namespace lpl::testing
